from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import zscore

from ordomics.io.names import quoted
from ordomics.report.drawn_matrix import DrawnMatrix
from ordomics.report.figures import heat_map_figure, traits_figure
from ordomics.report.traits import followed, followed_text
from ordomics.results.traits import ScoredSamples, TraitTest
from ordomics.study.columns import Trait
from tests.report import examples
from tests.report.examples import made_up_scores, noise, whole, with_noise


def cells_of(figure):
    return [trace for trace in figure.data if trace.meta]


def texts_of(figure):
    return [each.text for each in figure.layout.annotations]


def test_the_best_genes_are_drawn_over_all_samples_by_eigengene():
    matrix = noise(2000, 30)
    bicluster = with_noise(matrix, 1500, 24)
    samples = made_up_scores(matrix, [bicluster])
    figure = heat_map_figure(DrawnMatrix(matrix), bicluster, samples)
    names = [name for _, name in sorted(zip(samples.scores[1], matrix.columns, strict=True))]
    assert list(figure.layout.xaxis.ticktext) == names
    sides = bicluster.rising[:45], bicluster.falling[:15]
    for trace, genes in zip(cells_of(figure), sides, strict=True):
        values = matrix.to_frame().loc[list(genes), names]
        np.testing.assert_allclose(trace.z, zscore(values, axis=1, ddof=1), atol=1e-12)
    assert "Mirrored: the 15 best-fitting of 376 genes" in texts_of(figure)
    labels = [f"<b>{gene}</b> ●" if gene in bicluster.rows else gene for gene in sum(sides, ())]
    assert list(figure.layout.yaxis.ticktext) == ["In the bicluster", "Exact core", *labels]
    for strip, marked in zip(figure.data, (bicluster.conditions, bicluster.columns), strict=False):
        assert list(strip.z[0]) == [name in marked for name in names]


def test_of_many_samples_the_lowest_and_highest_that_have_a_score_are_named():
    matrix, scores = noise(4, 173), np.append(np.nan, -np.arange(1.0, 173))
    axis = heat_map_figure(
        DrawnMatrix(matrix), whole(matrix), ScoredSamples({1: scores})
    ).layout.xaxis
    assert axis.ticktext == tuple(f"c{n}" for n in (*range(172, 156, -1), *range(16, 0, -1)))


def test_many_cells_are_pooled_and_their_classes_keep_their_shares():
    matrix = noise(4, 3000)
    expected = zscore(matrix.values, axis=1, ddof=1).reshape(4, 500, 6).mean(axis=2)
    matrix = replace(matrix, data=csr_array(matrix.values))
    kind = Trait("kind", (np.arange(3000) % 3 == 0) * 1.0, ("T", "B"))
    figure = heat_map_figure(
        DrawnMatrix(matrix), whole(matrix), ScoredSamples({1: np.arange(3000.0)}, [kind])
    )
    np.testing.assert_allclose(cells_of(figure)[0].z, expected, atol=1e-12)
    np.testing.assert_allclose((np.array(figure.data[0].z) > 0.5).mean(axis=0), 1 / 3)
    assert "A column is the mean of 6 samples" in figure.layout.xaxis.title.text


def test_infinite_missing_constant_and_close_values():
    matrix, _ = examples.awkward_values()
    figure = heat_map_figure(DrawnMatrix(matrix), whole(matrix), ScoredSamples({1: np.arange(4.0)}))
    z = np.array(cells_of(figure)[0].z)
    assert (np.diff(z[:2]) > 0).all()
    assert list(z[2]) == [0] * 4
    assert np.array_equal(np.isnan(z), np.isnan(matrix.values))


def test_rows_that_share_a_symbol_keep_their_ids():
    matrix = replace(noise(4, 6), gene_annotations={"symbol": ("ACT1", "ACT1", "", "TP53")})
    figure = heat_map_figure(DrawnMatrix(matrix), whole(matrix), ScoredSamples({1: np.arange(6.0)}))
    assert figure.layout.yaxis.ticktext == ("ACT1 (g0)", "ACT1 (g1)", "g2", "TP53")


def test_of_many_classes_the_legend_names_those_that_stand_out():
    matrix = noise(4, 60)
    donor = Trait("donor", np.arange(60) // 2 * 1.0, tuple(f"D{n}." for n in range(30)))
    figure = heat_map_figure(
        DrawnMatrix(matrix), whole(matrix), ScoredSamples({1: np.arange(60.0)}, [donor])
    )
    legend = " ".join(texts_of(figure))
    assert [n for n in range(30) if f"D{n}." in legend] == [*range(5), *range(25, 30)]
    assert "20 others" in legend


def test_a_trait_with_many_classes_does_not_crowd_out_a_batch():
    tests = [TraitTest(1, "donor", f"D{n}", 0.9, 1e-9, 1e-8) for n in range(90)]
    tests += [TraitTest(1, "batch", "2", -0.5, 0.01, 0.051)]
    figure = traits_figure(tests)
    assert figure.layout.yaxis.ticktext[-1] == "batch: 2"
    assert list(figure.data[1].y) == list(range(39))
    assert "closest 40 of 91" in figure.layout.xaxis.title.text


@pytest.mark.parametrize(
    ("q", "text"),
    [
        (0.06, "It follows none of the traits at q ≤ 0.05."),
        (0.04, "It follows “centre” most: it is higher in Oslo (AUC 0.94, q 0.04)."),
    ],
)
def test_the_trait_that_a_bicluster_follows_is_named(q, text):
    tests = [TraitTest(1, "age", "", 0.2, 0.3, 0.3), TraitTest(1, "centre", "Oslo", 0.899, 0.01, q)]
    assert followed_text(followed(tests)[1]) == text


def test_a_long_name_goes_into_the_methods_whole():
    name = (
        "Heat Shock 030 minutes, 25 to 37 degrees, in 1 M sorbitol, replicate 2 of the 3rd series"
    )
    assert quoted(name) == repr(name)

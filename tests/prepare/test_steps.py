import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from ordomics import read_matrix
from ordomics.errors import InputError, OptionError
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import prepare
from tests.notes import notes_of

NAN, INF = np.nan, np.inf
DEPTHS = np.array([1, 2, 4, 3, 1.5, 2.5])


def prepared(values, keep=(), **options):
    return prepare(read_matrix(values), Preparation(**options), keep=keep).matrix


def averaged(values, groups):
    table = pd.DataFrame({"sample": range(len(groups)), "group": list(groups)})
    return prepared(values, normalize="none", samples=table, average_by="group")


def simulated_counts(level):
    rng = np.random.default_rng(0)
    return rng.poisson(level * np.outer(rng.gamma(2, 0.5, 600), DEPTHS)).astype(float)


@pytest.mark.parametrize(
    "options",
    [
        {"normalize": "tpm"},
        {"samples": "samples.tsv"},
        {"samples": "samples.tsv", "average_by": 1},
        {"top_variable": 0},
        {"top_variable": 2.5},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(OptionError):
        Preparation(**options)


def test_nothing_to_do_returns_the_same_matrix():
    matrix = read_matrix(np.random.default_rng(0).random((600, 6)))
    assert prepare(matrix, Preparation(top_variable=600)) == (matrix, ())


def test_median_of_ratios_is_not_misled_by_a_few_huge_genes():
    counts = simulated_counts(500)
    counts[:5, 1] *= 200
    matrix = prepared(counts)
    assert matrix.values[5:].sum(axis=0) == pytest.approx(counts[5:, 0].sum(), rel=0.01)
    assert np.array_equal(matrix.values[:, 0], counts[:, 0])
    assert np.array_equal(matrix.values, np.rint(matrix.values))
    assert "median of ratios" in notes_of(matrix)["counts_normalized"]


def test_low_counts_are_scaled_by_totals():
    counts = simulated_counts(1)
    totals = counts.sum(axis=0)
    matrix = prepared(counts)
    assert np.array_equal(matrix.values, np.rint(counts * totals.min() / totals))
    assert "total counts" in notes_of(matrix)["counts_normalized"]


def test_missing_cells_do_not_lower_a_depth():
    counts = simulated_counts(500)
    counts[:300, 2] = counts[300:, 3] = NAN
    values = prepared(counts).values
    assert np.nansum(values[:, 2]) == pytest.approx(counts[300:, 0].sum(), rel=0.1)
    assert np.array_equal(np.isnan(values), np.isnan(counts))


def test_empty_samples_do_not_set_the_depth():
    counts = simulated_counts(500)
    matrix = prepared(np.column_stack([counts, np.zeros(600), np.arange(600) < 9]))
    assert np.array_equal(matrix.values[:, :6], prepared(counts).values)
    assert np.isnan(matrix.values[:, 6:]).all()
    assert "'6', '7'" in notes_of(matrix)["empty_samples"]


def test_counts_can_be_forced_or_left():
    assert prepared([[1.2, 6.4], [8.8, 13.6]], normalize="counts").values.tolist() == [
        [1, 3],
        [9, 7],
    ]
    counts = simulated_counts(50)
    assert np.array_equal(prepared(counts, normalize="none").values, counts)


@pytest.mark.parametrize(
    ("values", "message"),
    [([[1, 2], [3, -4]], "gene '1', sample '1': -4"), ([[1, INF]], "inf"), ([[0, 0]], "no count")],
)
def test_forced_counts_must_be_counts(values, message):
    with pytest.raises(InputError, match=message):
        prepared(values, normalize="counts")


def test_whole_numbers_left_alone_name_the_option():
    levels = np.random.default_rng(0).integers(0, 5, (600, 6))
    matrix = prepared(levels)
    assert np.array_equal(matrix.values, levels)
    assert "normalize='counts'" in notes_of(matrix)["possible_counts"]


def test_averaging_skips_missing_cells_and_keeps_the_order():
    matrix = averaged([[1, 5, 3, NAN], [NAN, INF, NAN, 2], [-INF, INF, 1, -INF]], "baba")
    assert matrix.columns == ("b", "a")
    np.testing.assert_array_equal(matrix.values, [[2, 5], [NAN, INF], [-INF, NAN]])


def test_means_of_decimals_are_correctly_rounded():
    cents = np.random.default_rng(0).integers(-300, 300, (500, 5))
    exact = [[float(Fraction(int(p.sum()), 100 * len(p))) for p in (r[:2], r[2:])] for r in cents]
    assert averaged(cents / 100, "aabbb").values.tolist() == exact


def test_ties_of_long_numbers_stay_ties():
    cells = np.random.default_rng(0).normal(size=(500, 3)) * 10.0 ** np.arange(-250, 250)[:, None]
    values = averaged(cells[:, [0, 0, 0, 0, 0, 1, 2, 2, 0, 1]], "abbbcccddd").values
    assert np.array_equal(values[:, 0], cells[:, 0])
    assert np.array_equal(values[:, 0], values[:, 1])
    assert np.array_equal(values[:, 2], values[:, 3])


def test_averaging_into_one_column_is_refused():
    with pytest.raises(InputError, match="one column"):
        averaged([[1, 2]], "aa")


def test_top_variable_keeps_order_draws_and_asked_rows():
    values = [[1, 1, 1], [0.1, 0.7, 2], [2, 0.1, 0.7], [0, 5, 9], [0, INF, 1], [NAN, 9, NAN]]
    assert prepared(values, top_variable=2).rows == ("1", "3")
    matrix = prepared(values, keep=["0", "3"], top_variable=2)
    assert matrix.rows == ("0", "1", "3")
    assert "'0'" in notes_of(matrix)["most_variable"]


def test_few_cells_are_no_advantage():
    assert prepared([[0, 3, *[NAN] * 4], [0, 2, 0, 2, 0, 2]], top_variable=1).rows == ("1",)


@pytest.mark.parametrize("is_counted", [False, True])
def test_top_variable_does_not_pick_the_highest_genes(is_counted):
    rng = np.random.default_rng(0)
    values = 100 * rng.lognormal(1, 1.5, (600, 1)) * rng.lognormal(0, 0.1, (600, 6))
    values[:10] = [20, 200, 20, 200, 20, 200]
    matrix = prepared(rng.poisson(values) if is_counted else values, top_variable=10)
    assert matrix.rows == tuple(map(str, range(10)))
    assert "log2" in notes_of(matrix)["most_variable"]


def test_files_need_no_heavy_library(tmp_path):
    (tmp_path / "matrix.tsv").write_text("gene\ta\tb\tc\nx\t1\t2\t3\ny\t1\t1\t1\n")
    (tmp_path / "samples.tsv").write_text("sample\tgroup\na\tu\nb\tu\nc\tv\n")
    script = """
import sys
from ordomics.prepare.settings import Preparation
assert "numpy" not in sys.modules
from ordomics import read_matrix
from ordomics.prepare.steps import prepare
done = prepare(read_matrix("matrix.tsv"), Preparation("counts", "samples.tsv", "group", 1))
print(done.matrix.shape, done.sources[0].path, {"pandas", "scipy"} & set(sys.modules))
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert run.stdout.strip() == "(1, 2) samples.tsv set()"


def annotated():
    matrix = read_matrix([[1.5, 1.5, 1.5, 1.5], [0.5, 1.5, 8, 9], [1, 1, 2.5, 2.5]])
    samples = {"group": tuple("baba"), "batch": tuple("xyxz"), "day": tuple("1234")}
    return replace(matrix, gene_annotations={"symbol": tuple("ABC")}, sample_annotations=samples)


def test_annotations_follow_the_rows_and_columns():
    matrix, sources = prepare(annotated(), Preparation(average_by="Group", top_variable=1))
    assert (matrix.columns, matrix.values.tolist(), sources) == (("b", "a"), [[4.25, 5.25]], ())
    assert matrix.gene_annotations == {"symbol": ("B",)}
    assert matrix.sample_annotations == {"group": ("b", "a"), "batch": ("x", "")}


def test_averaging_by_an_absent_annotation_lists_the_others():
    with pytest.raises(InputError, match=r"'dose'.*'group', 'batch', 'day'.*`samples`"):
        prepare(annotated(), Preparation(average_by="dose"))

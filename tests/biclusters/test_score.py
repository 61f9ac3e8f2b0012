import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import ordomics
from ordomics.biclusters.score.preservation import GenePool
from ordomics.results.legacy.folders import ranked_scores
from ordomics.scores.ranks import member_signs
from tests.cli.running import run

STORED = Path(__file__).parents[1] / "stored" / "format1"
GENES = ["=1+1", "007", *(f"g{number}" for number in range(2, 300))]
SIGNS = np.repeat([1, -1], [14, 6])


def cohort(seed, n_samples=40):
    """Simulated: the first 20 genes follow the disease, and the next 15 something else."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(GENES), n_samples))
    is_ill = np.arange(n_samples) % 2
    values[:20] += 2 * SIGNS[:, None] * (3 * is_ill + rng.normal(size=n_samples))
    values[20:35] += 3 * rng.normal(size=n_samples)
    names = [f"c{seed}_{number}" for number in range(n_samples)]
    sheet = {"sample": names, "state": np.where(is_ill, "ill", "<b>fit"), "organ": "gut"}
    return pd.DataFrame(values, GENES, names), pd.DataFrame(sheet)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    frame, sheet = cohort(0)
    frame.insert(0, "symbol", [f"Sym{number}" for number in range(len(GENES))])
    return ordomics.discover(frame, samples=sheet, out=tmp_path_factory.mktemp("found"))


@pytest.fixture(scope="module")
def marker(found):
    return next(each for each in found if "007" in each.genes)


def test_discover_writes_traits_and_gene_sets(found, marker):
    table = pd.read_csv(found.folder / "traits.tsv", sep="\t")
    assert list(table) == ["bicluster", "trait", "level", "effect", "p", "q"]
    assert table.query("q <= 0.05")[["bicluster", "level"]].values.tolist() == [[marker.id, "ill"]]
    pd.testing.assert_frame_equal(found.traits(), table)
    lines = (found.folder / "biclusters.gmt").read_text().splitlines()
    sets = {name: set(genes) for name, _, *genes in (line.split("\t") for line in lines)}
    assert sets[f"B{marker.id}_rising"] == set(GENES[:14])
    assert sets[f"B{marker.id}_mirrored"] == set(GENES[14:20])
    members = found.genes().query("bicluster == @marker.id")
    assert tuple(members["gene"]) == marker.genes
    assert set(members.query("exact")["gene"]) == set(marker.rows)


def test_gene_sets_by_symbol(found, marker, tmp_path):
    found.write_gmt(tmp_path / "sets.gmt", symbols=True)
    lines = (tmp_path / "sets.gmt").read_text().splitlines()
    [line] = [each for each in lines if each.startswith(f"B{marker.id}_mirrored")]
    assert set(line.split("\t")[2:]) == {f"Sym{number}" for number in range(14, 20)}


def test_the_groups_are_not_tested_again():
    frame, sheet = cohort(0, 12)
    sheet["day"] = list("aabb" * 3)
    result = ordomics.discover(frame, samples=sheet, group_by="State")
    assert set(result.traits()["trait"]) == {"day"}


def test_a_bicluster_holds_in_another_cohort(found, marker, tmp_path):
    frame, sheet = cohort(1)
    frame.iloc[20:35] = np.random.default_rng(0).normal(size=(15, 40))
    np.exp(frame).iloc[::-1].to_csv(tmp_path / "new.csv")
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    files = [tmp_path / "new.csv", "--samples", tmp_path / "sheet.csv", "-o", tmp_path / "out"]
    done = run("score", found.folder, *files)
    assert "1 of the 2" in done.stdout
    result = ordomics.load_result(tmp_path / "out")
    assert result.preservation().query("preserved")["bicluster"].tolist() == [marker.id]
    row = result.preservation().set_index("bicluster").loc[marker.id]
    turned = stats.spearmanr(frame.iloc[:20].mul(SIGNS, axis=0), axis=1).statistic
    assert row["coherence"] == pytest.approx(turned[np.triu_indices(20, 1)].mean(), abs=1e-4)
    assert row["p"] < 1e-4
    [test] = [each for each in result.trait_tests if each.q <= 0.05]
    assert (test.bicluster, test.level, test.effect > 0.9) == (marker.id, "ill", True)
    assert "<b>fit" not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_its_own_matrix_gets_the_same_scores(found):
    result = ordomics.score(found, cohort(0)[0])
    pd.testing.assert_frame_equal(result.scores(), found.scores())
    pd.testing.assert_frame_equal(result.eigengenes(), found.eigengenes())
    pd.testing.assert_frame_equal(result.membership(), found.membership())
    assert "discovery_samples" in result.run["note_codes"]


@pytest.mark.parametrize("n_samples", [1, 2, 3])
def test_a_few_samples_have_the_same_scores_and_nothing_else(found, n_samples):
    frame, sheet = cohort(1)
    few = ordomics.score(found, frame.iloc[:, :n_samples], samples=sheet[:n_samples])
    pd.testing.assert_frame_equal(few.scores(), ordomics.score(found, frame).scores()[:n_samples])
    assert few.preservation()["p"].isna().all()
    assert not few.preservation()["preserved"].any()
    assert few.eigengenes().shape == (n_samples, len(found))
    assert few.eigengenes().isna().all(axis=None)
    assert few.traits().empty
    assert any("Eigengenes" in line and "4" in line for line in few.run["summary"])


def test_a_trace_of_agreement_is_significant_but_not_preserved(found, marker):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 500))
    values[:20] += 0.2 * np.outer(SIGNS, rng.normal(size=500))
    values[20:35] += 0.5 * rng.normal(size=500)
    table = ordomics.score(found, pd.DataFrame(values, GENES)).preservation()
    assert (table["q"] < 0.001).all()
    assert table["preserved"].tolist() == (table["bicluster"] != marker.id).tolist()


def test_copies_of_a_row_count_once(found, marker):
    values = np.random.default_rng(0).normal(size=(300, 40))
    values[:10], values[20:35] = values[0], values[20]
    table = ordomics.score(found, pd.DataFrame(values, GENES)).preservation().set_index("bicluster")
    turned = stats.spearmanr(values[9:20] * SIGNS[9:, None], axis=1).statistic
    coherence = table["coherence"].dropna()
    assert list(coherence.index) == [marker.id]
    assert coherence.item() == pytest.approx(turned[np.triu_indices(11, 1)].mean(), abs=1e-4)
    assert not table["preserved"].any()


@pytest.mark.parametrize("way", ["symbols", "probes", "translated"])
def test_genes_are_found_under_other_names(found, way):
    frame = cohort(1)[0]
    others = [f"SYM{n}" if way == "symbols" else f"x{n}_at" for n in range(len(GENES))]
    pairs = {"probes": (others, GENES), "translated": (GENES, others)}.get(way)
    id_map = pairs and dict(zip(*pairs, strict=True))
    result = ordomics.score(found, frame.set_axis(others), id_map=id_map)
    pd.testing.assert_frame_equal(result.scores(), ordomics.score(found, frame).scores())


def test_too_few_genes_give_a_reason_and_no_score(found, marker):
    frame = cohort(1)[0].iloc[10:]
    frame.iloc[:7] = np.nan
    result = ordomics.score(found, frame)
    is_empty = result.scores().isna().all()
    assert list(is_empty.index[is_empty]) == [f"B{marker.id}"]
    row = result.preservation().set_index("bicluster").loc[marker.id]
    assert re.findall(r"\d+", row["reason"]) == ["3", "20", "7"]  # Present, in all, and needed.


def test_unknown_ids_are_an_error(found):
    with pytest.raises(ordomics.InputError, match="`id_map`"):
        ordomics.score(found, cohort(1)[0].rename(index="x{}".format))


def test_the_scores_never_replace_their_biclusters(found):
    with pytest.raises(ordomics.InputError, match=found.folder.name):
        ordomics.score(found.folder, cohort(1)[0], out=found.folder, force=True)
    assert list(ordomics.load_result(found.folder)) == list(found)


def test_sparse_counts_give_what_dense_ones_do(found):
    frame = cohort(1, 600)[0]
    counts = np.random.default_rng(0).poisson(np.exp(frame.to_numpy() / 4 - 1)).astype(float)
    ours, theirs = (
        ordomics.score(found, ordomics.Matrix(each, tuple(GENES), tuple(frame)))
        for each in (sparse.csr_array(counts), counts)
    )
    pd.testing.assert_frame_equal(ours.scores(), theirs.scores())
    pd.testing.assert_frame_equal(ours.preservation(), theirs.preservation())
    assert (ours.preservation()["q"] < 0.001).all()


def test_p_is_that_of_trying_every_set():
    values = np.random.default_rng(0).normal(size=(14, 9)).round(1)
    rho = stats.spearmanr(values, axis=1).statistic
    sums = [rho[np.ix_(each, each)].sum() for each in combinations(range(14), 3)]
    test = GenePool(values, 0, 1).test(np.arange(3), np.ones(3), 1)
    assert test.p == pytest.approx(np.mean(np.array(sums) >= sums[0]), abs=0.015)
    assert test.expected == pytest.approx((np.mean(sums) - 3) / 6, abs=0.01)


def test_genes_that_share_only_their_level_are_not_preserved():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 30))
    values[:250] += 10 + rng.normal(size=30)
    pool = GenePool(values, 0, 1)
    tests = [pool.test(rng.choice(250, 25, replace=False), np.ones(25), n) for n in range(20)]
    assert min(each.observed for each in tests) > 0.2
    assert sum(each.p <= 0.05 for each in tests) <= 3


@pytest.mark.parametrize("name", ["discover", "mine", "deep"])
def test_results_of_the_first_format_are_scored_and_exported(name, tmp_path):
    old = ordomics.load_result(STORED / name)
    pd.testing.assert_frame_equal(ordomics.score(old, old.matrix).scores(), old.scores(), atol=0.01)
    assert list(old.genes()["gene"]) == [gene for each in old for gene in each.genes]
    old.write_gmt(tmp_path / "sets.gmt")
    first = (tmp_path / "sets.gmt").read_text().splitlines()[0].split("\t")
    assert (first[0], tuple(first[2:])) == ("B1_rising", old.get(1).rising)


@pytest.mark.parametrize("name", ["discover", "discover-groups", "score"])
def test_results_of_the_second_format_give_what_their_files_hold(name):
    old = ordomics.load_result(folder := STORED.parent / "format2" / name)
    held = pd.read_csv(folder / "scores.tsv", sep="\t", index_col="sample", dtype={"sample": str})
    pd.testing.assert_frame_equal(old.scores(), held)
    if name == "score":
        held = pd.read_csv(folder / "preservation.tsv", sep="\t").fillna({"reason": ""})
        pd.testing.assert_frame_equal(old.preservation(), held, check_dtype=False)
        with pytest.raises(ordomics.InputError, match=r"eigengenes\.tsv"):
            old.eigengenes()
        return
    signs = member_signs(old.matrix.rows, old.scored)
    np.testing.assert_array_equal(ranked_scores(old.matrix.data, signs), held)
    assert old.traits()["p"].tolist() == pd.read_csv(folder / "traits.tsv", sep="\t")["p"].tolist()
    assert old.eigengenes().std().tolist() == pytest.approx([1] * len(old), abs=1e-4)
    frame = old.to_frame()
    assert frame[["kind", "parent", "variance_explained"]].isna().all(axis=None)
    assert not any(map(len, [*frame["name"], *frame["on"]]))


def test_the_first_format_keeps_its_scores_of_genes_that_tie_at_the_bottom():
    old = ordomics.load_result(STORED / "discover")
    assert old.scores()["B1"].tolist()[:2] == [-0.79482, -0.61064]
    assert ordomics.score(old, old.matrix).scores()["B1"].tolist()[:2] == [-0.79972, -0.61064]

"""Contrasts, panels, noisy groups, absences and the steps that orders claim."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordomics
from benchmarks.null_groups import KINDS, null_experiment, proteins
from benchmarks.replicated import simulate
from ordomics import InputError, OptionError
from tests.cli.running import run
from tests.notes import notes_of


def discover(values, groups, **options):
    sheet = groups
    if not isinstance(groups, pd.DataFrame):
        sheet = pd.DataFrame({"sample": range(len(groups)), "group": list(groups)})
    return ordomics.discover(values, samples=sheet, group_by="group", **options)


def table_of(result):
    return pd.read_csv(result.folder / "tests.tsv", sep="\t", index_col=0)


def logs():
    random = np.random.default_rng(0)
    spreads = 0.3 * (6 / random.chisquare(6, (400, 1))) ** 0.5
    values = random.normal(8, 1, (400, 1)) + spreads * random.normal(size=(400, 9))
    values[:40] += np.repeat([0, 1, 2], 3)
    return values


# These are from limma 3.54's eBayes and treat, with a trend, for c against b in genes 0, 1 and 50.
LIMMA = {
    None: ([0.8753477, 1.125209, 0.08799993], [0.009561436, 0.000160768, 0.7885072]),
    1.5: ([0.8753477, 1.125209, 0.08799993], [0.1620403, 0.01106976, 0.9552481]),
}


@pytest.mark.parametrize("min_fold", [None, 1.5])
def test_a_contrast_is_limmas(min_fold):
    found = discover(logs(), "aaabbbccc", contrast=("c", "b"), min_fold=min_fold, normalize="none")
    table = found.contrasts().set_index("gene")
    ours, (changes, p) = table.loc[["0", "1", "50"]], LIMMA[min_fold]
    assert ours.log2_fold_change.tolist() == pytest.approx(changes, abs=1e-5)
    assert np.log(ours.p).tolist() == pytest.approx(np.log(p), rel=0.1, abs=0.05)
    assert set(table.contrast) == {"c vs b"}
    assert table.q.tolist() == pytest.approx(stats.false_discovery_control(table.p))


def test_each_group_is_set_against_the_first_and_the_result_reopens(tmp_path):
    found = discover(logs(), "aaabbbccc", out=tmp_path / "o", report=False)
    table = ordomics.load_result(tmp_path / "o").contrasts()
    assert list(table)[:7] == ["gene", "symbol", "contrast", "log2_fold_change", "se", "p", "q"]
    hits = table[table.q <= 0.05].groupby("contrast").log2_fold_change
    assert found.run["changes"] == {k: [sum(v > 0), sum(v < 0)] for k, v in hits}
    assert hits.median().to_dict() == pytest.approx({"b vs a": 1, "c vs a": 2}, abs=0.15)
    assert sum(len(each.x) for each in found.figures()["volcano-c vs a"].data) == 400


def test_a_least_fold_holds_for_the_biclusters_too():
    found = discover(values := logs()[:, [0, 1, 2, 6, 7, 8]], "aaabbb", min_fold=2)
    table = found.contrasts()
    assert set(found.get(1).genes) == set(table.gene[table.q <= 0.05])
    assert 0 < len(found.get(1).genes) < len(discover(values, "aaabbb").get(1).genes)


def test_the_command_takes_several_contrasts(tmp_path):
    pd.DataFrame(logs()).add_prefix("s").add_prefix("g", axis=0).to_csv(tmp_path / "m.csv")
    groups = pd.Series(np.repeat(["-Dox", "low", "high"], 3), name="group")
    groups.add_prefix("s").to_csv(tmp_path / "s.csv")
    words = ["discover", tmp_path / "m.csv", "--samples", tmp_path / "s.csv", "--group-by", "group"]
    words += ["-o", tmp_path / "o", "--no-report", "--contrast", "high", "LOW"]
    assert run(*words, "--contrast", "high", "--force").exit_code == 2
    assert "high vs low: " in run(*words, "--contrast", "-Dox", "high").stdout
    assert list(ordomics.load_result(tmp_path / "o").run["changes"]) == [
        "high vs low",
        "-Dox vs high",
    ]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"contrast": ("a", "d")}, InputError),
        ({"contrast": ("a", "a")}, InputError),
        ({"contrast": "ab"}, OptionError),
        ({"min_fold": 0.5}, OptionError),
    ],
)
def test_faulty_options_are_named(options, error):
    with pytest.raises(error, match=f"`{next(iter(options))}`"):
        discover(logs(), "aaabbbccc", **options)


@pytest.mark.parametrize("kind", KINDS)
def test_depth_noise_and_detection_make_no_genes_differ(kind):
    p = pd.concat(
        table_of(discover(*null_experiment(kind, seed), normalize=normalize)).p.dropna()
        for normalize, seeds in [("counts", 8) if "genes" in kind else ("auto", 1)]
        for seed in range(seeds)
    )
    assert (p <= 0.01).mean() < 0.022


@pytest.mark.parametrize("form", [np.asarray, np.log2, lambda counts: 1e4 * counts + 0.5])
def test_a_panel_that_shifts_as_a_whole_is_a_question(form):
    counts, sheet = null_experiment(next(iter(KINDS)), 0)
    with pytest.raises(InputError, match=r"`normalize='counts'`.*`normalize='none'`"):
        discover(form(counts), sheet)
    assert len(discover(form(counts), sheet, normalize="counts")) == 0
    assert len(discover(form(counts), sheet, normalize="none").get(1).genes) > 30


def test_a_panel_of_uneven_depth_is_evened_out():
    counts, _ = null_experiment(next(iter(KINDS)), 0)
    counts[:5, 1::2] *= 3
    assert set(discover(counts, "ab" * 4).get(1).genes) == set("01234")


def test_a_third_of_a_panel_that_rises_does_not_make_the_rest_fall():
    random = np.random.default_rng(0)
    values = random.normal(8, 1, (40, 1)) + random.normal(0, 0.2, (40, 8))
    values[:14, 4:] += random.uniform(1, 3, (14, 1))
    table = discover(values, "aaaabbbb", normalize="counts").contrasts()
    assert set(table.gene[:14]) == set(map(str, range(14)))
    assert table.log2_fold_change[14:].mean() == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    "form",
    [
        lambda logs: 30 + 1.5 * logs.mean(axis=1, keepdims=True) + logs,
        lambda logs: 2**logs / 3,
        lambda logs: 2**logs * 1000,
    ],
    ids=["cycles", "percentages", "concentrations"],
)
def test_a_panels_change_is_in_log2_whatever_its_values_are(form):
    random = np.random.default_rng(0)
    logs = np.linspace(-3, 3, 30)[:, None] + random.normal(0, 0.1, (30, 8))
    logs[[0, 25], 4:] += 2
    table = discover(form(logs), "aaaabbbb").contrasts().set_index("gene")
    assert table.log2_fold_change[["0", "25"]].tolist() == pytest.approx([2, 2], abs=0.25)


def test_values_without_logs_give_differences_and_take_no_least_fold():
    values = 100 * (logs() - 8)
    table = discover(values, "aaabbbccc").contrasts()
    assert table.difference[:40].median() == pytest.approx(100, abs=25)
    with pytest.raises(InputError, match="`min_fold`"):
        discover(values, "aaabbbccc", min_fold=2)


@pytest.mark.parametrize(("groups", "heading"), [("aaab" * 3, "batch"), ("abcd" * 6, "donor")])
def test_a_noisy_group_that_is_alone_in_its_blocks_gets_its_own_variance(groups, heading):
    random, blocks = np.random.default_rng(0), np.arange(len(groups)) // 4
    values = random.normal(size=(2000, len(groups))) * np.tile(
        [0.2, 0.2, 0.2, 0.8], max(blocks) + 1
    )
    values += random.normal(8, 1, (2000, 6))[:, blocks]
    sheet = pd.DataFrame({"sample": range(len(groups)), "group": [*groups], heading: blocks})
    assert (table_of(discover(values, sheet)).p <= 0.01).mean() < 0.015


def test_a_lucky_value_among_gaps_does_not_make_a_gene_rise():
    values, _ = proteins(np.random.default_rng(0))
    values[0] = [23.6, 23.0, 23.1, 23.4, 23.4, 0, 0, 0, 23.8, 0]
    assert table_of(discover(values, "aaaaabbbbb")).reason[0] == "too near the detection limit"


def test_one_poor_run_costs_no_genes():
    values, _ = proteins(np.random.default_rng(0), loading=0)
    n_tested = len(discover(values, "aaaaabbbbb").matrix.rows)
    values[values[:, 0] < 27, 0] = 0
    assert len(discover(values, "aaaaabbbbb").matrix.rows) > 0.9 * n_tested


def test_only_a_noisier_group_gets_its_own_variance():
    counts, sheet = null_experiment("4 samples, 6 times as noisy as 20", 0)
    counts[:50, 20:] *= 6
    found = discover(counts, sheet)
    assert notes_of(found)["noisy_groups"].endswith(": 'b'.")
    assert len(set(map(int, found.get(1).genes)) ^ set(range(50))) < 8
    assert "noisy_groups" not in notes_of(discover(counts[:, :20], "a" * 16 + "b" * 4))


def test_an_absence_counts_only_where_the_level_elsewhere_is_clear_of_the_limit():
    values, _ = proteins(np.random.default_rng(0), softness=0.3, loading=0)
    values[:20, :5], values[:10, 5:], values[10:20, 5:] = 0, 28, 22
    values[:20, 5:] += np.random.default_rng(0).normal(0, 0.3, (20, 5))
    found = discover(values, "aaaaabbbbb")
    tests, contrast = table_of(found), found.contrasts().set_index("gene")
    assert set(tests.index[:10]) == set(range(10))
    assert tests.reason.loc[range(10, 20)].str.contains("detection limit").all()
    assert contrast.on_off["0"]
    assert contrast.log2_fold_change["0"] == pytest.approx(28 - 22.7, abs=0.7)
    assert len(tests) == len(values)


def test_two_groups_that_lack_a_gene_tie_whatever_their_limits():
    values, _ = proteins(np.random.default_rng(0), loading=-2)
    values = np.hstack([values, proteins(np.random.default_rng(0), loading=0)[0][:, 5:]])
    values[:20, :10], values[:20, 10:] = 0, np.random.default_rng(0).normal(30, 0.3, (20, 5))
    found = discover(values, "a" * 5 + "b" * 5 + "c" * 5)
    assert set(table_of(found).own_order.loc[range(20)]) == {"a = b < c"}
    assert set(found.contrasts().query("gene == '0'").contrast) == {"c vs a"}


def test_a_faint_gene_that_whole_groups_often_miss_is_no_hit():
    random = np.random.default_rng(0)
    levels = random.normal(26, 2, (2000, 1))
    is_lost = (levels < 24 + 0.3 * random.logistic(size=(2000, 2))).repeat(3, axis=1)
    values = np.where(is_lost, np.nan, levels + random.normal(0, 0.3, (2000, 6)))
    assert (discover(values, "aaabbb").contrasts().q <= 0.05).sum() <= 3


def test_groups_that_hardly_any_gene_tells_apart_are_not_parted_by_chance():
    """Two strains go through five times alike, but for ten genes."""
    random = np.random.default_rng(0)
    courses = np.tile(random.normal(size=(1500, 5)), 2)
    courses[:10, 9] += 4
    values = courses.repeat(3, axis=1) + random.normal(0, 0.3, (1500, 30))
    found = discover(values, np.repeat([*"ABCDEabcde"], 3) + np.repeat([*"1" * 5, *"2" * 5], 3))
    parting = set()
    for each in found:
        level = dict(zip(each.conditions, each.levels, strict=True))
        if any(level[f"{time}1"] != level[f"{time.lower()}2"] for time in "ABCDE"):
            parting |= set(map(int, each.genes))
    assert len(parting & set(range(10))) >= 8
    assert len(parting) < 15


def test_many_groups_with_a_few_profiles_give_a_few_orders():
    patterns = np.random.default_rng(0).normal(size=(3, 16))
    made = simulate(0, patterns, [3] * 16, n_genes=800, n_planted=80)
    found = ordomics.discover(made.counts, samples=made.samples, group_by="time")
    assert len(found) < 30
    for each in found.best(3):
        assert max(len(set(each.genes) & own) for own in made.planted) > 0.95 * len(each.genes)


def test_a_control_among_times_is_a_group_and_is_not_called_missing():
    values = np.random.default_rng(0).normal(8, 0.3, (300, 12))
    values[:30, 3:] += 3
    result = discover(values, np.repeat(["control", "1 h", "6 h", "24 h"], 3))
    assert len(result)
    assert "words_among_numbers" not in result.run["note_codes"]

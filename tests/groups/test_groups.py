"""`discover` with `group_by`, on simulated experiments and on airway."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.replicated import false_share, jaccards, simulate
from ordomics import InputError, OptionError
from ordomics.groups.design import natural_order
from tests.cli.running import run
from tests.notes import notes_of


def discover(experiment, values=None, **options):
    values = experiment.counts if values is None else values
    options = {"samples": experiment.samples, "group_by": "time", "report": False} | options
    return ordomics.discover(values, **options)


def table(result, name):
    return pd.read_csv(result.folder / name, sep="\t")


@pytest.fixture(scope="module")
def experiment():
    return simulate(0, n_genes=3000, n_planted=100)


@pytest.fixture(scope="module")
def result(experiment):
    return discover(experiment)


def test_planted_orders_are_found_with_their_ties(experiment, result):
    assert {each.order for each in result.best(5)} == {
        "0 h < 1 h < 2 h < 3 h",
        "0 h = 1 h < 2 h = 3 h",
        "0 h = 3 h < 1 h = 2 h",
        "0 h = 1 h = 2 h < 3 h",
        "0 h = 2 h = 3 h < 1 h",
    }
    assert np.mean(jaccards(result, experiment.planted)) > 0.8
    for each in result.best(5):
        assert (set(each.rows), each.columns) == (set(each.genes), each.conditions)
        assert 0.6 < each.stability < 1


def test_each_gene_is_listed_once_with_its_own_q(result):
    genes, tests = table(result, "genes.tsv"), table(result, "tests.tsv").set_index("gene")
    assert list(genes.gene) == [gene for each in result for gene in each.genes]
    assert genes.gene.is_unique
    assert set(genes.gene) == set(tests.index[tests.q <= 0.05])
    assert list(genes.q) == list(tests.q[genes.gene])
    assert set(tests.index[tests.reason.isna()]) == set(result.matrix.rows)
    for each in result:
        members = genes[genes.bicluster == each.id]
        assert tuple(members.gene[members.direction == "mirrored"]) == each.falling
        assert each.log10_p == pytest.approx(np.log10(members.q.min()), abs=1e-4)
        rising = members[members.direction == "rising"]
        assert list(rising.exact) == list(rising.own_order == each.order)
    late = next(each for each in result if each.order == "0 h = 1 h = 2 h < 3 h")
    assert tests.loc[list(late.rising), "3 h vs 0 h"].median() == pytest.approx(1.05, abs=0.1)


def log_cpm(counts, random):
    return np.log2((counts + 0.5) / counts.sum() * 1e6)


FORMS = {
    "counts": lambda counts, random: counts,
    "estimated": lambda counts, random: counts * random.uniform(0.95, 1.05, counts.shape),
    "missing": lambda counts, random: counts.mask(random.random(counts.shape) < 0.1),
    "log_cpm": log_cpm,
    "logs_of_one_deep_group": lambda counts, random: (
        np.log2(counts + 0.5) + np.repeat([0, 0, 2, 0], 3)
    ),
    "intensities": lambda counts, random: (
        (counts + 3) * random.lognormal(9, 0.05, counts.shape)
    ).mask(random.random(counts.shape) < 0.1, 0),
}
DESIGNS = {
    "unequal": ({"sizes": (6, 3, 3, 1)}, {}),
    "batches": ({"batch_sd": 0.7}, {"block_by": "batch"}),
    "shallow_group": ({"group_depths": (1, 1, 1, 0.2)}, {}),
    "many_rise": ({"patterns": [(0, 1)], "sizes": (3, 3), "n_planted": 650}, {}),
}


@pytest.mark.parametrize("n_seeds", [1, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", [*FORMS, *DESIGNS])
@pytest.mark.many_cases
def test_the_share_of_false_genes_is_within_q(case, n_seeds):
    design, options = DESIGNS.get(case, ({}, {}))
    scores = []
    for seed in range(n_seeds):
        made = simulate(seed, **{"n_genes": 3000, "n_planted": 100} | design)
        values = FORMS.get(case, FORMS["counts"])(made.counts, np.random.default_rng(seed))
        found = discover(made, values, **options)
        scores.append([np.mean(jaccards(found, made.planted)), false_share(found, made.planted)])
    jaccard, false = np.mean(scores, axis=0)
    assert jaccard > 0.8
    assert false <= 0.05


@pytest.mark.slow
def test_without_an_effect_at_most_one_run_in_twenty_reports_anything():
    results = [discover(simulate(seed, (), n_genes=1500)) for seed in range(40)]
    assert sum(len(each) > 0 for each in results) <= 2
    assert "no more than the replicates" in min(results, key=len).run["advice"][0]


def test_an_order_and_its_reverse_are_one_bicluster_unless_mirror_is_off():
    made = simulate(1, [(0, 1, 2), (0, -1, -2)], (4, 4, 4), n_genes=2000)
    both = discover(made).get(1)
    assert both.order == "0 h < 1 h < 2 h"
    assert len(made.planted[0] & set(both.rising)) > 135
    assert len(made.planted[1] & set(both.falling)) > 135
    apart = discover(made, mirror=False)
    assert {each.order for each in apart.best(2)} == {"0 h < 1 h < 2 h", "2 h < 1 h < 0 h"}
    assert {each.falling for each in apart} == {()}


def test_top_and_gene_say_what_they_leave_out(experiment, result):
    first = discover(experiment, top=1)
    # A parent that was cut off is not named.
    assert list(first) == [dataclasses.replace(result.get(1), parent=None)]
    n_left = sum(len(each.genes) for each in result) - len(result.get(1).genes)
    assert f" {n_left} " in notes_of(first)["genes_not_listed"]
    assert len(table(first, "tests.tsv").query("q <= 0.05")) == len(table(result, "genes.tsv"))
    [holder] = discover(experiment, gene=result.get(3).genes[5])
    assert holder.genes == result.get(3).genes


def test_groups_may_be_an_annotation_and_the_result_reopens(experiment, result, tmp_path):
    assert result.matrix.sample_annotations["replicate"] == tuple(experiment.samples.replicate)
    annotated = experiment.counts.T.assign(time=list(experiment.samples.time))
    found = ordomics.discover(annotated, samples_in_rows=True, group_by="time")
    reopened = ordomics.load_result(found.save(tmp_path / "saved"))
    assert list(reopened) == list(result)
    assert list(reopened.plot(1).layout.xaxis.ticktext) == ["0 h", "1 h", "2 h", "3 h"]


def test_a_heading_may_differ_in_case(experiment, result):
    assert list(discover(experiment, group_by="TIME")) == list(result)


def test_named_groups_keep_the_order_of_the_sheet(experiment):
    names = {"0 h": "wt", "1 h": "het", "2 h": "ko", "3 h": "rescue"}
    sheet = experiment.samples.replace({"time": names})[::-1]
    assert discover(experiment, samples=sheet).get(1).natural_order == ("rescue", "ko", "het", "wt")


@pytest.mark.parametrize(
    "names",
    [
        ("0", "0.5", "2", "10"),
        ("DMSO", "100 nM", "1 µM", "10 uM"),
        ("0", "30min", "2h", "1d"),
        ("T-1", "T-2", "T-10"),
        ("-10", "-2", "5"),
    ],
)
def test_times_and_doses_are_sorted_by_amount(names):
    assert natural_order(names[::-1]) == names


def test_technical_replicates_can_be_averaged_first(experiment):
    twice = pd.concat([experiment.counts, experiment.counts.add_suffix("b")], axis=1)
    sheet = pd.concat([experiment.samples.assign(library=experiment.samples["sample"])] * 2)
    found = discover(
        experiment, twice, samples=sheet.assign(sample=twice.columns), average_by="library"
    )
    assert list(found) == list(discover(experiment))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"group_by": "sample"}, InputError, "no replicates"),
        ({"group_by": "lab"}, InputError, "'lab'.*`group_by`"),
        ({"group_by": "dose"}, InputError, "'dose'.*'time'"),
        ({"block_by": "time"}, InputError, "confounded"),
        ({"block_by": "half"}, InputError, "confounded"),
        ({"samples": None}, InputError, "'time'.*`samples`"),
        ({"group_by": None, "fdr": 0.1}, OptionError, "`group_by`"),
        ({"top_variable": 100}, OptionError, "`top_variable`"),
        ({"fdr": 5}, OptionError, "`fdr`.* 5"),
    ],
)
def test_a_design_that_cannot_be_tested_is_refused(experiment, options, error, words):
    sheet = experiment.samples.assign(lab="x", half=[*"aaaaaabbbbbb"])
    with pytest.raises(error, match=words):
        discover(experiment, **{"samples": sheet} | options)


def test_a_group_of_one_sample_is_named(experiment):
    sheet = experiment.samples.copy()
    sheet.loc[0, "time"] = "O h"
    assert ": 'O h'." in notes_of(discover(experiment, samples=sheet))["single_sample_groups"]


def test_copied_replicates_are_refused(experiment):
    copies = experiment.counts.iloc[:, np.repeat([0, 3, 6, 9], 3)]
    with pytest.raises(InputError, match="copies"):
        discover(experiment, copies.set_axis(experiment.counts.columns, axis=1))


def test_rows_that_cannot_be_tested_are_counted(experiment):
    values = experiment.counts[experiment.counts.min(axis=1) > 40].astype(float)
    values.iloc[:7], values.iloc[7:10, np.arange(12) % 3 > 0] = 0, np.nan
    found = discover(experiment, values)
    assert " 7 " in notes_of(found)["low_genes"]
    assert " 3 " in notes_of(found)["genes_with_gaps"]
    reasons = table(found, "tests.tsv").set_index("gene").reason.dropna()
    assert list(reasons.index) == list(values.index[:10])
    assert list(reasons) == ["constant or too low"] * 7 + ["too few values"] * 3


def test_the_command_prints_orders_and_hints_at_groups(tmp_path):
    made = simulate(2, [(0, 3)], (3, 3), n_genes=600, n_planted=60)
    made.counts.to_csv(counts := tmp_path / "counts.csv", index_label="gene")
    made.samples.to_csv(sheet := tmp_path / "samples.csv", index=False)
    common = [
        "discover",
        counts,
        "--samples",
        sheet,
        "--no-report",
        "--force",
        "-o",
        tmp_path / "o",
    ]
    assert re.search(r"1\. 0 h < 1 h: 6\d genes", run(*common, "--group-by", "time").stdout)
    assert "give --group-by time." in run(*common).stdout
    plain = ordomics.load_result(tmp_path / "o")
    assert plain.matrix.sample_annotations["time"] == tuple(made.samples.time)


def test_the_ordinary_search_lists_its_members_too():
    values = np.random.default_rng(0).normal(size=(200, 20))
    values[:15, :10] = np.sort(values[:15, :10])
    values[:4] *= -1
    found = ordomics.discover(values)
    genes, best = table(found, "genes.tsv").astype({"gene": str}), found.get(1)
    assert list(genes) == ["bicluster", "gene", "symbol", "direction", "exact", "fit"]
    assert tuple(genes.gene) == best.genes
    assert set(genes.gene[genes.direction == "mirrored"]) == {"0", "1", "2", "3"}
    assert set(genes.gene[genes.exact]) == set(best.rows)
    assert genes.fit.is_monotonic_decreasing


@pytest.mark.slow
def test_airway_agrees_with_pydeseq2_and_swapped_labels_give_nothing(shared_data):
    folder = shared_data / "modules"
    counts = ordomics.read_matrix(folder / "airway_counts.csv.gz")
    sheet = pd.read_csv(folder / "airway.samples.csv")
    padj = pd.read_csv(folder / "airway.pydeseq2.tsv.gz", sep="\t", index_col=0).padj
    options = {"group_by": "dex", "block_by": "celltype"}
    [found] = ordomics.discover(counts, samples=sheet, **options)
    assert padj.index[padj <= 0.01].isin(found.genes).mean() > 0.9
    assert (padj.reindex(found.genes) <= 0.1).mean() > 0.85
    assert found.order == "control < treated"
    # These are FKBP5, DUSP1, KLF15 and PER1.
    known = {"ENSG00000096060", "ENSG00000120129", "ENSG00000163884", "ENSG00000179094"}
    assert known <= set(found.rising)
    for pair in (2, 4, 6):
        swapped = sheet.copy()
        swapped.loc[[0, 1, pair, pair + 1], "dex"] = ["treated", "control"] * 2
        assert not len(ordomics.discover(counts, samples=swapped, **options))

"""Subjects, batches and copies in whole analyses of simulated studies."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import ordomics
from benchmarks.studies import DESIGNS, found_genes, simulate
from ordomics import InputError
from ordomics.prepare.adjusted import without_covariates
from ordomics.study.covariates import Covariate
from ordomics.study.relatives import exact_copies
from tests.classify.cohorts import cohort
from tests.cli.running import run
from tests.notes import notes_of

NESTED, CELLS = DESIGNS["6 donors, 3 samples each"], DESIGNS["6 donors, 100 cells each"]
PNN = {"model": "pnn", "report": False}


def compare(counts, sheet, **options):
    result = ordomics.discover(counts, samples=sheet, group_by="group", **options)
    tests = pd.read_csv(result.folder / "tests.tsv", sep="\t", index_col=0)
    return tests[tests.reason.isna()], result


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.many_cases
def test_unchanged_genes_get_uniform_p_values_and_changed_ones_are_found(name):
    counts, sheet = simulate(DESIGNS[name], 0, n_changed=80, n_genes=800)
    tests, _ = compare(counts, sheet)
    is_changed = tests.index.isin(counts.index[:80])
    assert (tests.p[~is_changed] <= 0.05).mean() < 0.075
    assert (tests.q[is_changed] <= 0.05).mean() > 0.4


@pytest.mark.slow
def test_few_studies_in_which_nothing_differs_report_anything():
    studies = (simulate(each, seed, n_genes=600) for each in DESIGNS.values() for seed in range(20))
    assert sum(bool(found_genes(*study)) for study in studies) <= binom.ppf(0.999, 200, 0.05)


@pytest.mark.parametrize("design", [NESTED, CELLS])
def test_a_subjects_counts_are_summed_and_then_taken_as_counts(design):
    counts, sheet = simulate(design, 1, n_changed=40, n_genes=400)
    sums, donors = counts.T.groupby(sheet.donor).sum().T, sheet.groupby("donor").first()
    tests, result = compare(counts, sheet)
    pd.testing.assert_frame_equal(tests, compare(sums, donors)[0])
    assert result.matrix.columns == tuple("ABCDEF")
    assert compare(counts, sheet, subject="none")[1].matrix.shape[1] == len(sheet)


def test_averaging_raw_cells_sums_them():
    counts, sheet = simulate(CELLS, 1, n_changed=40, n_genes=400)
    expected, _ = compare(counts, sheet)
    pd.testing.assert_frame_equal(compare(counts, sheet, average_by="donor")[0], expected)
    sums = counts.T.groupby(sheet.donor).sum().T
    ours = ordomics.inspect(counts, samples=sheet, average_by="donor", normalize="auto")
    assert (ours.matrix.values == ordomics.inspect(sums, normalize="counts").matrix.values).all()


def test_cells_that_were_normalised_are_a_question():
    counts, sheet = simulate(CELLS, 1, n_genes=400)
    with pytest.raises(InputError, match="`layer`"):
        compare(np.log1p(counts / counts.sum() * 1000), sheet)


def test_only_picks_cells_before_they_are_summed():
    counts, sheet = simulate(CELLS, 1, n_changed=40, n_genes=400)
    sheet = sheet.assign(kind=["B cell", "T cell", "NK"] * 200)
    expected, _ = compare(counts.loc[:, sheet.kind != "NK"], sheet)
    for only in (["kind=B cell", "Kind=t cell"], {"kind": ["B cell", "T cell"]}):
        pd.testing.assert_frame_equal(compare(counts, sheet, only=only)[0], expected)
    with pytest.raises(InputError, match=r"'B'.*'B cell', 'T cell', 'NK'"):
        compare(counts, sheet, only="kind=B")


def test_two_subjects_in_both_groups_are_a_block():
    counts, sheet = simulate(DESIGNS["An uneven batch"], 0, n_genes=400)
    tests, result = compare(counts, sheet.rename(columns={"batch": "cell line"}))
    pd.testing.assert_frame_equal(tests, compare(counts, sheet, block_by="batch")[0])
    assert "few_subjects" in notes_of(result)


def test_a_slope_and_several_blocks_are_allowed_for():
    random = np.random.default_rng(0)
    sheet = pd.DataFrame({"group": [*"a" * 12, *"b" * 12], "sex": [*"fffm" * 3, *"fmmm" * 3]})
    sheet = sheet.assign(age=random.integers(5, size=24) + np.repeat([50, 53], 12)).add_prefix(
        "s", axis=0
    )
    effects = random.normal(size=(600, 2)) @ np.array([sheet.sex == "f", sheet.age - 52], float)
    values = pd.DataFrame(effects + random.normal(size=(600, 24)), columns=sheet.index)
    assert len(found_genes(values, sheet, block_by="sex")) > 100
    tests, _ = compare(values, sheet, block_by=["sex", "age:number"], normalize="none")
    assert 0.02 < (tests.p <= 0.05).mean() < 0.08


def test_of_two_subject_columns_that_cross_the_one_within_the_groups_is_the_unit():
    counts, sheet = simulate(NESTED, 0, n_genes=400)
    crossed = sheet.assign(cell_line=[*"xyz"] * 6)
    assert (compare(counts, crossed)[0].q <= 0.05).sum() == 0
    model = ordomics.train(counts, crossed, label_column="group", **PNN)
    assert "each donor kept on one side" in model.run["methods"]
    counts, sheet = simulate(DESIGNS["4 donors in both groups, 80 cells each"], 0, 40, 400)
    renamed = sheet.assign(**{"orig.ident": sheet.group.str.upper()})
    pd.testing.assert_frame_equal(compare(counts, renamed)[0], compare(counts, sheet)[0])


@pytest.mark.parametrize("donors", ["ABCDEFGHIJ", "ABCDEABCDE"])
def test_a_batch_that_varies_within_subjects_is_allowed_for(donors):
    random = np.random.default_rng(0)
    columns = {"donor": np.repeat([*donors], 10), "group": [*"a" * 50, *"b" * 50]}
    sheet = pd.DataFrame(columns | {"region": [*"xxxxxxyyyy" * 5, *"xxxxyyyyyy" * 5]})
    values = random.normal(size=(400, 100)) + np.outer(
        random.normal(0, 4, 400), sheet.region == "x"
    )
    values, sheet = pd.DataFrame(values), sheet.assign(sample=sheet.index)
    assert len(found_genes(values, sheet)) > 100
    assert 0.02 < (compare(values, sheet, block_by="region")[0].p <= 0.05).mean() < 0.08


def test_subjects_of_one_sample_are_noisier_than_those_of_four():
    random, donors = np.random.default_rng(0), np.repeat(np.arange(16), [1] * 4 + [4] * 12)
    values = random.normal(size=(1500, 52)) + 0.5 * random.normal(size=(1500, 16))[:, donors]
    sheet = pd.DataFrame({"sample": range(52), "donor": donors, "group": donors < 4})
    assert (compare(values, sheet)[0].p <= 0.01).mean() < 0.015


def test_samples_without_a_group_and_copies_are_left_out():
    counts, sheet = simulate(DESIGNS["An uneven batch"], 0, n_changed=40, n_genes=400)
    expected, _ = compare(counts.iloc[:, 1:], sheet)
    counts, sheet = (
        counts.assign(again=counts.s3),
        pd.concat([sheet, sheet[3:4].rename({"s3": "again"})]),
    )
    sheet.loc["s0", "group"] = "[Not Available]"
    tests, result = compare(counts, sheet)
    pd.testing.assert_frame_equal(tests, expected)
    assert "'s0'" in notes_of(result)["samples_left_out"]
    assert "'s3 = again'" in notes_of(result)["copied_samples"]
    sheet.loc["again", "group"] = "b"
    with pytest.raises(InputError, match="'s3' and 'again'"):
        compare(counts, sheet)


def test_constant_and_empty_samples_are_no_copies():
    values = np.random.default_rng(0).normal(size=(50, 8))
    values[3, 0] = np.nan
    values[:, 1], values[:, 2:4], values[:, 4:6] = values[:, 0], 1, np.nan
    assert exact_copies(values).tolist() == [0, 0, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("heading", ["tank", "batch"])
def test_a_nested_column_whose_samples_are_alike_is_a_question(heading):
    counts, sheet = simulate(NESTED, 0, n_genes=400)
    renamed = sheet.rename(columns={"donor": heading})
    with pytest.raises(InputError, match=f"`subject='{heading}'`.*`subject='none'`"):
        compare(counts, renamed)
    pd.testing.assert_frame_equal(
        compare(counts, renamed, subject=heading)[0], compare(counts, sheet)[0]
    )
    unrelated = renamed.assign(**{heading: [*"ABC" * 3, *"DEF" * 3]})
    assert compare(counts, unrelated)[1].matrix.shape[1] == 18


def test_subtypes_and_columns_that_combine_others_are_no_question():
    counts, sheet = simulate(NESTED, 0, n_genes=400)
    combines = sheet.rename(columns={"donor": "combo"}).assign(day=[*"111222333"] * 2)
    for each in (combines, sheet.rename(columns={"donor": "subtype"})):
        assert compare(counts, each)[1].matrix.shape[1] == 18


@pytest.mark.parametrize(("heading", "keyword"), [("batch", "block_by"), ("donor", "subject")])
def test_one_batch_or_donor_for_each_group_is_a_question(heading, keyword):
    counts, sheet = simulate(NESTED, 0, n_genes=400)
    sheet = sheet[["group"]].assign(**{heading: sheet.group + "1"})
    with pytest.raises(InputError, match=f"'{heading}'.*`{keyword}='none'`"):
        compare(counts, sheet)
    assert compare(counts, sheet, **{keyword: "none"})[1].matrix.shape[1] == 18


def noise_in_sets(heading):
    table, labels = cohort(0, (18, 18), effect=0)
    sets = np.arange(36) // 6
    table += np.random.default_rng(0).normal(0, 0.4, (len(table), 6))[:, sets]
    return table, labels.to_frame("label").assign(**{heading: [f"u{each}" for each in sets]})


def test_a_classifier_of_batches_is_a_question_with_two_ways_on():
    table, sheet = noise_in_sets("batch")
    with pytest.raises(InputError, match=r"`groups='batch'`.*`groups='none'`"):
        ordomics.train(table, sheet, **PNN)
    with pytest.raises(InputError, match=r"`groups='batch'`.*`groups='none'`"):
        ordomics.train_sensor(table.T, sheet)
    assert ordomics.train(table, sheet, groups="none", **PNN).metrics["balanced_accuracy"] > 0.9
    assert ordomics.train(table, sheet, groups="batch", **PNN).metrics["balanced_accuracy"] < 0.8
    with pytest.raises(InputError, match=r"'batch'.*`groups='none'`"):
        ordomics.train(table, sheet.assign(batch=sheet.label + "!"), **PNN)


def test_a_classifier_finds_its_subjects_in_the_sample_sheet_too():
    table, sheet = noise_in_sets("cell_line")
    result = ordomics.train(table, sheet.label, samples=sheet[["cell_line"]], **PNN)
    assert result.metrics["balanced_accuracy"] < 0.8


def test_the_fit_of_covariates_is_taken_from_what_was_measured():
    random = np.random.default_rng(0)
    batch, age, noise = np.arange(40) % 2.0, random.normal(size=40), random.normal(size=(300, 40))
    values = 0.01 * noise + random.normal(size=(300, 2)) @ [batch, age]
    values[random.random(values.shape) < 0.2] = np.nan
    values[0, 3::2] = np.nan
    covariates = [Covariate("batch", batch), Covariate("age", age, is_slope=True)]
    adjusted = without_covariates(ordomics.read_matrix(values), covariates).values
    assert np.nanstd(adjusted, axis=1).max() < 0.02
    assert np.nanmean(adjusted, axis=1)[1:] == pytest.approx(np.nanmean(values, 1)[1:], abs=0.01)
    assert (np.isnan(adjusted) != np.isnan(values)).nonzero() == (0, 1)


def test_one_samples_outlier_does_not_shift_its_batch():
    values = np.random.default_rng(0).normal(size=(200, 40))
    values[:, 0] += 40
    covariates = [Covariate("batch", np.arange(40) // 20.0)]
    adjusted = without_covariates(ordomics.read_matrix(values), covariates).values
    assert abs(adjusted[:, 1:20].mean() - adjusted[:, 20:].mean()) < 0.3


def batched(kind, n_samples):
    """Thirty genes follow the batch, and twenty others each other."""
    random = np.random.default_rng(0)
    sheet = pd.DataFrame(
        {"plate": np.arange(n_samples) % 2, "age": random.normal(50, 9, n_samples)}
    )
    logs = np.zeros((400, n_samples))
    logs[:30], logs[30:50] = 3 * sheet.plate, 1.5 * random.normal(size=n_samples)
    levels = random.normal(*{"cells": (-1, 1)}.get(kind, (2, 2.5)), (400, 1))
    levels[:50] = np.abs(levels[:50]) if kind == "cells" else 5
    depths = random.lognormal(0, 0.3, n_samples)
    values = random.poisson(random.gamma(10, np.exp(levels) * 2**logs * depths / 10))
    if kind == "log-CPM":
        values = np.log2((values + 0.5) / depths)
    return values, sheet.assign(sample=sheet.index)


@pytest.mark.parametrize(("kind", "n_samples"), [("counts", 40), ("log-CPM", 40), ("cells", 300)])
@pytest.mark.many_cases
def test_the_search_finds_only_the_modules_within_batches(kind, n_samples):
    values, sheet = batched(kind, n_samples)
    result = ordomics.discover(values, samples=sheet, block_by=["plate", "age"])
    [found] = (each for each in result if each.kind != "axis")
    assert len(set(map(int, found.genes)) ^ set(range(30, 50))) <= 2


def test_the_command_takes_the_study_and_hints_only_at_groups_that_it_could_test(tmp_path):
    counts, sheet = simulate(NESTED, 0, n_genes=200)
    sheet = sheet.assign(run=[*"xyz"] * 6, keep=["y"] * 17 + ["n"])
    sheet = sheet.assign(dish=[*"p" * 6, *"q" * 12], plate=[*"p" * 6, *"q" * 12])
    counts.to_csv(tmp_path / "c.csv")
    sheet.to_csv(tmp_path / "s.csv")
    common = ["discover", tmp_path / "c.csv", "--samples", tmp_path / "s.csv", "--no-report"]
    assert "give --group-by group." in run(*common, "-o", tmp_path / "a").stdout
    flags = ["--group-by", "group", "--subject", "donor", "--only", "keep=y", "--block-by", "none"]
    assert run(*common, *flags, "-o", tmp_path / "b").exit_code == 0
    options = ordomics.load_result(tmp_path / "b").run["options"]
    assert [options[key] for key in ("subject", "only", "block_by")] == [
        "donor",
        ["keep=y"],
        ["none"],
    ]

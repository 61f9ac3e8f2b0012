from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ordomics
from ordomics.report.classification import write_classification_report
from ordomics.results.calls import Evidence
from tests.classify.cohorts import cohort
from tests.report.classified import classification_run, prediction
from tests.report.examples import AWKWARD_NAMES
from tests.report.reading import saved_svg


@pytest.fixture
def open_page(visit, tmp_path):
    def open_(parts, command="predict"):
        path = tmp_path / "report.html"
        write_classification_report(path, classification_run(command), Evidence(**parts))
        return visit(path)

    return open_


def column(page, number):
    return page.locator(f"#calls td:nth-child({number})").all_text_contents()


def drawn(page):
    return page.locator(".js-plotly-plot").evaluate_all("plots => plots.map(plot => plot.id)")


def test_a_full_page(open_page):
    parts = prediction()
    parts["points"][:2] = np.nan
    page = open_page(parts)
    assert len(drawn(page)) == 10
    expect(page.locator("#balanced_accuracy")).to_contain_text("0.999 95% interval 0.700 to 1.000")
    expect(page.locator("#accuracy_accepted")).to_contain_text("No call was accepted")
    text = page.inner_text("body")
    assert text.count("not diagnosis") == 1
    assert "ESR1 < GATA3 speaks for A" in text
    assert "Not drawn: 2 new samples" in text
    assert "p = 0.34" in text


def test_calls_sort_search_and_grow(open_page):
    parts = prediction(n_samples=230)
    calls = parts["calls"]
    page = open_page(parts)
    page.click("#more")
    assert column(page, 1) == list(calls.samples)
    doubted = page.locator("#calls tr:has(.doubted) .status").all_text_contents()
    assert doubted == [each for each in calls.statuses if each != "accepted"] != []
    page.click("#calls th >> text=Confidence")
    assert column(page, 1) == [calls.samples[row] for row in calls.confidences.argsort()[:200]]
    page.fill("#search", "WRONG")
    wrong = np.array(calls.samples)[np.not_equal(calls.best_labels, parts["truth"])]
    expect(page.locator("#matches")).to_have_text(f"{len(wrong)} of 230 samples")
    assert set(column(page, 1)) == set(wrong)
    page.fill("#search", "s1")
    expect(page.locator("#matches")).to_have_text("1 of 230 samples")


def test_a_row_shows_the_rules_that_fired(open_page):
    parts = prediction()
    page = open_page(parts)
    words = {1: "fired", 0: "abstained", -1: "did not fire"}
    for row in (4, 29):
        page.locator("#calls tbody tr").nth(row).click()
        expected = [words[each] for each in parts["firings"][row]]
        assert page.locator(".firing").all_text_contents() == expected


def test_one_unlabelled_sample_does_not_seem_to_meet_limits_that_it_missed(open_page):
    parts = prediction(("A", "B"), 1, n_rules=0) | {"truth": None, "metrics": None}
    near = {"probabilities": np.array([[0.89996, 0.10004]]), "novelty": np.array([1.001])}
    page = open_page(parts | {"calls": replace(parts["calls"], **near)})
    assert (column(page, 4), column(page, 5)) == (["0.899"], ["1.01"])
    assert drawn(page) == ["map", "drivers", "curves", "sweep"]
    assert page.locator("#scores, #rule-card").count() == 0


def test_a_model_without_folds_claims_no_score(open_page):
    parts = {"calls": None, "truth": None, "metrics": None}
    page = open_page(parts | {"model": replace(prediction()["model"], feature="spot")}, "train")
    text = page.inner_text("body")
    assert "Not evaluated" in text
    assert "Spots that drive the calls" in text
    assert "gene" not in text.lower()
    assert page.locator("#calls").count() == 0


def test_names_stay_text(open_page):
    parts = prediction(AWKWARD_NAMES, len(AWKWARD_NAMES))
    page = open_page(parts | {"calls": replace(parts["calls"], samples=AWKWARD_NAMES)})
    assert column(page, 1) == list(AWKWARD_NAMES)
    for name in ("confusion", "map", "drivers", "rules"):
        file_name, texts = saved_svg(page, name)
        assert file_name == f"{name}.svg"
        assert set(AWKWARD_NAMES) <= {text.removesuffix(", training") for text in texts}


def test_the_largest_page_is_under_15_mb(tmp_path):
    parts = prediction(tuple(f"class {index}" for index in range(25)), 20_000, n_rules=500)
    names = tuple(f"TCGA-A1-{index:05}-01A-11R-A144-07" for index in range(20_000))
    parts["calls"] = replace(parts["calls"], samples=names)
    write_classification_report(tmp_path / "report.html", classification_run(), Evidence(**parts))
    assert (tmp_path / "report.html").stat().st_size < 15_000_000


def test_a_panels_page_has_its_formula_and_the_scores_of_a_diagnostic_test(visit):
    table, labels = cohort(0, (20, 20))
    table[:] = np.random.default_rng(0).poisson(2 ** (table - 3))
    table = table.rename(lambda gene: f"<b>{gene}")
    result = ordomics.train(table, labels, panel=5, folds=2, prevalence=0.02)
    page = visit(result.folder / "report.html")
    formula = pd.read_csv(result.folder / "coefficients.tsv", sep="\t")
    first = page.locator("#formula tbody tr").first.locator("td").all_inner_texts()
    assert first[0] == formula["gene"][0]
    assert float(first[-2]) == pytest.approx(formula["weight_class1"][0], abs=1e-3)
    assert first[-1] == f"{result.metrics['folds_chosen'][first[0]]} of 2"
    shown = page.locator("#diagnosis tbody tr").first.locator("td").all_inner_texts()
    scores = result.metrics["per_class"]["class0"]
    expected = [scores[key] for key in ("sensitivity_at_specificity", "ppv", "npv")]
    assert list(map(float, shown[1::2])) == pytest.approx(expected, abs=1e-3)

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

import ordomics
from ordomics.report.survival import kaplan_meier
from ordomics.scores.cox import Cox
from ordomics.scores.survival import fit_survival
from tests.notes import notes_of
from tests.studies import followed_cohort, study_of


def followed(seed, n=60, n_columns=3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, n_columns))
    times, ends = random.exponential(8 * np.exp(-0.7 * X[:, 0])), random.exponential(15, n)
    return X, np.ceil(np.minimum(times, ends)), (times < ends).astype(float)


@pytest.mark.parametrize("seed", range(6))
def test_the_model_and_the_curves_are_those_of_statsmodels(seed):
    X, times, events = followed(seed, n_columns=1 + seed % 3)
    theirs = PHReg(times, X, events, ties="efron").fit()
    assert np.array(Cox(times, events).fit(X)) == pytest.approx(
        np.array([theirs.params, theirs.bse]), rel=1e-5
    )
    strata = np.arange(60) % 7
    theirs = PHReg(times, X, events, strata=strata, ties="efron").fit()
    ours = np.array(Cox(times, events, strata).fit(X))
    assert ours == pytest.approx(np.array([theirs.params, theirs.bse]), rel=1e-5)
    curve = SurvfuncRight(times, events)
    assert np.array(kaplan_meier(times, events)) == pytest.approx(
        np.array([curve.surv_times, curve.surv_prob])
    )


def ratios_of(levels, block_by=None, **columns):
    study = study_of(columns, block_by=block_by)
    survival, notes = fit_survival(range(levels.shape[1]), levels, study, study.outcome)
    return survival and np.array(survival.ratios), notes_of(notes)


def test_hazard_ratios_are_those_of_coxph():
    X, times, events = followed(0)
    centre = np.where(np.arange(60) < 3, "", np.array([*"abc"] * 20))
    centre[np.flatnonzero(events == 0)[-2:]] = "d"  # A class without events has no estimate.
    columns = {"time": times, "event": events, "age": X[:, 1] + X[:, 0], "centre": centre}
    ratios, _ = ratios_of(X[:, :1], ["age", "centre"], **columns)
    # These are from coxph(Surv(time, event) ~ x + age + centre), with R's survival 3.5.
    assert ratios[0, 1:5] == pytest.approx([5.048161, 2.313145, 11.01701, 4.781193e-05], rel=1e-4)


def test_many_small_batches_are_strata():
    _, times, events = followed(3)
    levels = np.random.default_rng(0).normal(size=(60, 200))
    ratios, notes = ratios_of(levels, time=times, event=events, slide=np.arange(60) // 3)
    assert list(notes) == ["stratified"]
    assert (ratios[:, 4] <= 0.05).mean() < 0.08


def test_genes_that_were_chosen_by_the_event_get_no_model():
    X, times, events = followed(0)
    study = study_of({"time": times, "event": events})
    assert fit_survival([1], X[:, :1], study, study.outcome, "event")[0] is None


def test_a_subject_counts_once():
    X, times, events = followed(1)
    once, _ = ratios_of(X, time=times, event=events)
    twice = np.vstack([X + 0.5, X - 0.5])
    columns = {"time": [*times] * 2, "event": [*events] * 2, "patient": [*range(60)] * 2}
    assert ratios_of(twice, **columns)[0] == pytest.approx(once)


def test_gaps_are_left_out_and_what_has_no_estimate_is_named():
    X, times, events = followed(2)
    X[:9, 0], X[:, 1], X[:, 2] = np.nan, 0, -times + 0.5 * events
    ratios, notes = ratios_of(X, time=times, event=events)
    assert ratios == pytest.approx(ratios_of(X[9:, :1], time=times[9:], event=events[9:])[0])
    assert "'B1', 'B2'" in notes["no_hazard_ratio"]
    few = np.arange(60) < 4
    assert ratios_of(X, time=times, event=few)[0] is None


def test_discover_and_score_test_survival_and_not_the_time(tmp_path):
    values, sheet = followed_cohort()
    found = ordomics.discover(values, samples=sheet, out=tmp_path / "found", report=False)
    table = ordomics.load_result(tmp_path / "found").survival()
    assert list(table) == ["bicluster", "hazard_ratio", "low", "high", "p", "q"]
    [hit] = table[table.q <= 0.05].itertuples()
    assert set(found.get(hit.bicluster).genes) == set(values.index[:15])
    assert hit.low < np.e < hit.high
    assert set(found.traits().trait) == {"sex"}
    renamed = sheet.set_axis(["a", "b", "sex"], axis=1)
    scores = ordomics.score(found, values, samples=renamed, survival=("a", "b"))
    pd.testing.assert_frame_equal(scores.survival(), table)
    for result in (found, scores):
        figures = result.figures()
        assert figures["survival"].data[0].x[0] == hit.hazard_ratio
        high, _, at_risk, low, *_ = result.plot_survival(hit.bicluster).data
        assert figures[f"bicluster-{hit.bicluster}-survival"].data[0] == high
        assert (at_risk.text[0], high.y[-1] < low.y[-1]) == ("30", True)
    assert ordomics.score(found, values).survival().empty

"""An analyst's assay: one signal, its curve and its limit, dilutions, replicates and a hook."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import ordomics
from benchmarks.calibration import weighted_4pl
from ordomics import InputError
from ordomics.sensor.concentration.curves import fit_curve, hooked
from ordomics.sensor.concentration.levels import Range
from tests.cli.running import run
from tests.notes import notes_of

LEVELS = np.repeat([0, 31.25, 62.5, 125, 250, 500, 1000, 2000], 2)
FORMS = {
    "line": (lambda c, a, b: a + b * c, [0.05, 0.001]),
    "langmuir": (lambda c, a, b, k: a + b * c / (k + c), [0.05, 3, 800]),
    "4pl": (lambda c, a, b, k, p: a + b * c**p / (k**p + c**p), [0.05, 3, 400, 1.6]),
    "5pl": (
        lambda c, a, b, k, p, g: a + b * (1 - (1 + (c / k) ** p) ** -g),
        [0.05, 3, 150, 2.5, 0.3],
    ),
}


def readings(levels, form="langmuir", seed=0, cv=0.03):
    function, parameters = FORMS[form]
    clean = function(np.asarray(levels, float), *parameters)
    return clean + np.random.default_rng(seed).normal(0, np.hypot(cv / 6, cv * clean))


def plate(unknowns=(), **settings):
    """Standards and then unknowns, all in duplicate."""
    levels = np.append(LEVELS, np.repeat(unknowns, 2))
    names = [f"{'Std' if n < len(LEVELS) else 'U'}{n // 2}" for n in range(len(levels))]
    table = pd.DataFrame({"conc": levels, "od": readings(levels, **settings).round(4)}, names)
    table.iloc[len(LEVELS) :, 0] = np.nan
    return table


def calibrate(table, **options):
    return ordomics.calibrate_sensor(table, target="conc", folds=2, report=False, **options)


def merits(result):
    return result.metrics["targets"]["conc"]


def predict(model, table, **options):
    return ordomics.predict_sensor(model, table, report=False, **options).to_frame()


@pytest.fixture(scope="module")
def assay():
    return calibrate(plate())


@pytest.mark.parametrize("form", FORMS)
def test_the_true_form_is_chosen_and_fitted_as_scipy_fits_it(form):
    y = np.repeat(LEVELS, 2)
    signal, (function, start) = readings(y, form, cv=0.006), FORMS[form]
    curve = fit_curve(signal, y, Range.of(y))
    assert curve.form.name == form
    assert curve.growth == pytest.approx(0.006, rel=0.5)
    expected = function(y, *curve_fit(function, y, signal, start, curve.noise_at(y))[0])
    np.testing.assert_allclose(curve.expected(y), expected, rtol=1e-3)
    np.testing.assert_allclose(curve.solve(curve.expected(y)), y, atol=1e-6)


def test_even_noise_seldom_gets_weights():
    signals = LEVELS + np.random.default_rng(0).normal(0, 20, (40, len(LEVELS)))
    assert sum(fit_curve(each, LEVELS, Range.of(LEVELS)).growth > 0 for each in signals) <= 5


@pytest.mark.parametrize("model", [*FORMS, "log-line"])
def test_the_chosen_model_is_fitted_and_its_equation_gives_the_estimates(model):
    result = calibrate(plate(form=model if model in FORMS else "4pl"), model=model)
    assert merits(result)["model"] == model
    assert ("lod" in merits(result)) == (model != "log-line")
    [conc] = predict(result, pd.DataFrame({"od": [1.0]}))["conc"]
    values = {"conc": conc, "od": 1.0}
    name, expression = merits(result)["equation"].replace("^", "**").split(" = ")
    assert pd.eval(expression, local_dict=values) == pytest.approx(values[name], rel=1e-3)


def test_pls_reads_all_features():
    table = plate(form="line").assign(other=readings(LEVELS, "line", seed=1))
    assert merits(calibrate(table, model="pls"))["model"] == "pls"


def test_a_model_needs_a_level_for_each_parameter():
    with pytest.raises(InputError, match="needs 5 levels"):
        calibrate(plate()[:8], model="5pl")


def test_below_the_limit_is_below_the_printed_lod_and_every_refusal_has_a_reason(assay):
    new = predict(assay, pd.DataFrame({"od": [*np.linspace(0, 0.2, 40), 1, 9, np.nan]}))
    for found in (new[:-1], assay.to_frame()):
        assert ((found["status"] == "below_limit") == (found["conc"] < merits(assay)["lod"])).all()
    assert new["status"].nunique() == 4
    assert new["remark"][new["status"] != "accepted"].all()
    assert "ICH" not in assay.run["methods"]


def test_one_blank_fewer_hardly_moves_the_lod():
    levels = np.repeat([0, 10, 20, 40, 60, 80, 100.0], 3)
    ratios = []
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(0, np.hypot(0.05, 0.02 * levels))
        table = pd.DataFrame({"conc": levels, "od": levels + noise})
        ratios.append(merits(calibrate(table[1:]))["lod"] / (3.3 * 0.05))
    assert 0.5 < np.median(ratios) < 2
    assert "ICH" in calibrate(table).run["methods"]


def test_blanks_that_read_above_the_line_raise_the_limit():
    table = plate(form="line", cv=0.003)
    table.iloc[:2, 1] += 0.01
    result = calibrate(table, model="line")
    assert set(predict(result, table[:2])["status"]) == {"below_limit"}
    assert "ICH" not in result.run["methods"]


@pytest.mark.parametrize(
    ("heading", "cells", "options"),
    [
        ("Dilution factor", [10, 10], {}),
        ("Dilution (1:x)", ["1:10", "10x"], {}),
        ("step", ["1/10", "1 in 10"], {"dilution": "step"}),
    ],
)
def test_estimates_are_those_of_the_undiluted_sample(assay, heading, cells, options):
    table = plate([400])
    plain = predict(assay, table[-2:])[["conc", "conc_low", "conc_high"]].to_numpy()
    table[heading] = [None] * 15 + [1, *cells]
    result = calibrate(table, **options)
    for found in (result.to_frame()[-2:], predict(result, table[-2:])):
        np.testing.assert_allclose(found[["conc", "conc_low", "conc_high"]], 10 * plain)
    np.testing.assert_allclose(predict(result, table[-2:], dilution="none")["conc"], plain[:, 0])


def test_a_dilution_that_could_mean_two_things_is_asked_about():
    table = plate([400])
    for factors, message in ((10, "before or after"), ([1] * 16 + [0.1] * 2, "as 10 or 1:10")):
        with pytest.raises(InputError, match=message):
            calibrate(table.assign(dilution=factors))
    series = calibrate(table.assign(dilution=(2000 / table["conc"]).replace(np.inf, 1).fillna(5)))
    assert series.to_frame()["conc"].iloc[[15, 16]].tolist() == pytest.approx([2000, 2000], 0.15)


def test_replicates_get_their_mean_cv_and_recovery(tmp_path):
    plate([400, 9000]).to_csv(tmp_path / "plate.csv")
    flags = ["--target", "conc", "--model", "4pl", "--folds", 2, "-o", tmp_path / "out"]
    assert run("sensor", "calibrate", tmp_path / "plate.csv", *flags).exit_code == 0
    found = pd.read_csv(tmp_path / "out" / "replicates.tsv", sep="\t", index_col="sample")
    wells = ordomics.load_result(tmp_path / "out").to_frame()["conc"].to_numpy().reshape(-1, 2)
    assert found.index.tolist() == [*(f"Std{n}" for n in range(8)), "U8", "U9"]
    means = wells.mean(axis=1)
    np.testing.assert_allclose(found["mean"].iloc[[1, 6, 8]], means[[1, 6, 8]])
    np.testing.assert_allclose(found["cv"][1:7], 100 * wells[1:7].std(axis=1, ddof=1) / means[1:7])
    np.testing.assert_allclose(found["recovery"][1:7], 100 * means[1:7] / LEVELS[2:14:2])
    assert found.loc["U9", "status"] == "above_range"
    assert found.loc["U9", ["mean", "cv", "recovery"]].isna().all()
    assert 'id="replicates"' in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_hook_is_named_and_nothing_ambiguous_is_accepted():
    table = plate()
    table.iloc[-2:, 1] = readings([500, 500])
    result = calibrate(table)
    assert "1000" in notes_of(result)["hook"]
    found = predict(result, pd.DataFrame({"od": readings([200, 500, 800], cv=0)}))
    assert found["status"].tolist() == ["accepted", "above_range", "above_range"]
    assert found["conc"][0] == pytest.approx(200, rel=0.05)
    assert "hook" in found["remark"][1]


def test_a_plateau_is_seldom_taken_for_a_hook():
    assert sum(hooked(readings(20 * LEVELS, "4pl", seed), LEVELS).any() for seed in range(40)) <= 1


def test_columns_that_were_computed_are_no_features(assay):
    table = plate()
    od = table.groupby(level=0)["od"]
    table = table.assign(
        average=od.transform("mean"),
        spread=od.transform("std"),
        corrected=(table["od"] - 0.0512).round(3),
        result=800 * table["od"] / (3.1 - table["od"]),
        recovery=np.random.default_rng(0).normal(100, 3, 16),
        stock=table["conc"] / 20,
    )
    assert merits(calibrate(table)) == merits(assay)
    singles = table[::2][["conc", "stock", "od"]]
    assert merits(calibrate(singles))["equation"].startswith("od =")


def test_a_dilution_series_is_drawn_on_a_log_axis_with_its_blanks(assay):
    for name in ("curve_conc", "estimates_conc", "residuals_conc"):
        figure = assay.figures()[name]
        axis, x = figure.layout.xaxis, [x for trace in figure.data if trace.text for x in trace.x]
        assert (axis.type, axis.ticktext[0], len(x)) == ("log", "0", 16)
        assert x.count(axis.tickvals[0]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("number", [1, 3])
def test_real_plates_are_read_as_well_as_by_a_weighted_4pl(shared_data, number):
    standards, wells = (
        pd.read_csv(shared_data / "sensor" / "tables" / f"elisa{number}_{part}.csv")
        for part in ("standards", "controls")
    )
    model = ordomics.calibrate_sensor(standards, target="Concentration", report=False)
    found = predict(model, wells.set_index("sample"))
    ours, peer = (
        (each / wells["Concentration"] - 1).abs().median()
        for each in (found["Concentration"], weighted_4pl(standards, wells["Signal"]))
    )
    assert ours < 1.2 * peer
    assert set(found["status"][wells["Concentration"].isna()]) == {"accepted"}


def test_a_sigmoid_with_its_plateau_is_read_closely_at_its_middle():
    levels = np.repeat([0, *(400 * 3.0 ** np.arange(-4, 6))], 2)
    for seed in range(3):
        model = calibrate(pd.DataFrame({"conc": levels, "od": readings(levels, "4pl", seed)}))
        found = predict(model, pd.DataFrame({"od": readings([400, 10**6], "4pl", cv=0)}))
        assert found["status"].tolist() == ["accepted", "above_range"]
        assert 250 < found["conc_low"][0] < 400 < found["conc_high"][0] < 640


def test_one_slipped_well_is_no_hook_and_a_deep_fall_of_single_standards_is():
    signal = readings(LEVELS)
    signal[-1] = 0.06
    assert not hooked(signal, LEVELS).any()
    assert hooked(signal[1::2], LEVELS[1::2]).tolist() == [False] * 7 + [True]


def test_a_second_wavelength_is_a_reading_and_a_thermometer_hides_no_hook():
    table, random = plate(), np.random.default_rng(0)
    table.iloc[-2:, 1] = readings([500, 500])
    table = table.assign(
        other=table["od"] / 2 + random.normal(0, 0.003, 16), warmth=random.normal(22, 2, 16)
    )
    assert {"hook", "leaking_columns"} & notes_of(calibrate(table)).keys() == {"hook"}


def test_controls_keep_their_own_line_and_estimates_at_the_end_their_scatter(assay):
    top = pd.read_csv(assay.folder / "curves.tsv", sep="\t")["value"].iloc[-1]
    signals = [1.001 * top, 1.01 * top, *readings([250, 200], cv=0)]
    table = pd.DataFrame({"conc": [2000, 2000, 250, 250], "od": signals})
    result = ordomics.predict_sensor(assay, table.set_axis(["a", "b", "c", "QC1"]), report=False)
    found = pd.read_csv(result.folder / "replicates.tsv", sep="\t", index_col="sample")
    assert found["recovery"][["c", "QC1"]].tolist() == pytest.approx([100, 80], rel=0.05)
    assert found["cv"]["a, b"] > 1

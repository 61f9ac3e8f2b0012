"""Calibrations of simulated standards, whose true curves and noise are known."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

import ordomics
from benchmarks.calibration import responses
from ordomics import InputError, OptionError
from ordomics.learn.model_file import read_model
from ordomics.sensor.concentration.curves import Form, SignalCurve, fit_curve
from ordomics.sensor.concentration.levels import (
    Range,
    Scatter,
    deal_folds,
    half_widths,
    independent_count,
    level_numbers,
    level_units,
)
from ordomics.sensor.concentration.model import GasCalibration
from ordomics.sensor.concentration.pattern import fit_pattern
from ordomics.sensor.concentration.quantifier import Member, Quantifier, find_plateau
from ordomics.sensor.concentration.regressions import Candidate, fit_family
from tests.cli.running import run
from tests.notes import notes_of, summary_of
from tests.sensor.shooting import CHANGE, GRID, shoot_pair

LEVELS = np.repeat([0, 1, 2, 4, 6, 8, 10.0], 4)
ARRAY = {"half": 6, "n_features": 12, "noise": 0.05}


def simulated(levels=LEVELS, seed=0, **settings):
    return responses(levels, np.random.default_rng(seed), **settings)


def calibrate(table, target="ppm", **options):
    return ordomics.calibrate_sensor(
        table, target=target, **{"folds": 2, "report": False} | options
    )


def predict(model, table, **options):
    return ordomics.predict_sensor(model, table, report=False, **options).to_frame()


def reader(standards):
    """Reads tables by a calibration that is fitted once, without the folds that would test it."""

    def features(table):
        return table.drop(columns="ppm").to_numpy()

    Y = standards[["ppm"]].to_numpy()
    with threadpool_limits(1):
        fitted = GasCalibration.fit("", features(standards), Y, None, [Range.of(Y[:, 0])], 0)

    def read(table):
        found = fitted.read(features(table))
        columns = dict(zip(("ppm", "ppm_low", "ppm_high"), found.bounds[:, 0].T, strict=True))
        return pd.DataFrame(columns | {"status": found.statuses[:, 0]})

    return read


def scores(result, target="ppm"):
    return result.metrics["targets"][target]


@pytest.fixture(scope="module")
def line():
    return calibrate(simulated())


@pytest.fixture(scope="module")
def array():
    return calibrate(simulated(**ARRAY))


@pytest.fixture(scope="module")
def gases():
    tables = [
        simulated(LEVELS[4::2], kind, kind=kind, **ARRAY).assign(label=name)
        for kind, name in enumerate(["ammonia", "<b>chlorine"])
    ]
    blanks = simulated([0] * 5, 9, **ARRAY).assign(label="blank", ppm=np.nan)
    return calibrate(pd.concat([*tables, blanks], ignore_index=True), report=True)


def test_a_line_has_the_least_squares_equation_and_the_limits_of_ich(line):
    table, found = simulated(), scores(line)
    slope, intercept = np.polyfit(table["ppm"], table["f1"], 1)
    sigma = table["f1"][table["ppm"] == 0].std()
    assert found["equation"] == f"f1 = {intercept:.5g} + {slope:.5g} * ppm"
    assert [found["lod"], found["loq"]] == pytest.approx([3.3 * sigma / slope, 10 * sigma / slope])
    assert found["range"] == [0, 10]


def test_the_scores_are_those_of_the_table(line):
    table, found = line.to_frame(), scores(line)
    assert found["r2"] == pytest.approx(r2_score(table["ppm_known"], table["ppm_unclipped"]))
    assert found["mae"] == pytest.approx((table["ppm_known"] - table["ppm_unclipped"]).abs().mean())
    assert (
        found["coverage"] == table["ppm_known"].between(table["ppm_low"], table["ppm_high"]).mean()
    )


def test_standards_at_the_ends_of_the_range_show_their_noise():
    table = simulated([0] * 20 + [2, 5, 8] + [10] * 20)
    result = calibrate(table)
    errors = table["f1"] - table["ppm"]
    assert scores(result)["mae"] == pytest.approx(errors.abs().mean(), rel=0.15)
    new = ordomics.predict_sensor(result, table, report=False).metrics["targets"]["ppm"]
    assert new["mae"] == pytest.approx(errors.abs().mean(), rel=0.15)


def test_a_standard_is_read_without_its_level():
    table = simulated()
    table.loc[table["ppm"] == 4, "f1"] += 1
    found = calibrate(table, folds=3).to_frame()[table["ppm"] == 4]
    assert found["ppm"].tolist() == pytest.approx(table["f1"][table["ppm"] == 4].tolist(), abs=0.08)
    assert (found["ppm_low"] > 4.5).all()


def test_a_slip_is_named():
    table = simulated().add_prefix("s", axis=0)
    table.loc["s13", "f1"] = 9
    assert ": 's13'" in notes_of(calibrate(table))["outlying_standards"]


def test_nothing_is_extrapolated(line):
    found = predict(line, pd.DataFrame({"f1": [-3, 0.01, 5, 12, 1e30, np.nan]}))
    assert found["status"].tolist() == [
        *["below_limit"] * 2,
        "accepted",
        *["above_range"] * 2,
        "unknown",
    ]
    assert found["ppm"][[0, 3, 4]].tolist() == [0, 10, 10]
    assert found[["ppm", "ppm_low", "ppm_high"]].stack().between(0, 10).all()


def test_without_blanks_there_are_no_limits_and_the_lowest_standard_is_the_floor():
    model = calibrate(simulated(LEVELS[8:]))
    assert "lod" not in scores(model)
    assert predict(model, simulated([0.5, 3]))["status"].tolist() == ["below_limit", "accepted"]


def test_blanks_that_were_set_to_zero_do_not_give_a_limit_of_zero():
    table = simulated()
    table.loc[table["ppm"] == 0, "f1"] = 0
    found = scores(calibrate(table))
    assert found["sigma_from"] == "lowest standards"
    assert 0.2 < found["lod"] < 0.45


def test_rounded_readings_on_a_perfect_line_are_no_surer_than_their_last_digit():
    table = pd.DataFrame({"ppm": [np.nan, 1, 2, 3, 4], "A": [0, 0.11, 0.22, 0.33, 0.44]})
    found = scores(calibrate(table.set_axis(["Blank", *"abcd"]), folds=5))
    assert found["lod"] == pytest.approx(3.3 * 0.01 / 12**0.5 / 0.11)


def test_a_falling_saturating_signal_gets_its_curve_and_the_slope_at_the_blank():
    table = simulated(half=2, noise=0.03).assign(f1=lambda table: 50 - table["f1"])
    model = calibrate(table)
    found, sigma = scores(model), table["f1"][table["ppm"] == 0].std()
    assert found["model"] == "langmuir"
    assert found["lod"] == pytest.approx(3.3 * sigma / (12 / 2), rel=0.03)
    assert predict(model, pd.DataFrame({"f1": [44, 37]}))["ppm"].tolist() == pytest.approx(
        [2, 10], 0.02
    )


def test_a_signal_on_its_plateau_is_above_the_range():
    levels = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
    model = calibrate(simulated(levels, half=0.5))
    assert scores(model)["saturates_at"] < 50
    assert f"{scores(model)['saturates_at']:.3g}" in summary_of(model)
    assert (
        predict(model, simulated([5000] * 40, 1, half=0.5))["status"] == "above_range"
    ).mean() > 0.9


@pytest.mark.parametrize("n_features", [1, 3])
def test_a_signal_that_the_detector_cuts_off_is_above_the_range(n_features):
    levels = np.repeat([0, 1, 2, 4, 6, 8, 10, 12.0], 3)
    read = reader(simulated(levels.clip(max=7), n_features=n_features).assign(ppm=levels))
    found = read(simulated([4] + [7] * 30, 1, n_features=n_features))
    assert found["status"][0] == "accepted"
    assert (found["status"][1:] == "above_range").mean() > 0.9


def test_an_average_with_a_saturating_curve_ends_the_range_only_by_its_plateau():
    span = Range.of(LEVELS)
    line, bent = (
        Member(Candidate("curve"), SignalCurve(np.ones(1), 0, 10, Form(half), 2, 0, span), 0.5)
        for half in (None, 1)
    )
    widths = Scatter(np.zeros(1), np.ones(1))
    assert Quantifier(span, [bent], widths).ceiling() == pytest.approx(3)
    average = Quantifier(span, [bent, line], widths)
    assert average.ceiling() == np.inf  # As in a mixture, where none is sought.
    assert find_plateau(average, LEVELS[:, None] * 0.9, LEVELS, LEVELS) == pytest.approx(0.3)


@pytest.mark.filterwarnings("error")
def test_a_fold_that_lacks_the_top_levels_finds_no_plateau_in_a_line():
    y = LEVELS[LEVELS < 8]
    X = simulated(y)[["f1"]].to_numpy()
    fitted = GasCalibration.fit("", X, y[:, None], None, [Range.of(LEVELS)], 0)
    assert fitted.quantifiers[0].plateau is None


def test_an_electrode_gets_its_slope_a_decade_from_single_standards():
    table = simulated(np.arange(-6, 0)).assign(ppm=10.0 ** np.arange(-6, 0))
    model = calibrate(table.assign(f1=table["f1"] * -59))
    slope, intercept = np.polyfit(np.arange(-6, 0), table["f1"] * -59, 1)
    assert scores(model)["equation"] == f"f1 = {intercept:.5g} - {-slope:.5g} * log10(ppm)"
    assert scores(model)["r2_log"] > 0.99
    found = predict(model, pd.DataFrame({"f1": intercept + slope * np.array([-8, -3.5, 1])}))
    assert found["status"].tolist() == ["below_limit", "accepted", "above_range"]
    assert found["ppm"][1] == pytest.approx(10**-3.5)


def test_five_single_standards_may_bend():
    model = calibrate(simulated([0, 2.5, 5, 7.5, 10], half=4, noise=0.02), folds=5)
    assert scores(model)["model"] == "langmuir"
    assert predict(model, simulated([14], half=4, noise=0))["status"][0] == "above_range"


def test_a_power_law_over_five_decades_is_fitted_without_any_one_level():
    levels = np.tile([0, 0.1, 1, 10, 100, 1000], 3)
    table = simulated(np.sqrt(levels), noise=0.01, growth=0.03).assign(ppm=levels)
    span = Range.of(levels)
    for held in (0.1, 1, 10, 100):
        weighted = fit_curve(table["f1"].to_numpy()[levels != held], levels[levels != held], span)
        assert weighted.solve(np.sqrt(held)) == pytest.approx(held, rel=0.2)
    model = calibrate(table, folds=5)
    assert scores(model)["r2"] > 0.99
    assert model.figures()["curve_ppm"].layout.xaxis.type == "log"


def test_intervals_allow_for_a_shape_that_three_levels_cannot_test():
    def table(levels):
        return simulated(10 * np.tanh(levels / 5), noise=0.05).assign(ppm=levels)

    model, new = calibrate(table(np.repeat([0, 5, 10.0], 3))), table(np.linspace(0.5, 10, 100))
    found = predict(model, new)
    assert new["ppm"].between(found["ppm_low"], found["ppm_high"]).mean() > 0.85
    assert "3 levels" in notes_of(model)["few_levels"]


def test_a_few_faulty_standards_let_no_other_gas_in():
    table = simulated(np.repeat(LEVELS, 2), **ARRAY)
    truth, features = table.pop("ppm").to_numpy()[:, None] / 10, table.to_numpy()
    features[[13, 29, 37, 45]] += np.random.default_rng(0).normal(size=(4, 12)) * 20
    pattern = fit_pattern(features, truth, truth, deal_folds(np.arange(56), 5, 0))
    own, other = (simulated([6] * 20, 1, kind=n, **ARRAY).to_numpy()[:, :-1] for n in (0, 3))
    assert pattern.novelty(own, np.full((20, 1), 0.6)).max() < 1
    assert pattern.novelty(other, np.full((20, 1), 0.6)).min() > 1


def test_odd_weak_standards_do_not_make_the_limit_widest_at_the_bottom():
    table = simulated(np.repeat(LEVELS[4:], 3), **ARRAY)
    truth, features = table.pop("ppm").to_numpy()[:, None] / 10, table.to_numpy()
    features[:12] += np.random.default_rng(0).normal(size=12)
    limit = fit_pattern(features, truth, truth, deal_folds(level_numbers(truth), 6, 0)).limit
    assert limit.sizes[0] <= limit.sizes[1:].max()


def test_a_dilution_series_is_right_at_its_low_end():
    settings = {"noise": 0.001, "growth": 0.04}
    read = reader(simulated(np.repeat(10.0 ** np.arange(-1, 4.1), 3), **settings))
    new = simulated([0.3, 3, 3000] * 20, 1, **settings)
    found = read(new)
    assert (found["ppm"] / new["ppm"]).between(0.85, 1.15).all()
    assert (found["ppm_high"] / found["ppm_low"]).max() < 1.6


def test_intervals_cover_at_both_ends_where_noise_grows():
    random, settings = np.random.default_rng(1), {"noise": 0.05, "growth": 0.08}
    read = reader(simulated(random.uniform(0, 10, 250), **settings))
    new = simulated(random.uniform(0.3, 9.7, 2000), 2, **settings)
    found = read(new)
    covers, widths = (
        new["ppm"].between(found["ppm_low"], found["ppm_high"]),
        found["ppm_high"] - found["ppm_low"],
    )
    is_low, is_high = new["ppm"] < 2, new["ppm"] > 7
    assert 0.9 < covers[is_low].mean() < 0.995
    assert 0.9 < covers[is_high].mean() < 0.995
    assert widths[is_high].mean() > 3 * widths[is_low].mean()


def test_intervals_cover_a_new_batch_when_its_errors_go_together():
    random, covered = np.random.default_rng(0), []
    units, positions = np.repeat(np.arange(5), 30), np.tile(np.linspace(0, 1, 30), 5)
    for _ in range(60):
        errors = random.normal(0, 0.05, 5)[units] + random.normal(0, 0.01, 150)
        width = half_widths(positions, errors, units, Range(0, 1, 0.1, False)).at(0.5)
        covered.append(np.mean(np.abs(random.normal(0, 0.051, 500)) < width))
    assert 0.93 < np.mean(covered) < 0.99
    assert independent_count(np.array([1.0, -1, 1, -1, 1])[units], units) == pytest.approx(5)


def test_groups_put_the_differences_of_batches_into_the_intervals():
    table = simulated(np.tile(LEVELS[::4], 4), noise=0.02).assign(
        meta_day=np.repeat(list("abcd"), 7)
    )
    table["f1"] += np.repeat([-0.5, 0.2, 0.5, -0.2], 7)
    model = calibrate(table, groups="day", folds=4)
    held_out = model.to_frame().query("ppm_known == 4")
    assert (held_out["ppm"] - 4).tolist() == pytest.approx(
        np.array([-0.5, 0.2, 0.5, -0.2]) * 4 / 3, abs=0.1
    )
    assert predict(model, pd.DataFrame({"f1": [5.0]}))["ppm_high"][0] > 6


def test_an_array_tells_too_much_from_something_else(array):
    def statuses(table):
        return set(predict(array, table)["status"])

    assert statuses(simulated(np.linspace(0.7, 9, 60), 1, **ARRAY)) == {"accepted"}
    assert statuses(simulated([20, 100, 1000], 1, **ARRAY)) == {"above_range"}
    assert statuses(simulated([1, 5, 50], 1, kind=3, **ARRAY)) == {"unknown"}
    assert statuses(simulated([5] * 3, 1, **ARRAY) + simulated([1] * 3, 2, kind=3, **ARRAY)) == {
        "unknown"
    }
    assert statuses(simulated([0] * 5, 1, **ARRAY)) == {"below_limit"}


def test_a_small_gap_is_filled_and_a_large_one_refused(array):
    table = simulated([3, 3], 1, **ARRAY)
    table.iloc[0, 0] = table.iloc[1, 1:12] = np.nan
    found = predict(array, table)
    assert found["status"].tolist() == ["accepted", "unknown"]
    assert found["ppm"][0] == pytest.approx(3, abs=0.15)
    with pytest.raises(InputError, match="lacks 11 of the calibration's 12 features"):
        predict(array, table[["f1"]])


def test_each_gas_has_its_calibration_and_is_recognised(gases):
    assert {name: own["n"] for name, own in scores(gases)["gases"].items()} == {
        "<b>chlorine": 17,
        "ammonia": 17,
    }
    new = pd.concat([simulated([5], 7, kind=kind, **ARRAY) for kind in range(3)], ignore_index=True)
    found = predict(gases, new)
    assert found["status"].tolist() == ["accepted", "accepted", "unknown"]
    assert found["gas"][:2].tolist() == ["ammonia", "<b>chlorine"]
    assert found["ppm"][:2].tolist() == pytest.approx([5, 5], abs=0.2)
    labelled = predict(
        gases, new.iloc[[0, 1, 0]].reset_index(drop=True), labels=["Ammonia", "Ammonia", "ozone"]
    )
    assert labelled["status"].tolist() == ["accepted", "unknown", "unknown"]
    clean_air = predict(gases, simulated([0] * 200, 3, **ARRAY))
    assert (clean_air["status"] == "below_limit").mean() > 0.97


def test_gases_that_look_alike_need_their_labels():
    weak = simulated(LEVELS[4::2], 1).assign(label="weak", f1=lambda table: table["f1"] / 2)
    model = calibrate(
        pd.concat([simulated(LEVELS[4::2]).assign(label="strong"), weak], ignore_index=True)
    )
    found = predict(model, pd.DataFrame({"f1": [3.0] * 3, "label": ["weak", "strong", ""]}))
    assert found["status"].tolist() == ["accepted", "accepted", "unknown"]
    assert found["ppm"][:2].tolist() == pytest.approx([6, 3], abs=0.25)


def test_a_mixture_has_a_status_for_each_part():
    def mixtures(a, b):
        table = simulated(a, n_features=5) + simulated(b, 1, n_features=5, kind=1)
        return table.drop(columns="ppm").assign(a=a, b=b)

    model = calibrate(
        mixtures(*np.indices((4, 4)).reshape(2, -1).repeat(2, axis=1) * 3.0), ["a", "b"]
    )
    found = predict(model, mixtures([4, 0, 0, 25], [7, 5, 0, 4]))
    assert found["status"].tolist() == ["accepted", "accepted", "below_limit", "above_range"]
    assert found["a_status"].tolist() == ["accepted", "below_limit", "below_limit", "above_range"]
    assert found["b"][:2].tolist() == pytest.approx([7, 5], abs=0.4)


def test_noise_is_useless_whatever_the_bookkeeping_gives_away():
    table = simulated(np.zeros(28), n_features=6).assign(
        ppm=LEVELS,
        so2_ppm=2 * LEVELS,
        meta_volume=LEVELS,
        stock=np.sqrt(LEVELS),
        replicate=np.tile(np.arange(4), 7),
        position=np.arange(28),
    )
    model = calibrate(table)
    assert scores(model)["useless"]
    assert scores(model)["r2"] < 0.05
    assert scores(model).get("lod") is None
    stored = read_model(model.model_path)
    assert [stored.features[n] for n in stored.used] == [f"f{n}" for n in range(1, 7)]
    assert "useless" in summary_of(model)
    assert set(model.to_frame()["status"]) == set(predict(model, table)["status"]) == {"unknown"}


def test_whole_counts_that_rise_down_the_table_are_a_signal():
    table = pd.DataFrame({"ppm": np.arange(8), "counts": [3, 101, 198, 304, 399, 502, 597, 703]})
    assert scores(calibrate(table))["r2"] > 0.999


def test_levels_are_held_out_whole_but_for_the_ends():
    for train, held in deal_folds(level_units(LEVELS[:, None]), 5, 0):
        assert set(LEVELS[train]) & set(LEVELS[held]) <= {0, 10}
        assert {0, 10} <= set(LEVELS[train])


def test_the_quick_fits_agree_with_the_libraries():
    table = simulated(half=3, n_features=5)
    X, y, span = table.to_numpy()[:, :-1], LEVELS, Range.of(LEVELS)
    fits = dict(fit_family("pls", X, y, span, 3, "auto", 0))
    for n in (1, 2, 3):
        expected = PLSRegression(n).fit(X, y).predict(X)
        assert fits[Candidate("pls", "standardised", (n,))].predict(X) == pytest.approx(expected)
    for (_, view, (digits, gamma)), fit in fit_family("kernel", X, y, span, 3, "auto", 0):
        if view != "logs":
            cells, basis = fit.cells(X), Nystroem(gamma=gamma, n_components=len(y))
            terms = np.hstack([cells, basis.fit_transform(cells)])
            expected = Ridge(10**-digits).fit(terms, y).predict(terms)
            assert fit.predict(X) == pytest.approx(expected, abs=1e-5)


def test_the_commands_read_a_spreadsheets_table_with_its_unknowns(tmp_path):
    rows = [
        "Conc;A540",
        "blank;0,01",
        "1 mM;0,21",
        "2 mM;0,40",
        "3 mM;0,62",
        "4,5 mM;0,91",
        ";0,51",
    ]
    (table := tmp_path / "standards.csv").write_text("\n".join(rows))
    done = run("sensor", "calibrate", table, "--target", "conc", "-o", tmp_path / "model")
    assert done.exit_code == 0, done.output
    assert "The other samples: 1 accepted." in done.stdout
    assert (
        run("sensor", "predict", tmp_path / "model", table, "-o", tmp_path / "new").exit_code == 0
    )
    for name, kind in (("model", ordomics.Calibration), ("new", ordomics.Concentrations)):
        result = ordomics.load_result(tmp_path / name)
        assert type(result) is kind
        assert result.to_frame()["conc"].iloc[-1] == pytest.approx(2.5, abs=0.02)
        assert {"estimates_conc", "residuals_conc", "samples_conc"} <= set(result.figures())
    with pytest.raises(InputError, match="Use it with sensor predict"):
        ordomics.predict(tmp_path / "model", table)


def test_photos_are_calibrated_and_read(tmp_path):
    levels, rows = [0, 0.25, 0.5, 0.75, 1, 0.6], ["sample,before,after,ppm"]
    for n, level in enumerate(levels):
        shoot_pair(tmp_path, f"s{n}", change=level * CHANGE)
        rows.append(f"s{n},s{n}_before.png,s{n}_after.png,{level}")
    (tmp_path / "sheet.csv").write_text("\n".join(rows[:-1]))
    model = calibrate(
        ordomics.read_sensor(tmp_path / "sheet.csv", grid=GRID, report=False), folds=3
    )
    found = predict(model, None, before=tmp_path / "s5_before.png", after=tmp_path / "s5_after.png")
    assert found["status"][0] == "accepted"
    assert found["ppm"][0] == pytest.approx(0.6, abs=0.03)


def test_the_report_keeps_a_label_as_text(gases):
    assert "<b>chlorine" not in (gases.folder / "report.html").read_text("utf-8")
    assert {"curve_ppm_ammonia", "residuals_ppm_<b>chlorine"} <= set(gases.figures())


def test_the_model_file_holds_plain_arrays_and_damage_is_named(array, tmp_path):
    with zipfile.ZipFile(array.model_path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = json.loads(members.pop("model.json"))
    assert {np.load(io.BytesIO(each)).dtype.kind for each in members.values()} == {"f", "i"}
    content["gases"][0]["quantifiers"][0]["range"]["high"] = -1
    with zipfile.ZipFile(tmp_path / "model.ordomics", "w") as archive:
        for name, member in (members | {"model.json": json.dumps(content)}).items():
            archive.writestr(name, member)
    with pytest.raises(InputError, match="range/high is missing or wrong"):
        predict(tmp_path, simulated(**ARRAY))


@pytest.mark.parametrize(
    ("change", "options", "error", "message"),
    [
        ({}, {"target": "ppb"}, InputError, "'ppb', which is no column"),
        ({"ppm": 3}, {}, InputError, "the same 'ppm'"),
        ({"ppm": [0, 5] * 14}, {}, InputError, "only two levels"),
        ({"ppm": [1, 2] + [np.nan] * 26}, {}, InputError, "only 2 samples"),
        ({"ppm": ["1 ppm", "2 ppb"] * 14}, {}, InputError, "Convert it to one unit"),
        ({"day": "monday"}, {"groups": "day"}, InputError, "cannot be split"),
        ({}, {"folds": 1}, OptionError, "at least 2"),
        ({}, {"target": ["ppm", "meta_ppm"]}, OptionError, "twice"),
        ({"status": LEVELS}, {"target": "status"}, OptionError, "two columns headed 'status'"),
    ],
)
def test_what_cannot_be_calibrated_is_named(change, options, error, message):
    with pytest.raises(error, match=message):
        calibrate(simulated().assign(**change), **options)

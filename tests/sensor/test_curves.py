import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import ordomics
from ordomics.sensor.recognition.curves import Timing
from tests.cli.running import run
from tests.sensor.shooting import CHANGE, shoot
from tests.sensor.test_recognition import QUIET, trained

TIMES = np.arange(0, 61.0, 2)


def curves(seed, times=TIMES, each=5):
    """Simulated: two gases end at one level, and differ only in how fast they get there."""
    random, runs = np.random.default_rng(seed), []
    for number, (label, lag) in enumerate([("fast", 5), ("slow", 12)] * each):
        rise = (1 - np.exp(-times / lag)) * random.uniform(0.9, 1.1)
        cells = np.outer(rise, [10, -4]) + random.normal(0, 0.05, (len(times), 2))
        run = {"sample": f"r{seed}_{number}", "label": label, "time": times}
        runs.append(pd.DataFrame(run | {"co": cells[:, 0], "h2": cells[:, 1]}))
    return pd.concat(runs, ignore_index=True)


@pytest.fixture(scope="module")
def model():
    return trained(curves(0, each=8), time="time", folds=2)


def called(model, table, **options):
    return ordomics.predict_sensor(model, table, **options, **QUIET).to_frame().set_index("sample")


def test_a_curve_is_one_sample(model):
    assert (model.metrics["n_samples"], model.metrics["accuracy"]) == (16, 1)
    assert (model.model.genes[0], model.model.genes[-1]) == ("co@0", "h2@60")


def test_features_are_the_weighted_means_of_the_curve():
    knots = np.array([0, 1, 3, 7.0])
    times = np.sort(np.r_[0, 7, np.random.default_rng(0).uniform(0, 7, 300)])
    found = Timing("time", ("a",), knots, False).local_means(times, np.sin(times)[:, None])

    def mean(knot):
        def weighted(place):
            return (1 - abs(place - knot)) * np.sin(np.interp(place, range(4), knots))

        low, high = max(knot - 1, 0), min(knot + 1, 3)
        return quad(weighted, low, high)[0] / ((high - low) / 2)

    np.testing.assert_allclose(found.ravel(), list(map(mean, range(4))), atol=1e-3)


@pytest.mark.parametrize(
    "times", [np.arange(0, 90.0, 3), np.r_[0, np.geomspace(0.5, 59, 25)], np.arange(0.5, 60)]
)
def test_new_curves_may_be_read_at_other_times(model, times):
    calls = called(model, curves(1, times))
    assert calls["best_label"].equals(calls["label"])
    assert (calls["status"] == "accepted").mean() >= 0.7


@pytest.mark.parametrize("times", [TIMES[:10], TIMES * 1000, TIMES / 60, TIMES[:1]])
def test_a_curve_that_is_cut_short_or_in_other_units_is_unknown(model, times):
    calls = called(model, curves(1, times))
    assert set(calls["status"]) == {"unknown"}
    assert calls["remark"].str.contains("missing").all()


def test_the_table_may_be_laid_out_in_any_way(model, tmp_path):
    table = curves(1, each=2).assign(time=lambda own: own["time"] + 0.5)
    expected = called(model, table)
    table.loc[table["time"] > 1, "label"] = ""
    mixed = table.sample(frac=1, random_state=0)[["time", "h2", "co", "label", "sample"]]
    mixed.rename(columns=str.upper).to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    for data in (tmp_path / "a.csv", table.set_index("sample")):
        pd.testing.assert_frame_equal(called(model, data).loc[expected.index], expected)
    renamed = table.rename(columns={"time": "Seconds"})
    pd.testing.assert_frame_equal(called(model, renamed, time="seconds"), expected)


def test_times_by_the_clock_count_from_each_first_reading():
    def by_clock(table):
        seconds = table["time"] + 1000 * table.groupby("sample").ngroup()
        return table.assign(time=pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds, "s"))

    plain, timed = (trained(each(curves(0)), time="time") for each in (pd.DataFrame, by_clock))
    pd.testing.assert_frame_equal(called(timed, by_clock(curves(1))), called(plain, curves(1)))


@pytest.mark.parametrize(
    ("change", "time", "message"),
    [
        ({}, None, "time='time'"),
        ({}, "hour", "no column 'hour'"),
        ({"sample": lambda own: own["label"]}, "time", "two rows at time"),
        ({"sample": lambda own: own.index.map("r{}".format)}, "time", "no curves"),
        ({"label": lambda own: own["label"].mask(own.index == 3, "slow")}, "time", "several"),
        ({"time": lambda own: own["time"].mask(own.index == 3)}, "time", "empty"),
    ],
)
def test_faulty_curves_are_refused_with_the_cause(change, time, message):
    with pytest.raises(ordomics.InputError, match=message):
        trained(curves(0).assign(**change), time=time)


def test_from_timed_photos_to_calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shoot(tmp_path / "start.png")
    lines = []
    for number, (label, early) in enumerate([("fast", 0.9), ("slow", 0.2)] * 3):
        for time, share in ((1, early), (5, 1)):
            name = f"{number}_{time}.png"
            shoot(tmp_path / name, CHANGE * share * (1 + number / 50))
            lines.append(f"run{number},start.png,{name},{label},{time}")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("\n".join(["sample,before,after,label,time", *lines]))
    (tmp_path / "dyes.csv").write_text("spot,dye\n2,Nile red\n")
    ordomics.read_sensor(sheet, grid="4x4", layout="dyes.csv", out="read", **QUIET)
    done = run("sensor", "train", "read", "--time", "time", "--folds", 0, "-o", "model")
    assert done.exit_code == 0
    assert "Nile red" in (tmp_path / "model" / "loadings.tsv").read_text()
    sheet.write_text("\n".join(["sample,before,after,label,time", *lines[:4]]))
    assert called("model", sheet)["best_label"].to_dict() == {"run0": "fast", "run1": "slow"}

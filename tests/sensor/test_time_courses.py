import numpy as np
import pandas as pd
import pytest

import ordomics
from ordomics import InputError
from ordomics.sensor.photos.sheet import read_sheet
from tests.sensor.shooting import CHANGE, DYES, GRID, shoot, write_sheet

HEADER = "sample,before,after,label,time,day"
DRIFT = np.roll(CHANGE, 3, axis=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A gas and a blank that both drift, and are photographed at different times."""
    folder = tmp_path_factory.mktemp("timed")
    for name, times, change in (("gas", (0, 30, 60), CHANGE), ("air", (0, 60), 0)):
        for time in times:
            shoot(folder / f"{name}{time}.png", DYES + (change + DRIFT) * time / 60)
    return folder


def read(folder, *lines, **options):
    return ordomics.read_sensor(write_sheet(folder, *lines, header=HEADER), grid=GRID, **options)


def changes(result):
    return result.to_frame().filter(regex=r"^s\d").to_numpy().reshape(-1, GRID.size, 3)


def test_a_timed_sheet_gives_a_long_table_in_the_order_of_time(folder):
    (folder / "dyes.csv").write_text("spot,dye\n2,Nile <red>\n")
    lines = ["a,,gas60.png,,60,Monday", "a,gas0.png,gas30.png,gas,30,", "a,,gas0.png,,0,"]
    result = read(folder, *lines, "a,,lost.png,,90,", layout=folder / "dyes.csv")
    table = result.to_frame().reset_index()
    assert table.iloc[:, :4].to_numpy().tolist() == [["a", "gas", t, "Monday"] for t in (0, 30, 60)]
    assert table.columns[:4].tolist() == ["sample", "label", "time", "meta_day"]
    assert changes(result) == pytest.approx(np.multiply.outer([0, 0.5, 1], CHANGE + DRIFT), abs=1.5)
    assert result.failures[0].startswith("sample 'a' at time 90: ")
    assert (result.plot("a", 30).data[0].z != result.plot().data[0].z).any()
    figures = result.figures()
    assert list(figures) == ["map-a-0", "map-a-30", "map-a-60", "time-course-a"]
    assert "2 Nile &#60;red&#62;" in [line.name for line in figures["time-course-a"].data[:2]]
    by_spot = pd.read_csv(result.folder / "changes.tsv", sep="\t").dropna(subset="dye")
    assert by_spot["dR"].tolist() == table["s02_R"].tolist()


def test_the_blank_is_subtracted_as_it_was_at_the_same_time(folder):
    gas = ["a,gas0.png,gas30.png,gas,30,", "a,gas0.png,gas60.png,gas,60,"]
    air = ["b,air0.png,,air,0,", "b,,air60.png,,60,"]
    result = read(folder, *gas, *air, blank="air", report=False)
    assert changes(result) == pytest.approx(np.multiply.outer([0.5, 1, 0, 0], CHANGE), abs=2)
    with pytest.raises(InputError, match=r"'air'.*'a' at time 30"):
        read(folder, *gas, "b,air0.png,air60.png,air,60,", blank="air")


@pytest.mark.parametrize(
    ("heading", "first", "second", "times"),
    [
        ("Time (min)", "0,5", "10", [0.5, 10]),
        ("TIME", "30 s", "120 s", [30, 120]),
        ("time_s", "0:00:30", "01:02:00", [30, 3720]),
    ],
)
def test_times_are_read_as_they_are_typed(tmp_path, heading, first, second, times):
    lines = ["a;0.png;;", f"a;;1.png;{first}", f"a;;2.png;{second}"]
    pairs, _ = read_sheet(write_sheet(tmp_path, *lines, header=f"sample;before;after;{heading}"))
    assert [(pair.before.name, pair.time) for pair in pairs] == [("0.png", each) for each in times]


def test_a_time_beside_samples_that_do_not_repeat_is_an_annotation(tmp_path):
    pairs, _ = read_sheet(write_sheet(tmp_path, "a,0.png,1.png,,noon,", header=HEADER))
    assert (pairs[0].time, pairs[0].meta["meta_time"]) == (None, "noon")


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("a,,2.png,,1.0,", "'a' at time 1.*twice"),
        ("a,,2.png,,,", "time.*empty"),
        ("a,,2.png,,late,", "'late'"),
        ("a,9.png,2.png,,2,", "another 'before'"),
        ("a,,2.png,air,2,", "another 'label'"),
    ],
)
def test_a_bad_time_course_is_refused(tmp_path, line, fault):
    with pytest.raises(InputError, match=f"line 3: .*{fault}"):
        read_sheet(write_sheet(tmp_path, "a,0.png,1.png,gas,1,", line, header=HEADER))


def test_gases_that_differ_only_in_speed_are_learnt_and_called_from_timed_photos(tmp_path):
    def course(name, label, share):
        shoot(tmp_path / f"{name}0.png")
        shoot(tmp_path / f"{name}30.png", DYES + share * CHANGE)
        shoot(tmp_path / f"{name}60.png", DYES + CHANGE)
        return [f"{name},{name}0.png,{name}{time}.png,{label},{time}," for time in (0, 30, 60)]

    speeds = [("fast", share) for share in (0.8, 0.9, 1)] + [("slow", s) for s in (0.1, 0.2, 0.3)]
    lines = [line for n, each in enumerate(speeds) for line in course(f"run{n}_", *each)]
    known = read(tmp_path, *lines, report=False)
    model = ordomics.train_sensor(known, time="time", folds=0, report=False)
    new = write_sheet(tmp_path, *course("x", "", 0.2), *course("y", "", 0.9), header=HEADER)
    calls = ordomics.predict_sensor(model, new, report=False).to_frame()
    assert calls[["sample", "best_label"]].to_numpy().tolist() == [["x", "slow"], ["y", "fast"]]

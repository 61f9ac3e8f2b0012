import cv2
import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.photo_scenes import altered, ammonia_scores
from ordomics import InputError, OptionError
from ordomics.sensor.photos.images import encode, read_image
from ordomics.sensor.photos.recorded import recorded_dyes
from ordomics.sensor.photos.sheet import is_sample_sheet, pair_photos
from tests.cli.running import run
from tests.notes import notes_of, summary_of
from tests.sensor.shooting import CHANGE, DYES, GRID, shoot, shoot_pair, write_sheet


def read(sheet=None, **options):
    return ordomics.read_sensor(sheet, **{"grid": GRID, "report": False} | options)


def read_one(folder, **options):
    return read(before=folder / "a_before.png", after=folder / "a_after.png", **options)


def changes(result, row=0):
    return result.to_frame().filter(regex=r"^s\d").to_numpy()[row].reshape(-1, 3)


def paint(path, centre, radius, colour):
    image = cv2.circle(read_image(path), np.rint(centre).astype(int), radius, colour, -1)
    path.write_bytes(encode(image, ".png"))


def test_the_change_is_measured_though_the_array_and_the_light_move(tmp_path):
    shoot(tmp_path / "a_before.png", degrees=-10)
    moved = {"degrees": 25, "tilt": (0.2, -0.1), "light": 0.75, "shading": (0.3, -0.2)}
    shoot(tmp_path / "a_after.png", DYES + CHANGE, **moved)
    result = read_one(tmp_path)
    assert changes(result) == pytest.approx(CHANGE, abs=3)
    assert result.magnitudes().loc["a_after", "s02"] == pytest.approx(np.hypot(30, 20), abs=2)
    assert changes(read_one(tmp_path, correct_light=False)).mean() < -20


def test_a_black_background_corrects_nothing_and_says_so(tmp_path):
    shoot_pair(tmp_path, "a")
    for path in tmp_path.iterdir():
        path.write_bytes(encode(235.0 - read_image(path), ".png"))
    result = read_one(tmp_path)
    assert changes(result) == pytest.approx(-CHANGE, abs=1.5)
    assert "dark_background" in notes_of(result)


def test_locate_stores_places_and_colours(tmp_path):
    centres = shoot(tmp_path / "a.png", degrees=15)
    done = run("sensor", "locate", tmp_path / "a.png", "--grid", "4x4", "-o", tmp_path / "out")
    assert "16 of 16 spots" in done.stdout
    spots = ordomics.load_result(tmp_path / "out").to_frame()
    assert spots.loc[6, ["spot", "row", "col"]].tolist() == [7, 2, 3]
    assert spots[["x", "y"]].to_numpy() == pytest.approx(centres, abs=0.7)
    assert spots[["R", "G", "B"]].to_numpy() == pytest.approx(DYES, abs=1)


def test_a_refusal_points_to_corners_which_then_work(tmp_path):
    centres = shoot(tmp_path / "a.png", degrees=45)
    command = ["sensor", "locate", tmp_path / "a.png", "--grid", "4x4", "-o", tmp_path / "out"]
    refused = run(*command)
    assert (refused.exit_code, "--corners" in refused.stderr) == (1, True)
    corners = [f"{x:.0f},{y:.0f}" for x, y in centres[GRID.corner_spots]]
    assert run(*command, "--corners", *corners).exit_code == 0


def test_bad_spots_are_flagged_and_give_no_false_change(tmp_path):
    shoot(tmp_path / "a_before.png")
    centres = shoot(tmp_path / "a_after.png")
    paint(tmp_path / "a_after.png", centres[5], 2, (255, 255, 255))
    paint(tmp_path / "a_after.png", centres[6], 7, (255, 255, 255))
    paint(tmp_path / "a_after.png", centres[9], 1, (0, 0, 0))
    result = read_one(tmp_path)
    flags = result.spots().query("moment == 'after' and flags != ''")
    assert dict(zip(flags.spot, flags["flags"], strict=True)) == {6: "glare", 7: "washed_out"}
    assert np.isnan(changes(result)[6]).all()
    assert np.nanmax(np.abs(changes(result))) < 2.5


@pytest.mark.parametrize(
    ("degrees", "way"), [(90, "a quarter clockwise"), (-90, "anticlockwise"), (180, "half round")]
)
def test_a_turned_array_is_refused_until_its_corners_are_given(tmp_path, degrees, way):
    shoot(tmp_path / "a_before.png")
    centres = shoot(tmp_path / "a_after.png", DYES + CHANGE, degrees=degrees)
    with pytest.raises(InputError, match=way):
        read_one(tmp_path)
    result = read_one(tmp_path, after_corners=centres[GRID.corner_spots])
    assert changes(result) == pytest.approx(CHANGE, abs=1.5)


def test_a_gas_that_changes_every_spot_is_not_taken_for_a_turn(tmp_path):
    change = np.random.default_rng(2).uniform(-40, 40, DYES.shape)
    shoot_pair(tmp_path, "a", change)
    assert changes(read_one(tmp_path)) == pytest.approx(change, abs=1.5)


def test_bad_pairs_are_named_and_lose_no_other(tmp_path):
    sheet = write_sheet(
        tmp_path,
        shoot_pair(tmp_path, "turned", degrees=(180, 180)),
        shoot_pair(tmp_path, "a"),
        "lost,a_before.png,nowhere.png,gas",
        "half,a_before.png,,gas",
        "twice,a_before.png,a_before.png,gas",
        shoot_pair(tmp_path, "b"),
    )
    done = run("sensor", "read", sheet, "--grid", "4x4", "-o", tmp_path / "out", "--quiet")
    assert done.exit_code == 1
    named = [line.split("'")[1] for line in done.stderr.splitlines()]
    assert named == ["lost", "half", "twice", "turned"]
    assert ordomics.load_result(tmp_path / "out").to_frame().index.tolist() == ["a", "b"]


def test_the_table_has_the_sheets_columns_and_keeps_text_as_text(tmp_path):
    shoot_pair(tmp_path, "a")
    lines = ["007;a_before.png;a_after.png;NA;=1+1;2"]
    sheet = write_sheet(tmp_path, *lines, header="Run 4\n\nSample;Before;AFTER;label;who;meta_day")
    result = read(sheet)
    header = (result.folder / "responses.tsv").read_text().split("\t")
    assert header[:8] == [
        "sample",
        "label",
        "meta_who",
        "meta_day",
        "s01_R",
        "s01_G",
        "s01_B",
        "s02_R",
    ]
    assert result.to_frame().loc["007"].tolist()[:3] == ["NA", "=1+1", "2"]
    assert is_sample_sheet(sheet)
    assert not is_sample_sheet(result.folder / "responses.tsv")


def test_the_blank_is_subtracted_and_the_layout_leaves_spots_out(tmp_path):
    sheet = write_sheet(
        tmp_path,
        shoot_pair(tmp_path, "a", CHANGE + 8),
        shoot_pair(tmp_path, "b", 6, label="air"),
        shoot_pair(tmp_path, "c", 10, label="air"),
    )
    (tmp_path / "layout.csv").write_text("spot,dye,leave out\n2,ZnTPP,\ns16,,yes\n")
    result = read(sheet, blank="air", layout=tmp_path / "layout.csv")
    assert changes(result)[:15] == pytest.approx(CHANGE[:15], abs=2)
    assert np.isnan(changes(result)[15]).all()
    assert "spot 2 (ZnTPP)" in summary_of(result)
    with pytest.raises(InputError, match=r"'nitrogen'.*`blank`.*'gas', 'air'"):
        read(sheet, blank="nitrogen")


def test_dye_names_travel_with_the_responses(tmp_path):
    shoot_pair(tmp_path, "a")
    (tmp_path / "dyes.csv").write_text("spot,dye,remarks\n2,Nile\xa0red,new\n12,ZnTPP,\n", "utf-8")
    result = read_one(tmp_path, layout=tmp_path / "dyes.csv")
    assert recorded_dyes(result.folder / "responses.tsv") == {"s02": "Nile red", "s12": "ZnTPP"}
    assert recorded_dyes(tmp_path / "responses.tsv") == {}


def test_the_map_expands_the_stated_range(tmp_path):
    shoot_pair(tmp_path, "a")
    result = read_one(tmp_path, map_range=(10, 30))
    picture = read_image(result.folder / "maps" / "001_a_after.png")
    assert picture[32, 96].tolist() == pytest.approx([255, 128, 0], abs=15)
    assert picture[96, 32].tolist() == [0, 0, 0]
    assert result.plot().data[0].z.shape == picture.shape
    assert "10-30" in result.run["methods"]


def test_a_folder_of_photos_gives_a_sheet_that_reads_the_same(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    shoot_pair(folder, "prep1")
    shoot_pair(folder, "prep2")
    shoot(folder / "ruler.png")
    result = read(folder, out=tmp_path / "out")
    assert result.to_frame().index.tolist() == ["prep1", "prep2"]
    assert "ruler.png" in notes_of(result)["unpaired_photos"]
    pd.testing.assert_frame_equal(read(result.folder / "samples.tsv").to_frame(), result.to_frame())


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("sample,before\na,b\n", "'after', 'before', 'sample'"),
        ("sample,before,after\na,b,c\na,d,e\n", "line 3.*'a'.*twice"),
        ("sample,before,after\n,b,c\n", "line 2.*is empty"),
        ("sample,before,after,After\na,b,c,d\n", "line 1.*'after'"),
        ("sample,before,after,after_corners\na,b,c,1 2\n", "line 2: after_corners"),
    ],
)
def test_a_bad_sheet_is_refused(tmp_path, text, fault):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(InputError, match=fault):
        read(tmp_path / "sheet.csv")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("spot,dye\n17,a\n", "line 2.*'17'.*4x4"),
        ("spot,dye\n1,a\n1,b\n", "listed twice"),
        ("spot,leave_out\n1,maybe\n", "line 2.*leave_out.*'maybe'"),
        ("spot,skip\n1,yes\n", "not 'skip'"),
    ],
)
def test_a_bad_layout_is_refused(tmp_path, text, fault):
    (tmp_path / "layout.csv").write_text(text)
    with pytest.raises(InputError, match=fault):
        read_one(tmp_path, layout=tmp_path / "layout.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"grid": "36"},
        {"grid": "0x6"},
        {"corners": "1,2 3,4"},
        {"after_corners": "1,2"},
        {"map_range": (9, 3)},
        {"after": "a"},
    ],
)
def test_a_bad_option_is_named_as_a_keyword(options):
    with pytest.raises(OptionError, match=f"`{next(iter(options))}`"):
        read("sheet.csv", **options)


def test_simulated_photos_read_back_as_three_gases(tmp_path):
    assert "Simulated 36 pairs" in run("sensor", "simulate", "-o", tmp_path).stdout
    assert pd.read_table(tmp_path / "train.tsv").label.value_counts().tolist() == [8, 8, 8]
    result = read(tmp_path / "test.tsv", grid="6x6")
    assert (result.failures, result.run["notes"]) == ([], [])
    lit = (result.magnitudes().groupby("label").mean() > 10).sum(axis=1)
    assert lit.to_dict() == {"styrene": 8, "ethylenediamine": 10, "p-xylene": 8}


@pytest.mark.parametrize("way", ["as it is", "turned", "in perspective", "darker"])
def test_the_real_ammonia_pair(shared_data, tmp_path, way):
    folder = shared_data / "sensor" / "images"
    after = altered(read_image(folder / "csa_ammonia_after.jpg"))[way]
    (tmp_path / "after.png").write_bytes(encode(after, ".png"))
    result = read(
        before=folder / "csa_ammonia_before.jpg", after=tmp_path / "after.png", grid="6x6"
    )
    are_lit_largest, r = ammonia_scores(result, folder)
    assert are_lit_largest
    assert r > 0.99


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turn_shows_through_the_strong_response_to_ammonia(shared_data, tmp_path, quarters):
    folder = shared_data / "sensor" / "images"
    after = np.rot90(read_image(folder / "csa_ammonia_after.jpg"), quarters)
    (tmp_path / "after.png").write_bytes(encode(after, ".png"))
    with pytest.raises(InputError, match="turned"):
        read(before=folder / "csa_ammonia_before.jpg", after=tmp_path / "after.png", grid="6x6")


def test_a_name_drafted_from_a_photo_keeps_its_minus_sign(tmp_path):
    for name in ("-20C_before", "20C - before", "before_-5C", "before-5C", "before - 6C"):
        (tmp_path / f"{name}.jpg").touch()
    assert {pair.sample for pair in pair_photos(tmp_path)[0]} == {"-20C", "20C", "-5C", "5C", "6C"}

import numpy as np
import openpyxl
import pandas as pd
import pytest

import ordomics
from ordomics import InputError, OptionError
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import encode
from ordomics.sensor.photos.plate import _light
from ordomics.sensor.photos.plate_map import read_plate_map
from ordomics.sensor.photos.simulate import Shot, photograph
from tests.cli.running import run
from tests.notes import notes_of, summary_of

GRID = Grid(4, 6)
BLANK = np.array([200.0, 205.0, 195.0])
SLOPES = np.array([0.02, 0.06, 0.0])
# Two replicates of six standards fill the top left of the plate. The other wells hold water.
STANDARDS = {f"{row}{col}": 0 for row in "ABCD" for col in (1, 2, 3)}
STANDARDS = dict(zip(STANDARDS, np.repeat([0, 1, 2, 3, 4, 5], 2).tolist(), strict=True))


def shoot_plate(folder, amounts=STANDARDS, move=lambda photo: photo, blank=BLANK, **shot):
    held = np.array([amounts.get(well, 0) for well in GRID.well_names])
    colours = blank * 10 ** (-held[:, None] * SLOPES)
    photo, _ = photograph(colours, GRID, Shot(**shot), np.random.default_rng(0))
    (folder / "plate.png").write_bytes(encode(np.ascontiguousarray(move(photo)), ".png"))
    lines = [f"{well},{amount}" for well, amount in amounts.items()]
    (folder / "map.csv").write_text("\n".join(["well,concentration", *lines]))


def read(folder, **options):
    files = {"plate": folder / "plate.png", "wells": folder / "map.csv"}
    return ordomics.read_sensor(**files | {"grid": GRID, "report": False} | options)


def error_of(result, amounts=STANDARDS):
    expected = np.outer(list(amounts.values()), SLOPES)
    return np.abs(result.to_frame().filter(like="absorbance").to_numpy() - expected).max()


def map_of(folder, text, blank=None):
    (folder / "map.csv").write_text(text, encoding="utf-8")
    return read_plate_map(folder / "map.csv", GRID, blank)


def test_a_calibration_reads_the_photo_of_another_plate(tmp_path):
    shoot_plate(tmp_path)
    model = ordomics.calibrate_sensor(read(tmp_path), target="concentration", folds=2, report=False)
    shoot_plate(tmp_path, {"A1": 0, "A2": 0, "B1": 1.5, "C4": 3.5})
    (tmp_path / "map.csv").write_text("well,label\nA1,blank\nA2,blank\nB1,river\nC4,well")
    files = ["--plate", tmp_path / "plate.png", "--wells", tmp_path / "map.csv"]
    done = run("sensor", "predict", model.folder, *files, "-o", tmp_path / "out")
    assert done.exit_code == 0, done.output
    found = ordomics.load_result(tmp_path / "out").to_frame()
    assert found["concentration"].tolist() == pytest.approx([0, 0, 1.5, 3.5], abs=0.06)
    with pytest.raises(OptionError, match=r"`plate`.*`wells`"):
        ordomics.predict_sensor(model, before=tmp_path / "plate.png", after=tmp_path / "plate.png")


def test_a_plate_gives_each_listed_wells_absorbance(tmp_path):
    shoot_plate(tmp_path, degrees=8)
    files = ["--plate", tmp_path / "plate.png", "--wells", tmp_path / "map.csv"]
    done = run("sensor", "read", *files, "--grid", "4x6", "-o", tmp_path / "out")
    assert "12 wells of the 4x6 plate, against 2 blanks, with A1 at the top left" in done.stdout
    result = ordomics.load_result(tmp_path / "out")
    assert result.to_frame().index.tolist() == list(STANDARDS)
    assert result.to_frame()["meta_concentration"].astype(float).tolist() == [*STANDARDS.values()]
    assert error_of(result) < 0.004
    assert result.run["notes"] == []
    assert result.spots().set_index("well").loc["B3", ["row", "col"]].tolist() == [2, 3]
    assert result.plot().data[0].z[3][2] == pytest.approx(0.3, abs=0.004)
    assert list(result.figures()) == ["absorbance-red", "absorbance-green", "absorbance-blue"]


@pytest.mark.parametrize(
    ("a1", "move"),
    [
        ("bottom-right", lambda photo: photo[::-1, ::-1]),
        ("top-right", lambda photo: photo[:, ::-1]),
        ("top-right", lambda photo: np.rot90(photo, -1)),
        ("bottom-left", np.rot90),
    ],
)
def test_a_turned_or_mirrored_plate_is_refused_until_a1_is_placed(tmp_path, a1, move):
    shoot_plate(tmp_path, move=move)
    with pytest.raises(InputError, match="a1"):
        read(tmp_path)
    result = read(tmp_path, a1=a1)
    assert error_of(result) < 0.004
    assert a1.replace("-", " ") in summary_of(result)


def test_a_mirror_that_the_map_cannot_show_leaves_the_wells_lighter_than_the_blank(tmp_path):
    rows = {well: "ABCD".index(well[0]) for well in GRID.well_names}
    shoot_plate(tmp_path, rows, move=lambda photo: photo[::-1])
    assert "lighter_than_blank" in notes_of(read(tmp_path))


def test_blanks_across_the_plate_correct_uneven_light_and_others_warn_of_it(tmp_path):
    spread = dict.fromkeys(["A1", "A6", "D1", "D6", "A3", "D4", "B6", "C1"], 0)
    spread |= {"B2": 1, "B5": 2, "C3": 3, "C5": 4}
    shoot_plate(tmp_path, spread, shading=(0.3, 0.15), light=0.85)
    assert error_of(read(tmp_path), spread) < 0.006
    assert error_of(read(tmp_path, correct_light=False), spread) > 0.03
    shoot_plate(tmp_path, shading=(0.1, 0.4), light=0.8)
    assert "uneven_light" in notes_of(read(tmp_path))


def test_each_blank_is_compared_with_the_surface_through_the_others():
    random, nodes = np.random.default_rng(1), Grid(8, 12).nodes
    logs = (nodes @ [0.004, -0.006])[:, None] + random.normal(0, 0.001, (96, 3))
    is_blank = np.isin(np.arange(96), [0, 5, 11, 40, 47, 48, 84, 90, 95])
    terms = np.column_stack([np.ones(96), nodes])
    light = _light(logs, nodes, is_blank)
    for well in range(96):
        others = is_blank & (np.arange(96) != well)
        assert light[well] == pytest.approx(
            terms[well] @ np.linalg.lstsq(terms[others], logs[others])[0]
        )
    assert _light(logs, nodes, np.arange(96) < 4) is None
    assert _light(random.normal(0, 0.001, (96, 3)), nodes, is_blank) is None


def test_an_overexposed_blank_is_named(tmp_path):
    shoot_plate(tmp_path, blank=np.array([270.0, 205, 195]))
    assert "'A1', 'A2'" in notes_of(read(tmp_path))["overexposed_blank"]


@pytest.mark.parametrize(
    "text",
    [
        "well,concentration\nA1,0\nA2,0.5\nB2,10\n",
        "Plate 7\n\nWell;Concentration\na01;0\nA 2;0,5\nb02;10\n;\n",
        "Row,Column,concentration\nA,1,0 mM\nA,2,0.5 mM\nB,2,10 mM\n",
        ",1,2,3\nA,0,0.5,\nB,,10,\nC,,,\n",
        "1,2,3\nA,0,0.5,\nB,,10,\n",
        "1\t2\nA\t0\t0.5\nB\t\t10\n",
        "Well,01,02\na,Blank,0.5\nb,-,10\n",
        "My plate\n\n;;;\n;<>;1;2\n;A;0;0,5\n;B;empty;10\nmade by Ann\n",
    ],
)
def test_a_map_reads_the_same_however_it_is_typed(tmp_path, text):
    found = map_of(tmp_path, text)
    assert found.wells.tolist() == [0, 1, 7]
    assert found.meta["meta_concentration"] == [0, 0.5, 10]
    assert found.is_blank.tolist() == [True, False, False]


def test_a_workbook_with_a_block_for_each_column(tmp_path):
    book = openpyxl.Workbook()
    blocks = [["Label", 1, 2], ["A", "blank", "Fe"], ["B", None, "Cu"], []]
    blocks += [["Conc (uM)"], [None, 1, 2], ["A", None, 0.5], ["B", None, 2]]
    for row in blocks:
        book.active.append([None, *row])
    book.save(tmp_path / "map.xlsx")
    found = read_plate_map(tmp_path / "map.xlsx", GRID, None)
    assert found.labels == ["blank", "Fe", "Cu"]
    assert found.meta == {"meta_Conc (uM)": [0, 0.5, 2]}


def test_words_among_the_concentrations_name_unknowns(tmp_path):
    found = map_of(tmp_path, ",1,2,3\nA,0,2,river\n")
    assert found.meta["meta_sample"] == ["", "", "river"]
    assert np.isnan(found.meta["meta_concentration"][2])
    assert "'river'" in notes_of(found)["named_unknowns"]


def test_the_corner_of_a_single_block_of_numbers_may_hold_any_name(tmp_path):
    found = map_of(tmp_path, "ppm;1;2;3\nA;0;2,5;1\u00a0500\n")
    assert found.meta == {"meta_ppm": [0, 2.5, 1500]}
    assert found.is_blank.tolist() == [True, False, False]


def test_the_blank_can_be_named_and_a_mixture_is_blank_only_without_both(tmp_path):
    text = "well,label,conc_a,conc_b,id\nA1,water,0,0,007\nA2,buffer,0,1,008\n"
    assert map_of(tmp_path, text).is_blank.tolist() == [True, False]
    assert map_of(tmp_path, text, "Buffer").is_blank.tolist() == [False, True]
    assert map_of(tmp_path, text).meta["meta_id"] == ["007", "008"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("well,concentration\nA1,0\nE1,1\n", "line 3.*'E1'.*4x6"),
        ("well,concentration\nA1,0\na01,1\n", "line 3.*A1.*twice"),
        ("well,concentration\nA1,1\n", "`blank`"),
        ("well,concentration\nA1,0 mM\nA2,5 uM\n", "one unit"),
        ("well;concentration\nA1;0\nA2;1,000\n", "line 3.*'1,000'.*1.000.*1000"),
        ("name,concentration\nA1,0\n", "lists no well"),
        (",1,2\nA,0,1,5\nB,1,1\n", "line 2.*'5'"),
        (",1,2\nA,0,1\n8,2,3\nC,4,5\n", "line 3"),
        (",1,2\nA,0,1\nA,2,3\n", "line 3.*row A"),
        (",1,2\nA,0,1\n\n,1,2\nA,0,3\n", "'concentration', 'concentration'"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, text, fault):
    with pytest.raises(InputError, match=fault):
        map_of(tmp_path, text)


@pytest.mark.parametrize(
    "options", [{"wells": None}, {"before": "a.png"}, {"layout": "a.csv"}, {"a1": "left"}]
)
def test_options_that_do_not_fit_a_plate_are_refused(tmp_path, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        read(tmp_path, **options)


def test_the_real_purple_plate_follows_its_concentrations(shared_data):
    photo = shared_data / "sensor" / "images" / "plate_purple_sparse.jpg"
    result = ordomics.read_sensor(
        plate=photo, wells=photo.with_suffix(".wells.csv"), grid="8x12", report=False
    )
    table = result.to_frame()
    amounts, green = pd.to_numeric(table["meta_concentration"]), table["absorbance_G"]
    assert np.corrcoef(amounts, green)[0, 1] ** 2 > 0.98
    assert 0.15 < 3.3 * green[amounts == 0].std() / np.polyfit(amounts, green, 1)[0] < 0.27
    assert result.run["notes"] == []

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.photo_scenes import TONES, toned
from ordomics.sensor.photos.colour import SpotColours
from ordomics.sensor.photos.images import encode, read_image
from ordomics.sensor.photos.simulate import PAPER, dye_colours
from ordomics.sensor.photos.tone import correct_tone, tone_shift
from tests.notes import notes_of
from tests.sensor.shooting import CHANGE, DYES, GRID, shoot, shoot_pair, write_sheet

REFERENCES = "spot,dye,reference\n1,grey,yes\n4,,yes\n13,,yes\n16,,yes\n"


def retone(source, path, tone):
    path.write_bytes(encode(toned(read_image(source), tone), ".png"))


def changes(result):
    return result.to_frame().filter(regex=r"^s\d").to_numpy().reshape(-1, GRID.size, 3)


def colours(spots):
    return SpotColours(spots.clip(0, 255), np.tile(PAPER, (len(spots), 1)), [])


def shift_of(before, change):
    before, after = colours(before), colours(before + change)
    return tone_shift(before, after, after.spots - before.spots, is_light_corrected=True)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """One response, shot in dimmer light and with each tone curve."""
    folder = tmp_path_factory.mktemp("tones")
    shoot(folder / "before.png")
    shoot(folder / "after.png", DYES + CHANGE, light=0.9, shading=(0.1, 0))
    for tone in TONES:
        retone(folder / "after.png", folder / f"{tone}.png", tone)
    (folder / "layout.csv").write_text(REFERENCES)
    return write_sheet(folder, *(f"{name},before.png,{name}.png," for name in ["after", *TONES]))


def test_reference_spots_undo_a_change_of_tone_and_keep_the_response(sheet):
    result = ordomics.read_sensor(sheet, grid=GRID, layout=sheet.parent / "layout.csv")
    errors = np.linalg.norm(changes(result) - CHANGE, axis=2).mean(axis=1)
    assert errors.max() < 3
    assert result.run["tone_shifted"] == []
    assert "reference spots: 1 (grey), 4, 13, 16." in result.run["methods"]


def test_without_references_a_change_of_tone_is_named(sheet):
    result = ordomics.read_sensor(sheet, grid=GRID, report=False)
    assert np.linalg.norm(changes(result) - CHANGE, axis=2).mean(axis=1)[1:].min() > 15
    assert result.run["tone_shifted"] == list(TONES)
    assert "tone_shift" in notes_of(result)


def test_a_reference_that_reacts_is_named_and_spoils_nothing(tmp_path):
    shoot_pair(tmp_path, "a")
    retone(tmp_path / "a_after.png", tmp_path / "a_after.png", "gamma 1.3")
    (tmp_path / "layout.csv").write_text(REFERENCES + "2,litmus,yes\n")
    photos = {moment: tmp_path / f"a_{moment}.png" for moment in ("before", "after")}
    result = ordomics.read_sensor(**photos, grid=GRID, layout=tmp_path / "layout.csv")
    assert changes(result)[0] == pytest.approx(CHANGE, abs=2.5)
    assert ": 2 (litmus)." in notes_of(result)["changed_references"]


def test_a_spot_far_darker_than_any_reference_is_unsure():
    before = np.array([[200.0, 200, 200], [195, 195, 195], [40, 40, 40], [190, 200, 205]])
    after = PAPER * (before / PAPER) ** 1.6
    found = correct_tone(
        colours(before), colours(after), after - before, np.arange(4) < 2, is_light_corrected=True
    )
    assert found.unsure == [2]


def test_no_random_response_is_taken_for_a_change_of_tone():
    random = np.random.default_rng(0)
    for _ in range(100):
        before = dye_colours(random.choice([9, 16, 36]), random)
        reacts = random.random((len(before), 1)) < random.uniform(0.1, 1.2)
        change = reacts * random.normal(random.normal(0, 3, 3), 25, before.shape)
        assert shift_of(before, change + random.normal(0, 1, before.shape)) is None


def test_real_responses_are_not_taken_for_a_change_of_tone(shared_data):
    photos = {
        moment: shared_data / "sensor" / "images" / f"csa_ammonia_{moment}.jpg"
        for moment in ("before", "after")
    }
    result = ordomics.read_sensor(**photos, grid="6x6", report=False)
    assert result.run["tone_shifted"] == []
    dyes = result.spots().query("moment == 'before'")[["R", "G", "B"]].to_numpy()
    table = pd.read_csv(shared_data / "sensor" / "tables" / "suslick_tic_idlh.csv")
    responses = table.filter(regex=r"^s\d").to_numpy().reshape(-1, 36, 3)
    assert [shift_of(dyes, each) for each in responses] == [None] * 147


def test_a_model_corrects_new_photos_by_the_references_of_its_own(sheet, tmp_path):
    lines = [
        shoot_pair(tmp_path, f"{label}{n}", change * (0.9 + 0.1 * n), label=label)
        for label, change in (("gas", CHANGE), ("other", -CHANGE))
        for n in range(3)
    ]
    known = ordomics.read_sensor(
        write_sheet(tmp_path, *lines), grid=GRID, references=[1, 4, 13, 16], report=False
    )
    model = ordomics.train_sensor(known, folds=0, report=False)
    photos = {"before": sheet.parent / "before.png", "after": sheet.parent / "gamma 1.3.png"}
    called = ordomics.predict_sensor(model, **photos, report=False)
    read = pd.read_csv(called.folder / "responses.tsv", sep="\t").filter(regex=r"^s\d")
    assert read.to_numpy().reshape(-1, 3) == pytest.approx(CHANGE, abs=2.5)
    assert called.to_frame()["best_label"].tolist() == ["gas"]
    as_shot = ordomics.read_sensor(**photos, grid=GRID, report=False)
    notes = notes_of(ordomics.predict_sensor(model, as_shot, report=False))
    assert "doubtful_tone" in notes
    assert all(word in notes["read_differently"] for word in ("training", "tone"))

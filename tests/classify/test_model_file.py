"""Model files of every kind: their keys stay, and wrong ones get a clear error."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ordomics
from ordomics.learn.model_file import Pipeline, TrainedModel, read_model
from ordomics.results import archive
from ordomics.results.calls import Evidence
from ordomics.sensor.concentration.model import CalibrationModel
from tests.classify.cohorts import cohort

STORED = Path(__file__).parents[1] / "stored"
FILES = sorted(STORED.glob("format*/*/model.ordomics"))
CURRENT = sorted(STORED.glob(f"format{archive.FORMAT}/*/*.ordomics"))
PNN = STORED / "format2" / "train-pnn" / "model.ordomics"
ORDER = STORED / "format2" / "train-order" / "model.ordomics"
OLD_PNN = STORED / "format1" / "train-pnn" / "model.ordomics"


def name_of(path):
    return "-".join(path.parts[-3:-1])


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(path, contents):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in contents.items():
            file.writestr(name, content)
    return path


def read(path):
    if path.name == "evidence.ordomics":
        return archive.open_archive(path).read(Evidence)
    return read_model(path)


def outputs(model):
    X = np.random.default_rng(0).normal(4, 2, (5, len(model.genes)))
    X[0, 0] = np.nan
    if isinstance(model, CalibrationModel):
        return model.gases[0].read(X)
    return model.pipeline.assess(X)


def leaves(node):
    """Each value's container and key. The first item stands for a list."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 1)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from leaves(node[key])


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_a_model_of_any_format_that_is_written_again_predicts_alike(path, tmp_path):
    archive.write_archive(again := tmp_path / "again", before := read(path))
    np.testing.assert_equal(outputs(read(again)), outputs(before))


@pytest.mark.parametrize("path", CURRENT, ids=name_of)
def test_no_key_has_changed(path, tmp_path):
    """A renamed attribute fails here. Give it a Key, or raise the format."""
    archive.write_archive(tmp_path / "again", read(path))
    before, after = archive.open_archive(path), archive.open_archive(tmp_path / "again")
    assert after.content | {"version": ""} == before.content | {"version": ""}
    np.testing.assert_equal(after.arrays, before.arrays)


@pytest.mark.parametrize("path", CURRENT, ids=name_of)
def test_a_wrong_value_under_any_key_is_refused(path):
    sound, stored = read(path), archive.open_archive(path)
    classes = {Pipeline: type(sound.pipeline)} if isinstance(sound, TrainedModel) else {}

    def is_refused(container, key, wrong):
        right, container[key] = container[key], wrong
        try:
            stored.read(type(sound), classes)
        except ordomics.InputError:
            return True
        finally:
            container[key] = right
        return False

    # The first two keys are checked on opening, and the metrics are kept as they are.
    del stored.content["format"], stored.content["version"]
    stored.content.pop("metrics", None)
    unread = {key for own, key in leaves(stored.content) if not is_refused(own, key, [[]])}
    assert unread <= {"kind"}  # Outside a union, there is only one kind.
    for name, array in stored.arrays.items():
        assert is_refused(stored.arrays, name, array[None])
        assert is_refused(stored.arrays, name, array.astype(str))


@pytest.mark.parametrize("name", ["train-pnn", "sensor-train-bp", "sensor-calibrate"])
def test_a_migration_hides_no_wrong_value(name, tmp_path):
    stored = members(STORED / "format2" / name / "model.ordomics")
    content, path = json.loads(stored["model.json"]), tmp_path / "m"
    for unread in ("markers", "usual_support", "strict_votes"):  # They served checks that are gone.
        content.get("pipeline", {}).pop(unread, None)
    for container, key in leaves(content):
        right, container[key] = container[key], [[]]
        with pytest.raises(ordomics.InputError, match="damaged"):
            read(zipped(path, stored | {"model.json": json.dumps(content)}))
        container[key] = right


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (PNN, b'"format": 2', b'"format": 99', "Upgrade"),
        (PNN, b'"format": 2', b'"format": 0', "damaged.*format"),
        (ORDER, b'"rules": {"orders"', b'"other": {"orders"', "damaged.*rules"),
        (PNN, b'"kind": "pnn"', b'"kind": "os.system"', "damaged.*scorer/classifier/kind"),
        (PNN, b'"command": "train"', b'"command": "os:system"', "damaged.*command"),
        (PNN, b'"axes"', b'"other"', "damaged.*scorer/projection/axes"),
        (PNN, b'"threshold": 0.9', b'"threshold": NaN', "damaged.*threshold"),
        (PNN, b'{"format"', b"[" * 100_000, "damaged"),
        (PNN, b"'<f8'", b"'|O' ", "damaged"),
        (OLD_PNN, b"PNNClassifier", b"os", "damaged"),
        (OLD_PNN, b'"axes_"', b'"other_"', "damaged"),
    ],
    ids=range(11),
)
def test_a_changed_model_file_gets_a_clear_error(path, old, new, message, tmp_path):
    changed = {name: content.replace(old, new) for name, content in members(path).items()}
    with pytest.raises(ordomics.InputError, match=message):
        ordomics.predict(zipped(tmp_path / "m", changed), cohort(0, (1, 1), 50)[0])


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("calibration/ensemble/limits", np.array([np.nan, np.nan])),
        ("calibration/ensemble/limits", np.ones(0)),
        ("classifier/class_sizes", np.array([2**40, 5])),
        ("class_centres", np.zeros((1, 50))),
        ("projection/features", np.arange(50) + 1000),
        ("scaling/means", np.array(["a"] * 50)),
    ],
)
def test_an_array_that_does_not_fit_is_refused(name, array, tmp_path):
    np.save(buffer := io.BytesIO(), array)
    stored = members(PNN)
    assert f"pipeline/{name}.npy" in stored
    with pytest.raises(ordomics.InputError, match="damaged"):
        read_model(zipped(tmp_path / "m", stored | {f"pipeline/{name}.npy": buffer.getvalue()}))


def test_a_file_that_is_cut_short_too_large_or_no_model(tmp_path, monkeypatch):
    (tmp_path / "m").write_bytes(PNN.read_bytes()[:-30])
    for path in (tmp_path / "m", PNN.with_name("evidence.ordomics"), PNN.with_name("run.json")):
        with pytest.raises(ordomics.InputError, match="damaged"):
            ordomics.predict(path, cohort(0, (1, 1), 50)[0])
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(ordomics.LimitError, match="unpacks"):
        read_model(PNN)


def test_keys_from_a_later_version_are_ignored(tmp_path):
    stored = members(PNN)
    content = json.loads(stored["model.json"])
    content["later"] = content["summary"]["later"] = {"any": [1]}
    path = zipped(tmp_path / "m", stored | {"model.json": json.dumps(content)})
    assert read_model(path).genes == read_model(PNN).genes

"""Model files of every kind: their keys stay, and wrong ones get a clear error."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ordomics
from ordomics.learn.model_file import read_model, write_model
from ordomics.results import archive
from tests.classify.cohorts import cohort

STORED = Path(__file__).parents[1] / "stored"
MODELS = sorted(
    set(STORED.glob("format*/*/model.ordomics")) - set(STORED.glob("*/sensor-calibrate/*"))
)
PNN = STORED / "format2" / "train-pnn" / "model.ordomics"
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


def content_of(path):
    return json.loads(members(path)["model.json"]) | {"version": None}


def leaves(node):
    """Each value's container and key. The first item stands for a list."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 1)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from leaves(node[key])


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_a_model_that_is_written_again_is_the_same(path, tmp_path):
    before = read_model(path)
    write_model(tmp_path / "again", before)
    after = read_model(tmp_path / "again")
    X = np.random.default_rng(0).normal(8, 1, (5, len(before.genes)))
    np.testing.assert_equal(after.pipeline.assess(X), before.pipeline.assess(X))
    np.testing.assert_equal(after.summary.to_data(), before.summary.to_data())
    if content_of(path)["format"] == archive.FORMAT:
        assert content_of(tmp_path / "again") == content_of(path)


@pytest.mark.parametrize("path", [each for each in MODELS if "format2" in each.parts], ids=name_of)
def test_a_wrong_value_under_any_key_is_refused(path, tmp_path):
    stored = members(path)
    content = json.loads(stored["model.json"])
    for container, key in leaves(content):
        right, container[key] = container[key], [[]]
        with pytest.raises(ordomics.InputError, match="damaged"):
            read_model(zipped(tmp_path / "m", stored | {"model.json": json.dumps(content)}))
        container[key] = right


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (PNN, b'"format": 2', b'"format": 3', "Upgrade"),
        (PNN, b'"kind": "pnn"', b'"kind": "os.system"', "damaged.*pipeline/classifier/kind"),
        (PNN, b'"command": "train"', b'"command": "os:system"', "damaged.*command"),
        (PNN, b'"axes"', b'"other"', "damaged.*pipeline/projection/axes"),
        (PNN, b'"threshold": 0.9', b'"threshold": NaN', "damaged.*threshold"),
        (PNN, b'{"format"', b"[" * 100_000, "damaged"),
        (PNN, b"'<f8'", b"'|O' ", "damaged"),
        (OLD_PNN, b"PNNClassifier", b"os", "damaged"),
        (OLD_PNN, b'"axes_"', b'"other_"', "damaged"),
    ],
    ids=range(9),
)
def test_a_changed_model_file_gets_a_clear_error(path, old, new, message, tmp_path):
    changed = {name: content.replace(old, new) for name, content in members(path).items()}
    with pytest.raises(ordomics.InputError, match=message):
        ordomics.predict(zipped(tmp_path / "m", changed), cohort(0, (1, 1), 50)[0])


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("calibration/ensemble/limits", np.array([np.nan, np.nan])),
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

"""Folders that released versions wrote. They must open, whole, for good."""

from pathlib import Path

import pytest

import ordomics
from tests.classify.cohorts import cohort
from tests.sensor.test_recognition import responses

STORED = Path(__file__).parent / "stored" / "format1"


def test_mine():
    result = ordomics.load_result(STORED / "mine")
    [found] = result
    assert (found.columns, found.rows) == (("c", "a", "d", "b"), ("g1", "g2", "g1#2"))
    assert (found.id, found.mirrored) == (1, ("g1#2",))
    assert found.log10_p == pytest.approx(result.to_frame()["log10_p"][0])
    assert result.counts == {(3, 4): 1}
    assert result.matrix.values[0].tolist() == [2, 4, 1, 3]
    assert result.matrix.original_ids == {"g1#2": "g1"}


def test_deep():
    [found] = ordomics.load_result(STORED / "deep")
    assert (found.group, found.columns) == (("g1", "g2"), ("c", "a", "d", "b"))


def test_discover():
    result = ordomics.load_result(STORED / "discover")
    [found] = result
    assert (len(found.rows), len(found.columns), found.near) == (11, 12, ("g11",))
    assert result.matrix.symbols[0] == "S0"


def test_count():
    assert ordomics.load_result(STORED / "count").counts == {(3, 4): 1}


@pytest.mark.parametrize(
    ("name", "confidences"),
    [
        ("train-auto", [0.883513, 0.88456]),
        ("train-pnn", [0.784962, 0.810236]),
        ("train-som", [0.956167, 0.507533]),
    ],
)
def test_a_model_predicts_as_it_did(name, confidences):
    calls = ordomics.predict(STORED / name, cohort(1, (1, 1), 50, 0.9)[0], report=False)
    assert calls.to_frame()["confidence"].tolist() == pytest.approx(confidences, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "confidences"),
    [("sensor-train", [0.968816, 0.980708]), ("sensor-train-paper", [0.961516, 0.961429])],
)
def test_a_sensor_model_predicts_as_it_did(name, confidences):
    calls = ordomics.predict_sensor(STORED / name, responses(1, "ab", 1), report=False).to_frame()
    assert calls["best_label"].tolist() == ["a", "b"]
    assert calls["confidence"].tolist() == pytest.approx(confidences, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "n_lines"),
    [("enrich", 1), ("cluster", 10), ("predict", 2), ("sensor-locate", 36), ("sensor-read", 1)],
)
def test_tables(name, n_lines):
    assert len(ordomics.load_result(STORED / name).to_frame()) == n_lines


@pytest.mark.parametrize("name", sorted(folder.name for folder in STORED.iterdir()))
def test_a_copy_holds_every_file(name, tmp_path):
    copy = ordomics.load_result(STORED / name).save(tmp_path / "copy", report=False)
    assert {path.name for path in copy.iterdir()} == {p.name for p in (STORED / name).iterdir()}


@pytest.mark.parametrize("name", ["mine", "deep", "count", "discover"])
def test_a_report_can_be_made(name, tmp_path):
    copy = ordomics.load_result(STORED / name).save(tmp_path / "copy")
    assert "table.tsv" in (copy / "report.html").read_text(encoding="utf-8")

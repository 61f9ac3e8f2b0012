"""Folders that released versions wrote. They must open, whole, for good."""

from pathlib import Path

import pytest

import ordomics

STORED = Path(__file__).parents[1] / "stored" / "format1"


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
    assert (len(found.rows), len(found.columns), found.near) == (5, 12, ("g5",))
    assert result.matrix.symbols[0] == "S0"


def test_count():
    assert ordomics.load_result(STORED / "count").counts == {(3, 4): 1}


@pytest.mark.parametrize("name", ["mine", "deep", "count", "discover"])
def test_a_report_can_be_made(name, tmp_path):
    copy = ordomics.load_result(STORED / name).save(tmp_path / "copy")
    assert "table.tsv" in (copy / "report.html").read_text(encoding="utf-8")

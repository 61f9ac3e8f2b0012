import numpy as np
import pytest

import ordomics
from tests.cli.running import run

TABLE = "gene;symbol;10µM;=b;c\n007;TP53;1,5;1,5;NA\n=1+1;ACT1;-2,25;4;inf\n007;;0,1;2;3\n"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(TABLE, encoding="utf-16")


def test_it_says_what_was_read_and_set_aside():
    done = run("inspect", "table.csv")
    facts = dict(line.split(":", 1) for line in done.stdout.splitlines())
    assert done.exit_code == 0
    for name, expected in {
        "Shape": "3 genes x 3 samples",
        "Encoding": "16",
        "Gene annotations": "symbol",
        "Missing cells": "1 (11.1%)",
        "Tied cells": "2 (22.2%)",
        "Range": "-2.25 to 4",
    }.items():
        assert expected in facts[name]
    assert "Repeated gene ids" in done.stdout


def test_the_saved_matrix_reads_back_unchanged_and_holds_no_formula(tmp_path):
    assert run("inspect", "table.csv", "--save", "clean.tsv", "-q").output == ""
    read, saved = ordomics.read_matrix("table.csv"), ordomics.read_matrix("clean.tsv")
    assert (saved.rows, saved.columns) == (read.rows, read.columns)
    np.testing.assert_array_equal(saved.values, read.values)
    assert "\n'=1+1\t-2.25\t" in (tmp_path / "clean.tsv").read_text(encoding="utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clean.tsv", "table.csv"]


def test_saving_loses_no_file(tmp_path):
    (tmp_path / "table.csv").rename("table.tsv")
    (tmp_path / "other.tsv").write_text("mine")
    assert run("inspect", "table.tsv", "--save", "table.tsv", "--force").exit_code == 1
    assert run("inspect", "table.tsv", "--save", "other.tsv").exit_code == 1
    assert run("inspect", "table.tsv", "--save", "clean.xlsx").exit_code == 2
    assert (tmp_path / "other.tsv").read_text() == "mine"
    assert (tmp_path / "table.tsv").read_text(encoding="utf-16") == TABLE


@pytest.mark.parametrize(
    ("draw", "kind"),
    [
        (lambda random: random.poisson(random.lognormal(3, 2, (300, 1)), (300, 6)), "raw counts"),
        (lambda random: random.lognormal(6, 1.5, (300, 6)), "linear scale"),
        (lambda random: random.normal(8, 2, (300, 6)), "logs"),
        (lambda random: random.normal(0, 1, (300, 6)), "log ratios"),
    ],
)
def test_it_tells_counts_from_logs_and_normalises_nothing(draw, kind):
    values = draw(np.random.default_rng(0))
    found = ordomics.inspect(values)
    assert kind in found.looks_like
    np.testing.assert_array_equal(found.matrix.values, values)


def test_symbols_reach_the_search_and_the_figures():
    result = ordomics.mine("table.csv", min_rows=1, min_cols=3, gene="act1", out="out")
    assert result.get(1).rows == ("=1+1", "007#2")
    assert result.matrix.symbols == ("TP53", "ACT1", "")
    assert "ACT1 (=1+1)" in result.plot().to_json()

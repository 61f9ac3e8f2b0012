import csv

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from ordomics.io.read import read_matrix
from ordomics.io.tsv import write_tsv

FORMULAS = ["=1+1", "+x", "-x", "@x", "-1", "'=x"]
ORDINARY = ["TP53", "a\tb", "a\nb", "a\r\nb", '"q"', '5"', "'tis", "10µM", "基因", "a,b;c", "#1"]


def test_formulas_are_inert_and_numbers_stay_numbers(tmp_path):
    path = tmp_path / "table.tsv"
    write_tsv(path, ["=h"], [[" =x"], ["\t=x"], *([text] for text in FORMULAS)])
    with path.open(newline="") as file:
        assert [row[0][0] for row in csv.reader(file, delimiter="\t")] == ["'"] * 9
    write_tsv(path, list("abcdef"), [[-1, -2.5, np.float64(-1e-9), np.int64(-3), None, np.nan]])
    assert path.read_bytes() == b"a\tb\tc\td\te\tf\n-1\t-2.5\t-1e-09\t-3\t\t\n"


def test_matrix_reads_back_unchanged(tmp_path):
    names = (*FORMULAS, *ORDINARY, "007", "NA", "nan")
    values = np.random.default_rng(0).normal(size=(len(names), len(names)))
    values[0, :3] = np.nan, np.inf, -np.inf
    values[names.index("#1")] = np.nan
    path = tmp_path / "table.tsv"
    write_tsv(path, ["gene", *names], ([n, *row] for n, row in zip(names, values, strict=True)))
    matrix = read_matrix(path)
    assert (matrix.rows, matrix.columns, matrix.notes) == (names, names, ())
    assert_array_equal(matrix.values, values)


def test_pandas_reads_ordinary_text_exactly(tmp_path):
    path = tmp_path / "table.tsv"
    write_tsv(path, ["id", "n"], ([text, -1] for text in ORDINARY))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(path, sep="\t").to_dict("list") == {"id": ORDINARY, "n": [-1] * 11}

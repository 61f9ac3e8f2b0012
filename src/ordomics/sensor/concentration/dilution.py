"""The column of dilution factors, and the factors in it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.classes import find_heading
from ordomics.io.headings import names_dilution
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike, open_table
from ordomics.options import option
from ordomics.prepare.labelled import Samples, named_column
from ordomics.sensor.concentration.standards import Standards, sample_places, typed_numbers

_UNDILUTED = ("", "neat", "undiluted", "none")
_FOLD = re.compile(r"(?i)^1\s*(:|/|in)\s*|^[x\u00d7]|[\s-]*(x|\u00d7|fold)$")


def dilution_column(
    table: MatrixLike,
    reading: ReadOptions,
    given: str | None,
    taken: Sequence[str | None],
    usual: str | None = None,
) -> str | None:
    """The one that is ``given``, or else the ``usual`` one, or one whose heading says so."""
    if given is not None:
        return None if given.casefold() == "none" else given
    if isinstance(table, Matrix):
        headings = [*table.rows, *table.sample_annotations]
    else:
        with open_table(table, replace(reading, samples_in_rows=True)) as opened:
            preview = opened.reader.preview()
        headings = [*preview.columns, *preview.sample_annotations]
    spoken_for = {
        find_heading(headings, each) for each in (*taken, *reading.ignore_columns) if each
    }
    found = [
        each for each in dict.fromkeys(headings) if names_dilution(each) and each not in spoken_for
    ]
    if len(found) > 1 and not (usual and find_heading(headings, usual)):
        raise InputError(
            f"each of {listed(found)} may hold the dilution factors. Name the one that does with "
            f"{option('dilution')}, or give {option('dilution', 'none')}."
        )
    return (usual and find_heading(headings, usual)) or next(iter(found), None)


def dilution_factors(known: Samples, column: str | None, decimal: str | None) -> Floats:
    """From cells such as 10, 10x, 1:10 and 1/10. An empty cell is 1."""
    if column is None:
        return np.ones(len(known.matrix.columns))
    if not (cells := named_column(known.annotations, column)):
        raise InputError(
            f"{option('dilution')} names {quoted(column)}, which is no column of the table."
        )
    texts = ["1" if each.lower() in _UNDILUTED else _FOLD.sub("", each) for each in cells]
    factors = typed_numbers(texts, places := sample_places(known), column, decimal)
    # 0.1 may be a tenfold dilution or a tenfold concentration.
    if wrong := [n for n, each in enumerate(factors) if not 1 <= each < np.inf]:
        raise InputError(
            f"{places[wrong[0]]}: {quoted(cells[wrong[0]])} under {quoted(column)} is no dilution "
            f"factor. Write a tenfold one as 10 or 1:10, or give {option('dilution', 'none')}."
        )
    return factors


def check_undiluted(factors: Floats, standards: Standards, column: str | None) -> None:
    """A column may record how a series was made from one stock. Any other factor is ambiguous."""
    is_dosed = standards.is_standard & ~standards.is_blank
    stocks = (standards.Y * factors[:, None])[is_dosed & (factors > 1)]
    is_series = len(set(factors[is_dosed])) > 2 and np.allclose(stocks, stocks[:1], rtol=0.05)
    if stocks.size and not is_series:
        raise InputError(
            f"some standards have a factor under {quoted(str(column))}, so their level may be the "
            "one before or after that dilution. Give each standard the level that was measured and "
            f"a factor of 1, or give {option('dilution', 'none')} if all samples were diluted as "
            "the standards were."
        )

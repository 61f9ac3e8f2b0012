"""Which columns of a table of standards are true readings."""

import re
from collections import Counter
from itertools import combinations

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.headings import names_amount, names_code, split_words
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted, series_of
from ordomics.notes import Note
from ordomics.options import option
from ordomics.sensor.concentration.curves import fit_curve
from ordomics.sensor.concentration.levels import MIN_STANDARDS, Range, level_numbers, rounding_error

_SESSION = re.compile(
    r"(day|date|week|order|mixture|mix|device|experiment|exp|no)( (id|no|number))?"
)
_COMPUTED = {"recovery", "accuracy", "bias", "residual", "calc", "calculated", "interpolated"}
_MAX_COMPARED = 8
"""More columns are an array, whose every pair would take long to compare."""
_MIN_SERIES = 6
_MIN_COMPLETE = 0.8


def measurements(
    matrix: Matrix, Y: Floats, is_standard: np.ndarray, are_chosen: bool, notes: list[Note]
) -> np.ndarray:
    """The features, less the columns that record the design and so could give the level away."""
    values, series = matrix.values[:, is_standard], Counter(map(series_of, matrix.rows))
    shares = [_repeated_share(cells) for cells in values]
    # A value that was set comes again and again, where measured ones hardly ever do.
    has_measured, levels = min(shares) < 0.5, Y[is_standard]
    kinds, left = {}, []
    for row, (name, cells) in enumerate(zip(matrix.rows, values, strict=True)):
        cells = cells[np.isfinite(cells)]
        if are_chosen or series[series_of(name)] >= _MIN_SERIES or len(set(cells)) < 2:
            continue
        words, is_whole = split_words(name), (cells == np.rint(cells)).all()
        if names_amount(name):
            kinds[row] = "an amount"
        elif (is_whole and (names_code(name) or _SESSION.fullmatch(words))) or _counts_rows(
            matrix.values[row]
        ):
            kinds[row] = "an id or a number"
        elif (
            has_measured
            and shares[row] >= 0.9
            and 2 * len(set(cells)) <= len(cells)
            and _follows_design(values[row], levels)
        ):
            kinds[row] = "alike in replicates"
        else:
            left.append(row)
    # A column that follows another exactly was computed from it, unless it is all that there is.
    sources = [*levels.T, *(np.log(np.where(y > 0, y, np.nan)) for y in levels.T)]
    computed = [
        row
        for row in left
        if not _COMPUTED.isdisjoint(split_words(matrix.rows[row]).split())
        or any(_is_copy(values[row], each) for each in sources)
    ]
    if len(computed) < len(left):
        kinds |= dict.fromkeys(computed, "computed")
    for first, row in combinations(left if len(left) <= _MAX_COMPARED else [], 2):
        pair = values[row], values[first]
        if first not in kinds and row not in kinds and (_is_copy(*pair) or _is_read_off(*pair)):
            kinds[row] = f"computed from {quoted(matrix.rows[first])}"
    described = ", ".join(f"{quoted(matrix.rows[row])} ({kind})" for row, kind in kinds.items())
    remedy = f"To choose the features yourself, name them with {option('columns')}."
    if len(kinds) == len(matrix.rows):
        raise InputError(f"no column looks like a sensor's response: {described}. {remedy}")
    if kinds:
        text = f"Columns that could give the level away are no features: {described}. {remedy}"
        notes.append(Note("leaking_columns", text))
    return np.setdiff1d(np.arange(len(matrix.rows)), list(kinds))


def _is_copy(cells: Floats, source: Floats) -> bool:
    """Whether the cells are a line of the source, to within their last digit."""
    is_whole = np.isfinite(cells + source)
    cells, source = cells[is_whole], source[is_whole]
    if len(set(source)) < MIN_STANDARDS:
        return False
    misses = cells - np.polyval(np.polyfit(source, cells, 1), source)
    # Coarse readings may fit a line by luck, so the digit must be a fine one.
    return bool(
        misses.std() <= np.clip(1.2 * rounding_error(cells), 1e-9 * cells.std(), 2e-3 * cells.std())
    )


def _is_read_off(cells: Floats, source: Floats) -> bool:
    """Whether the cells are levels that a plate reader's own curve gave for the source."""
    cells, source = np.compress(np.isfinite(cells + source) & (cells > 0), [cells, source], axis=1)
    if len(set(cells)) < _MIN_SERIES or not (curve := fit_curve(source, cells, Range.of(cells))):
        return False
    return bool((source - curve.expected(cells)).std() < 1e-3 * source.std())


def _repeated_share(cells: Floats) -> float:
    counts = np.unique(cells, return_counts=True)[1]
    return float(counts[counts > 1].sum() / len(cells))


def _counts_rows(cells: Floats) -> bool:
    return bool((np.diff(np.sort(cells)) == 1).all())


def _follows_design(cells: Floats, Y: Floats) -> bool:
    """Whether neighbours in the table that share their level mostly share this value too."""
    levels = level_numbers(Y)
    order = np.argsort(levels, kind="stable")
    are_replicates = np.diff(levels[order]) == 0
    return bool(are_replicates.any() and (np.diff(cells[order]) == 0)[are_replicates].mean() > 0.5)


def without_gaps(
    matrix: Matrix, used: np.ndarray, is_standard: np.ndarray, notes: list[Note]
) -> np.ndarray:
    """The features with the most gaps go, until most of the standards have none."""
    is_gap = ~np.isfinite(matrix.values[used][:, is_standard])
    order = np.argsort(is_gap.sum(axis=1), kind="stable")
    complete = 1 - np.logical_or.accumulate(is_gap[order]).mean(axis=1)
    count = max(1, np.count_nonzero(complete >= _MIN_COMPLETE * complete[0]))
    if dropped := [matrix.rows[row] for row in sorted(used[order[count:]])]:
        text = f"Features that many standards lack were left out: {listed(dropped)}."
        notes.append(Note("features_with_gaps", text))
    return np.sort(used[order[:count]])

"""From a table of responses to the standards: their levels, their gases and the true features."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.cells import SEPARATOR, CellError, NumberParser, is_value
from ordomics.io.classes import find_heading
from ordomics.io.headings import names_amount, names_code, names_dilution, split_words
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix, picked_annotations
from ordomics.io.names import listed, quoted, series_of
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike, open_table
from ordomics.learn.grouping import named_groups
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.labelled import Samples, named_column, read_samples
from ordomics.prepare.settings import Preparation
from ordomics.sensor.concentration.curves import N_PARAMETERS, fit_curve, hooked, unit_columns
from ordomics.sensor.concentration.levels import Range, level_numbers, rounding_error
from ordomics.sensor.concentration.model import RECOGNISE
from ordomics.sensor.photos.plate_map import BLANK
from ordomics.study.numbers import quantities

LABEL = "label"
MIN_STANDARDS = 5
MIN_LEVELS = 3
"""Two levels cannot show that a response bends, so no interval between them could be trusted."""

_SESSION = re.compile(
    r"(day|date|week|order|mixture|mix|device|experiment|exp|no)( (id|no|number))?"
)
_COMPUTED = {"recovery", "accuracy", "bias", "residual", "calc", "calculated", "interpolated"}
_UNDILUTED = ("", "neat", "undiluted", "none")
_FOLD = re.compile(r"(?i)^1\s*(:|/|in)\s*|^[x\u00d7]|[\s-]*(x|\u00d7|fold)$")
_MAX_CHANNELS = 3
_MAX_COMPARED = 8
"""More columns are an array, whose every pair would take long to compare."""
_MIN_SERIES = 6
_MIN_COMPLETE = 0.8


class Standards(NamedTuple):
    """All the table's samples, in rows, of which ``is_standard`` are calibrated with."""

    samples: Sequence[str]
    X: Floats
    """Only the features that are used."""
    used: np.ndarray
    Y: Floats
    is_standard: np.ndarray
    labels: Sequence[str]
    gases: list[str]
    gas_of: np.ndarray
    """The number of each sample's gas. Blanks, which all gases share, have RECOGNISE."""
    groups: np.ndarray | None
    is_past_peak: np.ndarray
    """Standards beyond a hook. They are not fitted, but show which readings are ambiguous."""
    notes: list[Note]

    @property
    def is_blank(self) -> np.ndarray:
        return self.is_standard & (self.gas_of == RECOGNISE)

    def past_peak(self, gas: int) -> np.ndarray:
        return self.is_past_peak & (self.gas_of == gas)

    def members(self, gas: int) -> np.ndarray:
        return self.is_standard & np.isin(self.gas_of, [gas, RECOGNISE])


def read_responses(
    table: MatrixLike,
    reading: ReadOptions,
    targets: Sequence[str],
    labels: LabelsLike | None,
    label_column: str | None,
    usual_label: str = LABEL,
    groups: str | None = None,
    dilution: str | None = None,
) -> Samples:
    """The targets' columns become annotations. An ignored column gives no labels."""
    return read_samples(
        table,
        replace(reading, samples_in_rows=True),
        Preparation(),
        labels=labels,
        label_column=label_column,
        groups=groups,
        usual_label=None if usual_label in reading.ignore_columns else usual_label,
        targets=[name for each in (*targets, dilution) if each for name in (each, f"meta_{each}")],
    )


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
    factors = _numbers(texts, places := _places(known), column, decimal)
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


def labels_of(known: Samples) -> Sequence[str]:
    return known.labels.values if known.labels else [""] * len(known.matrix.columns)


def known_levels(known: Samples, targets: Sequence[str], decimal: str | None) -> Floats:
    """One target a column, with NaN where the table gives no level. A blank's is zero."""
    samples, levels = known.matrix.columns, []
    named = zip(labels_of(known), samples, strict=True)
    is_blank = np.array([bool(BLANK.fullmatch(label or name)) for label, name in named])
    for target in targets:
        cells = named_column(known.annotations, target)
        places = _places(known)
        numbers = (
            _numbers(cells, places, target, decimal) if cells else np.full(len(samples), np.nan)
        )
        if np.isinf(numbers).any():
            raise InputError(f"{places[np.isinf(numbers).argmax()]}: {quoted(target)} is infinite.")
        levels.append(np.where(is_blank & np.isnan(numbers) & bool(cells), 0.0, numbers))
    return np.column_stack(levels)


def find_standards(
    known: Samples, targets: Sequence[str], groups: str | None, reading: ReadOptions, model: str
) -> Standards:
    matrix, labels = known.matrix, labels_of(known)
    if absent := [target for target in targets if not named_column(known.annotations, target)]:
        raise InputError(
            f"{option('target')} names {listed(absent)}, which is no column of the table. It has "
            f"{listed([*known.annotations, *matrix.rows])}."
        )
    Y, names = known_levels(known, targets, reading.decimal), np.array(matrix.columns, object)
    is_standard, notes = np.isnan(Y).sum(axis=1) == 0, list(known.notes)
    _check_levels(Y[is_standard], targets)
    if not is_standard.all():
        text = (
            "Samples with no known level are no standards, and were read by the final calibration: "
            f"{listed(list(names[~is_standard]))}."
        )
        notes.append(Note("no_known_level", text))
    if model == "log-line" and (is_blank := is_standard & (Y <= 0).any(axis=1)).any():
        is_standard &= ~is_blank
        text = "Blanks have no logarithm, so they were not fitted, and there is no LOD."
        notes.append(Note("blanks_not_fitted", text))
        _check_levels(Y[is_standard], targets)
    used = _measurements(matrix, Y, is_standard, bool(reading.columns), notes)
    used = _without_gaps(matrix, used, is_standard, notes)
    X = np.ascontiguousarray(matrix.values[used].T)
    if (has_gaps := is_standard & ~np.isfinite(X).all(axis=1)).any():
        text = f"Standards with missing values were left out: {listed(list(names[has_gaps]))}."
        notes.append(Note("standards_with_gaps", text))
        is_standard &= ~has_gaps
        _check_levels(Y[is_standard], targets)
    gases, gas_of = _gases(np.array(labels, object), Y, is_standard, notes)
    is_standard &= (gas_of != RECOGNISE) | (Y == 0).all(axis=1)
    is_past = np.zeros(len(Y), bool)
    # A signal that turns back is no hook if another one keeps following the level.
    for gas in range(len(gases) * (len(targets) == 1 and X.shape[1] <= _MAX_CHANNELS)):
        own = is_standard & np.isin(gas_of, [gas, RECOGNISE])
        found = np.array([hooked(signal, Y[own, 0]) for signal in X[own].T])
        follows = (
            np.abs(
                unit_columns(rankdata(X[own], axis=0)).T @ unit_columns(rankdata(Y[own], axis=0))
            )[:, 0]
            > 0.9
        )
        if not (follows & ~found.any(axis=1)).any():
            is_past[own] |= found.any(axis=0)
    is_standard &= ~is_past
    n_levels = min(len(set(y)) for y in Y[is_standard].T)
    if n_levels < N_PARAMETERS.get(model, 0) or (
        Y[is_standard].min() < 0 and N_PARAMETERS.get(model, 0) > 2
    ):
        raise InputError(
            f"{option('model', model)} needs {N_PARAMETERS[model]} levels, none of them negative, "
            f"and the standards have {n_levels}. Choose a simpler one."
        )
    numbers = None
    if groups is not None:
        numbers, kept = np.zeros(len(Y), np.int64), np.flatnonzero(is_standard).tolist()
        columns = picked_annotations(known.annotations, kept)
        numbers[kept] = named_groups(columns, groups, list(names[kept]))
    return Standards(
        matrix.columns, X, used, Y, is_standard, labels, gases, gas_of, numbers, is_past, notes
    )


def _places(known: Samples) -> list[str]:
    origin = known.matrix.source.path if known.matrix.source else "The table"
    return [f"{origin}, sample {quoted(name)}" for name in known.matrix.columns]


def _numbers(cells: Sequence[str], places: list[str], target: str, decimal: str | None) -> Floats:
    cells = ["0" if BLANK.fullmatch(cell) else cell for cell in cells]
    if not all(map(is_value, cells)):
        return np.array(quantities(cells, places, target), float)
    try:
        return NumberParser(decimal, "\t").parse(SEPARATOR.join(cells))
    except CellError as error:
        raise InputError(f"{places[error.index]}, under {quoted(target)}: {error}") from None


def _check_levels(Y: Floats, targets: Sequence[str]) -> None:
    if len(Y) < MIN_STANDARDS:
        raise InputError(
            f"a calibration needs {MIN_STANDARDS} standards, but only {len(Y)} samples have their "
            f"responses and a number under {listed(targets)}. Fill those in, or add standards."
        )
    if flat := [name for name, y in zip(targets, Y.T, strict=True) if np.ptp(y) == 0]:
        raise InputError(
            f"all standards have the same {listed(flat)}. A calibration needs several levels."
        )
    if few := [name for name, y in zip(targets, Y.T, strict=True) if len(set(y)) < MIN_LEVELS]:
        raise InputError(
            f"the standards have only two levels of {listed(few)}, which cannot show whether the "
            "response is straight between them. Add standards at a third level."
        )


def _measurements(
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


def _without_gaps(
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


def _gases(
    labels: np.ndarray, Y: Floats, is_standard: np.ndarray, notes: list[Note]
) -> tuple[list[str], np.ndarray]:
    """Labels that name levels or mixtures are no gases. One calibration then covers them all."""
    is_blank = is_standard & (Y == 0).all(axis=1)
    is_dosed = is_standard & ~is_blank
    names = sorted(set(labels[is_dosed]))
    varied = [name for name in names if np.ptp(Y[is_dosed & (labels == name)], axis=0).all()]
    standards = {name: Y[is_blank | (is_dosed & (labels == name))] for name in varied}
    gases = [
        name
        for name, own in standards.items()
        if len(own) >= MIN_STANDARDS and min(len(set(y)) for y in own.T) >= MIN_LEVELS
    ]
    if len(names) == 1:
        gases = names
    elif not varied or (Y.shape[1] > 1 and varied != names):
        text = (
            "The labels were not taken for gases, since they do not each have several levels. "
            "One calibration covers them all."
        )
        notes.append(Note("labels_not_gases", text))
        return [""], np.where(is_dosed, 0, RECOGNISE)
    elif not gases:
        raise InputError(
            f"each label is calibrated by itself, and none has {MIN_STANDARDS} standards at "
            f"{MIN_LEVELS} levels. Add some, or calibrate all together with "
            f"{option('ignore_columns', [LABEL])}."
        )
    elif few := [name for name in names if name not in gases]:
        text = f"Labels with too few standards or levels have no calibration: {listed(few)}."
        notes.append(Note("too_few_standards", text))
    numbers = np.array([gases.index(label) if label in gases else RECOGNISE for label in labels])
    return gases, np.where(is_dosed, numbers, RECOGNISE)

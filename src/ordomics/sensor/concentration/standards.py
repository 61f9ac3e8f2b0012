"""From a table of responses to the standards: their levels and their gases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.cells import SEPARATOR, CellError, NumberParser, is_value
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import picked_annotations
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.learn.grouping import named_groups
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.labelled import Samples, named_column, read_samples
from ordomics.prepare.settings import Preparation
from ordomics.sensor.concentration.curves import N_PARAMETERS, centred_ranks, hooked, unit_columns
from ordomics.sensor.concentration.features import measurements, without_gaps
from ordomics.sensor.concentration.levels import MIN_STANDARDS
from ordomics.sensor.concentration.model import RECOGNISE
from ordomics.sensor.photos.plate_map import BLANK
from ordomics.study.numbers import quantities

LABEL = "label"
MIN_LEVELS = 3
"""Two levels cannot show that a response bends, so no interval between them could be trusted."""

_MAX_CHANNELS = 3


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


def labels_of(known: Samples) -> Sequence[str]:
    return known.labels.values if known.labels else [""] * len(known.matrix.columns)


def known_levels(known: Samples, targets: Sequence[str], decimal: str | None) -> Floats:
    """One target a column, with NaN where the table gives no level. A blank's is zero."""
    samples, levels = known.matrix.columns, []
    named = zip(labels_of(known), samples, strict=True)
    is_blank = np.array([bool(BLANK.fullmatch(label or name)) for label, name in named])
    for target in targets:
        cells = named_column(known.annotations, target)
        places = sample_places(known)
        numbers = (
            typed_numbers(cells, places, target, decimal)
            if cells
            else np.full(len(samples), np.nan)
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
    used = measurements(matrix, Y, is_standard, bool(reading.columns), notes)
    used = without_gaps(matrix, used, is_standard, notes)
    X = np.ascontiguousarray(matrix.values[used].T)
    if (has_gaps := is_standard & ~np.isfinite(X).all(axis=1)).any():
        text = f"Standards with missing values were left out: {listed(list(names[has_gaps]))}."
        notes.append(Note("standards_with_gaps", text))
        is_standard &= ~has_gaps
        _check_levels(Y[is_standard], targets)
    gases, gas_of = _gases(np.array(labels, object), Y, is_standard, notes)
    is_standard &= (gas_of != RECOGNISE) | (Y == 0).all(axis=1)
    is_past = np.zeros(len(Y), bool)
    for gas in range(len(gases) * (len(targets) == 1 and X.shape[1] <= _MAX_CHANNELS)):
        own = is_standard & np.isin(gas_of, [gas, RECOGNISE])
        is_past[own] |= _past_peak(X[own], Y[own])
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


def _past_peak(X: Floats, Y: Floats) -> np.ndarray:
    """A signal that turns back is no hook if another one keeps following the level."""
    found = np.array([hooked(signal, Y[:, 0]) for signal in X.T])
    features, levels = (unit_columns(centred_ranks(each)) for each in (X, Y))
    follows = np.abs(features.T @ levels)[:, 0] > 0.9
    return np.logical_and(found.any(axis=0), not (follows & ~found.any(axis=1)).any())


def sample_places(known: Samples) -> list[str]:
    origin = known.matrix.source.path if known.matrix.source else "The table"
    return [f"{origin}, sample {quoted(name)}" for name in known.matrix.columns]


def typed_numbers(
    cells: Sequence[str], places: list[str], target: str, decimal: str | None
) -> Floats:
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

"""A table of new responses, matched to the features of a recogniser of gases."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ordomics.errors import InputError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.io.options import ReadOptions
from ordomics.learn.model_file import TrainedModel
from ordomics.learn.prediction import read_new_samples
from ordomics.options import option
from ordomics.prepare.labelled import Samples
from ordomics.prepare.settings import Preparation
from ordomics.report.recognition import spot_label
from ordomics.sensor.recognition.curves import Timing, read_curves
from ordomics.sensor.recognition.model import GasClassifier
from ordomics.sensor.recognition.sensor_array import SensorArray, as_named


def _timing_of(trained: TrainedModel) -> Timing | None:
    return cast(GasClassifier, trained.pipeline).timing


def array_of(trained: TrainedModel) -> SensorArray:
    return cast(GasClassifier, trained.pipeline).array


def sensors_of(trained: TrainedModel) -> Sequence[str]:
    """The headings of the training table's responses."""
    return timing.sensors if (timing := _timing_of(trained)) else trained.genes


def read_new_responses(
    trained: TrainedModel,
    table: Any,
    reading: ReadOptions,
    time: str | None,
    labels: LabelsLike | None,
    label_column: str | None,
) -> Samples:
    """The new samples, with their features under the model's names."""
    timing, curves = _timing_of(trained), None
    if timing:
        described = [label_column or trained.label_column]
        curves = read_curves(table, reading, time or timing.column, described)
        table, reading = curves.means, replace(reading, id_map=None)
    elif time is not None:
        raise OptionError(
            f"the model was not trained on curves. Train it with {option('time')}, or drop that."
        )
    new = read_new_samples(
        trained, table, reading, Preparation(), labels, label_column, samples_in_rows=True
    )
    names = as_named(new.matrix.rows, sensors_of(trained))
    if not set(names).intersection(sensors_of(trained)):
        raise InputError(
            f"the table has none of the model's columns, {listed(sensors_of(trained))}. Its own "
            f"are {listed(names)}. Give them the headings of the training table."
        )
    matrix = replace(new.matrix, rows=names)
    return new._replace(matrix=timing.apply(curves, matrix, names) if timing and curves else matrix)


def features_found(
    trained: TrainedModel, array: SensorArray, matrix: Matrix, max_missing: float
) -> str:
    """Say which spots the model reads, and which of them lack values."""

    def spots(features: Iterable[int]) -> list[str]:
        own = sorted({array.spot_of[feature] for feature in features})
        return [spot_label(array.spots[spot], array.dyes[spot]) for spot in own]

    needed = trained.pipeline.gene_sets()[-1].tolist()
    is_whole = {
        name: np.isfinite(cells).all()
        for name, cells in zip(matrix.rows, matrix.values, strict=True)
    }
    absent = [feature for feature in needed if trained.genes[feature] not in is_whole]
    if len(absent) > max_missing * len(needed) or len(absent) == len(needed):
        raise InputError(
            f"the table lacks {len(absent):,} of the {len(needed):,} features that the model "
            f"reads, from {listed(spots(absent))}. Give them the headings of the training table. "
            f"{option('max_missing')} sets the limit."
        )
    gappy = spots(feature for feature in needed if not is_whole.get(trained.genes[feature]))
    text = "None of the model's features is missing."
    if gappy:
        cause = ", as where a curve ends early or is read too seldom" * bool(_timing_of(trained))
        text = f"Some values of {listed(gappy)} are missing{cause}."
    if len(read := spots(needed)) < len(array.spots):
        text += f" The model reads {len(read):,} of the {len(array.spots):,} spots: {listed(read)}."
    return text

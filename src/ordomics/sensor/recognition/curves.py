"""Samples that are curves: reading a long table, and taking features from each whole curve."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from ordomics.arrays import Floats, column_means, finite_or_nan
from ordomics.errors import InputError
from ordomics.io.files import source_of
from ordomics.io.id_map import merge_repeats, probes_to_genes
from ordomics.io.matrix import Annotations, Matrix
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike, open_table
from ordomics.options import option
from ordomics.prepare.labelled import Samples, column_of, named_column
from ordomics.results.archive import Checks, Shape
from ordomics.sensor.photos.sheet import parse_times

_MAX_TIMES = 10
_STEPS = 50  # A curve is averaged at this many points between two of the model's times.
_MIN_COVER = 0.9
_MAX_GAP = 3
"""A curve is not interpolated over a gap longer than this many of the model's longest steps."""

_NAME = re.compile(r"(sample|run)([ _.-]?(id|name|no))?|id", re.IGNORECASE)
_TIME = re.compile(
    r"(meta_)?(time.*|t|ms|secs?|seconds|mins?|minutes|hours)(\s*[(\[].*)?", re.IGNORECASE
)


class Curves(NamedTuple):
    """The samples of a long table."""

    means: Matrix
    """Each sensor's mean in each sample, with the samples' annotations."""
    times: list[Floats]
    """For each sample, rising."""
    readings: list[Floats]
    """For each sample, times x the rows of ``means``."""


@dataclass(frozen=True, eq=False)
class Timing:
    """How a curve becomes features: each sensor's mean around each of a few times."""

    column: str
    sensors: tuple[str, ...]
    times: Annotated[Floats, Shape(None)]
    from_start: bool
    """Whether times count from each curve's first reading, since the table has a clock's."""

    @classmethod
    def of(cls, curves: Curves, column: str, sensors: Sequence[str]) -> Self:
        """The times span what nearly all curves cover, and crowd where the readings do."""
        starts, ends = (np.array([each[end] for each in curves.times]) for end in (0, -1))
        if not (duration := np.median(ends - starts)):
            raise InputError(
                f"most samples have one {quoted(column)} only, so they are no curves. Give all "
                f"rows of a run the same sample name, or drop {option('time')}."
            )
        from_start = bool(np.ptp(np.quantile(starts, [0.1, 0.9])) > duration / 2)
        origins = starts if from_start else 0 * starts
        first = np.quantile(starts - origins, 0.9, method="higher")
        last = np.quantile((ends - origins)[ends - origins > first], 0.1, method="lower")
        own = [each - origin for each, origin in zip(curves.times, origins, strict=True)]
        inside = [each[(each >= first) & (each <= last)] for each in own]
        count = int(np.clip(np.median(list(map(len, inside))), 2, _MAX_TIMES))
        pooled = np.concatenate(inside)
        times = np.quantile(pooled, np.linspace(0, 1, count), method="inverted_cdf")
        return cls(column, tuple(sensors), np.unique(times), from_start)

    def description(self) -> str:
        origin = " from its first reading" if self.from_start else ""
        return (
            f"Each sample is a curve, and its features are each sensor's means around these "
            f"times{origin}: {', '.join(f'{time:.6g}' for time in self.times)}."
        )

    def apply(self, curves: Curves, samples: Matrix, headings: Sequence[str] = ()) -> Matrix:
        """The ``samples`` of the curves, with the features in place of their means.

        ``headings`` are the model's names for the curves' sensors, where those differ.
        """
        column = {name: place for place, name in enumerate(headings or curves.means.rows)}
        found = [n for n, sensor in enumerate(self.sensors) if sensor in column]
        places = [column[self.sensors[n]] for n in found]
        features = np.empty((len(found), len(self.times), len(curves.times)))
        for sample, (times, readings) in enumerate(zip(curves.times, curves.readings, strict=True)):
            own, cells = times - (times[0] if self.from_start else 0), readings[:, places]
            # Sensors with the same gaps are interpolated together.
            patterns, pattern_of = np.unique(np.isfinite(cells.T), axis=0, return_inverse=True)
            for number, is_read in enumerate(patterns):
                alike = pattern_of == number
                means = self.local_means(own[is_read], cells[is_read][:, alike])
                features[alike, :, sample] = means.T
        rows = tuple(f"{self.sensors[n]}@{time:.15g}" for n in found for time in self.times)
        values = features.reshape(len(rows), len(curves.times))
        return replace(samples, data=values, rows=rows, gene_annotations={})

    def local_means(self, times: Floats, readings: Floats) -> Floats:
        """The model's times x sensors: means whose weights fall to nothing at the next time.

        Every reading counts, and it does not matter when or how often they were taken. A mean is
        missing where the curve ends short of it or has a long gap. Nothing is extrapolated.
        """
        if len(times) < 2:
            return np.full((len(self.times), readings.shape[1]), np.nan)
        places, steps = np.arange(len(self.times)), np.diff(times)
        fine = (np.arange(_STEPS * places[-1]) + 0.5) / _STEPS
        at = np.interp(fine, places, self.times)
        weights = np.maximum(1 - np.abs(fine - places[:, None]), 0)
        weights /= weights.sum(axis=1, keepdims=True)
        # A first or last reading stands for as long as its own step, as the others do.
        reach = np.minimum(steps[[0, -1]], np.diff(self.times)[[0, -1]] / 2)
        is_covered = (times[0] - reach[0] <= at) & (at <= times[-1] + reach[1])
        gaps = steps[np.clip(np.searchsorted(times, at) - 1, 0, len(steps) - 1)]
        is_covered &= gaps <= _MAX_GAP * np.diff(self.times).max()
        means = weights @ PchipInterpolator(times, readings)(np.clip(at, times[0], times[-1]))
        return np.where((weights @ is_covered >= _MIN_COVER)[:, None], means, np.nan)

    def _checks(self) -> Checks:
        return {"times": len(self.times) > 1 and (np.diff(self.times) > 0).all()}


def read_curves(
    data: MatrixLike, reading: ReadOptions, time: str, described: Sequence[str | None]
) -> Curves:
    """The rows with one sample name are a curve. The ``described`` columns hold no readings."""
    long, names = _read_long(data, reading, [time, *filter(None, described)])
    origin, columns = long.source.path if long.source else "the table", long.sample_annotations
    cells = named_column(columns, time)
    if not cells:
        raise InputError(
            f"{origin} has no column {quoted(time)} with the times of its curves. It has "
            f"{listed([*columns, *long.rows])}. Name the column with {option('time')}."
        )
    rows: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(names):
        rows[name].append(row)
    if "" in rows:
        raise InputError(f"{origin} has rows without a sample name. Write it in every row.")
    times = _parse(cells, [f"{origin}, sample {quoted(name)}" for name in names])
    for name, own in rows.items():
        own.sort(key=times.__getitem__)
        if len(twice := np.flatnonzero(np.diff(times[own]) == 0)):
            raise InputError(
                f"{origin}: sample {quoted(name)} has two rows at time "
                f"{quoted(cells[own[twice[0]]])}. Give each run a name of its own."
            )
    readings = [finite_or_nan(long.values.T[own]) for own in rows.values()]
    means = replace(
        long,
        data=np.column_stack([column_means(each) for each in readings]),
        columns=tuple(rows),
        sample_annotations=_of_samples(columns, rows, described, origin),
    )
    return Curves(means, [times[own] for own in rows.values()], readings)


def refuse_curves(samples: Samples) -> None:
    """A table of curves must not pass for samples: each would be tested on its own neighbours."""
    matrix, columns = samples.matrix, samples.matrix.sample_annotations
    times = list(filter(_TIME.fullmatch, [*columns, *matrix.rows]))
    labels, told_apart = samples.labels.values if samples.labels else (), set(matrix.columns)
    stems = (name.rpartition("#")[0] for name in matrix.columns)
    own = [s if s in told_apart else name for s, name in zip(stems, matrix.columns, strict=True)]

    def name_runs(names: Sequence[str]) -> bool:
        """Names that only repeat the gas are no runs' names."""
        return len(set(labels) - {""}) < len(set(names)) <= len(names) / 2

    named = (cells for heading, cells in columns.items() if _NAME.fullmatch(heading))
    if times and any(map(name_runs, [own, *named])):
        raise InputError(
            f"the samples come in several rows each, with a column {quoted(times[0])}. If those "
            f"are curves, give {option('time', times[0])}. If each row is a run of its own, give "
            f"it its own name, or name the rows that belong together with {option('groups')}."
        )


def _read_long(
    data: MatrixLike, reading: ReadOptions, aside: list[str]
) -> tuple[Matrix, Sequence[str]]:
    """A matrix with a column for each row of the table, and those rows' sample names."""
    if isinstance(data, Matrix):
        raise InputError("a Matrix has lost its repeated sample names. Give the file or DataFrame.")
    with open_table(data, reading) as opened:
        preview = opened.reader.preview()
        headings = [preview.first_heading, *preview.columns]
        named = sorted(filter(_NAME.fullmatch, headings), key=lambda h: "sample" not in h.lower())
        is_first = named[0] == headings[0] if named else headings[0] not in aside
        ids = is_first if reading.ids is None else reading.ids
        # A first column without a heading only numbers the rows.
        options = replace(reading, samples_in_rows=True, ids=ids or not headings[0])
        table = opened.reader.read(options, [*aside, *named])
    names = table.rows if ids else column_of(table.row_annotations, named[0] if named else None)
    if not names:
        raise InputError(f"{table.origin} needs a column 'sample' that names each row's curve.")
    numbered = replace(table, rows=list(map(str, range(len(names)))))
    long = numbered.to_matrix(source_of(opened.path) if opened.path else None)
    long = long if reading.id_map is None else probes_to_genes(long, reading.id_map)
    return merge_repeats(long), names


def _parse(cells: Sequence[str], places: list[str]) -> Floats:
    with suppress(ValueError):
        if ":" in cells[0] and "-" in cells[0]:
            moments = map(datetime.fromisoformat, cells)
            return np.array(
                [each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments]
            )
    times = np.array(parse_times(list(cells), places), float)
    if len(empty := np.flatnonzero(~np.isfinite(times))):
        raise InputError(f"{places[empty[0]]}: a time is empty. Fill it in, or delete its row.")
    return times


def _of_samples(
    columns: Annotations, rows: dict[str, list[int]], described: Sequence[str | None], origin: str
) -> Annotations:
    """The columns with one text for each sample, which need be written in only one of its rows."""
    needed, found = {f"{name}".casefold() for name in described if name}, {}
    for heading, cells in columns.items():
        texts = {name: sorted({cells[row] for row in own} - {""}) for name, own in rows.items()}
        mixed = next((name for name, own in texts.items() if len(own) > 1), None)
        if mixed is None:
            found[heading] = tuple("".join(own) for own in texts.values())
        elif needed & {heading.casefold(), heading.casefold().removeprefix("meta_")}:
            raise InputError(
                f"{origin}: sample {quoted(mixed)} has several values of {quoted(heading)}: "
                f"{listed(texts[mixed])}. A curve has one, so give each run a name of its own."
            )
    return found

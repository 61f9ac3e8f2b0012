"""Finds ties in disguise, and makes them ties again.

When low counts are scaled by their sample's depth, as in log-CPM, all its zeros get one value, all
its ones another, and so on. Equal counts in two samples then differ, always in the order of depth.
A floor that is standardised by sample, and missing cells that are filled sample by sample, do the
same. Such cells show as point masses: values that many genes have in one sample.

If each gene is standardised afterwards, the point masses are gone. But a gene's cells then lie on
lines a + b x offset, with one offset for each sample, and the ratios of their differences have
point masses in turn.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, finite_or_nan, row_blocks, row_keys, row_medians, row_varies
from ordomics.engine.kernels.ranks import Indices

Flags = NDArray[np.bool_]

_MIN_GENES = 5
_MIN_SHARE = 0.02
_MAX_CELLS = 2**21
_MIN_STEPS = 100
_MAX_RATIOS = 1500
_N_ANCHORS = 6
_MAX_PAIRS = 300
_MAX_ROUNDS = 3
# A point mass must be this much denser than the surroundings, which are this much wider than it.
_CONTRAST = 4
_WIDTH = 10
_UNTIED = -1


def restore_ties(values: Floats) -> tuple[Floats, int]:
    """Give the cells of each disguised tie their mean. Return the values, and how many changed.

    The argument is not changed. Without disguised ties it is returned itself.
    """
    sample = _distinct_rows(values)
    if len(sample) < 4 * _MIN_GENES or values.shape[1] < 3:
        return values, 0
    rounding, restored = _Rounding(sample), values
    if masses := _point_masses(sample, rounding):
        restored = _tied(values, _mass_numbers(values, masses))
    else:
        # In log(CPM + 1) the ones, twos and threes each have offsets of their own.
        for _ in range(_MAX_ROUNDS):
            # Near ties make point masses too, so they serve only if the rounding leaves no other.
            trials = (_offsets(sample, rounding, margin) for margin in (_CONTRAST, 0))
            if (offsets := next((each for each in trials if each is not None), None)) is None:
                break
            sample, restored = (_tied_on_lines(v, offsets, rounding) for v in (sample, restored))
    if restored is values:
        return values, 0
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    return restored, int((((restored > values) | (restored < values)) & varies[:, None]).sum())


def _distinct_rows(values: Floats) -> Floats:
    """Enough rows that vary, each once. They do not depend on the order of the file."""
    varying = np.flatnonzero(np.concatenate([row_varies(block) for block in row_blocks(values)]))
    rows = varying[np.unique(row_keys(values)[varying], return_index=True)[1]]
    return finite_or_nan(values[rows[:: len(rows) * values.shape[1] // _MAX_CELLS + 1]])


class _Rounding:
    """The decimals and the significant digits that a matrix was saved with."""

    def __init__(self, sample: Floats) -> None:
        cells = np.abs(sample.ravel()[:: sample.size // 2000 | 1])
        cells = cells[(cells > 1e-100) & (cells < 1e100)]
        self._absolute = _grid(cells, range(13))
        self._relative = max(_grid(cells / _power_of_ten(cells), range(7)), 1e-6)

    def step(self, sizes: Floats) -> Floats:
        """The distance between neighbouring numbers of these sizes."""
        return np.fmax(self._absolute, self._relative * _power_of_ten(sizes))

    def row_steps(self, rows: Floats) -> Floats:
        return self.step(np.fmax.reduce(np.abs(rows), axis=1, keepdims=True))


def _power_of_ten(sizes: Floats) -> Floats:
    return 10 ** np.floor(np.log10(np.fmax(sizes, 1e-100)))


def _grid(cells: Floats, decimals: range) -> float:
    """The coarsest decimal grid that holds all cells, also in single precision, or else 0."""
    for step in (10.0**-count for count in decimals):
        if (np.abs(cells - np.rint(cells / step) * step) <= 1e-7 * cells).all():
            return step
    return 0.0


def _point_masses(sample: Floats, rounding: _Rounding) -> list[Floats]:
    """Each column's point masses, rising. The list is empty unless they are disguised ties."""
    ascending, size = np.sort(sample.T, axis=1), max(len(sample) // 500, _MIN_GENES) - 1
    is_repeated = ascending[:, size:] == ascending[:, :-size]
    if is_repeated.any(axis=1).mean() < 0.5:
        return []
    masses, own_masses, others = [], [], ascending[:: len(ascending) // 16 + 1]
    for cells, repeats in zip(ascending, is_repeated, strict=True):
        points = np.unique(cells[size:][repeats])
        count, steps = _count_within(cells, points, 0.0), rounding.step(np.abs(points))
        beside, around = (_count_within(cells, points, n * steps) - count for n in (1.5, _WIDTH))
        is_mass = count >= _MIN_GENES + _CONTRAST * np.maximum(beside / 2, around / _WIDTH)
        points, count = points[is_mass], count[is_mass]
        # A value that most samples share is a true tie already.
        usual = np.median([_count_within(other, points, 0.0) for other in others], axis=0)
        masses.append(points)
        own_masses.append(points[count >= _MIN_GENES + _WIDTH * usual])
    return masses if _is_artefact(_mass_numbers(sample, own_masses) == 0, sample) else []


def _count_within(ascending: Floats, points: Floats, radius: Floats | float) -> Indices:
    ends = np.searchsorted(ascending, points + radius, side="right")
    return ends - np.searchsorted(ascending, points - radius)


def _mass_numbers(values: Floats, masses: list[Floats]) -> Indices:
    """The lowest point masses of all columns are one count, and so are the next."""
    numbers = np.empty(values.shape, np.int64)
    for column, (cells, own) in enumerate(zip(values.T, masses, strict=True)):
        places = np.searchsorted(own, cells)
        numbers[:, column] = np.where(np.append(own, np.nan)[places] == cells, places, _UNTIED)
    return numbers


def _is_artefact(is_tied: Flags, sample: Floats) -> bool:
    """Processing touches many cells, and each gene in samples of its own.

    The genes of a bicluster without noise agree exactly too, but all in the same samples.
    """
    if is_tied.mean() <= _MIN_SHARE:
        return False
    is_free = np.packbits(~is_tied & ~np.isnan(sample), axis=1)
    pattern = np.unique(is_free.view(f"V{is_free.shape[1]}").ravel(), return_inverse=True)[1]
    n_cells = np.sort(np.bincount(pattern, is_tied.sum(axis=1)))[::-1]
    return bool(n_cells[: max(1, sample.shape[1] // 4)].sum() < 0.7 * n_cells.sum())


def _tied(values: Floats, numbers: Indices) -> Floats:
    """The cells of a row that share a number get their mean."""
    rows, columns = np.nonzero(numbers != _UNTIED)
    cells = values[rows, columns]
    keys = rows * (numbers.max(initial=0) + 1) + numbers[rows, columns]
    _, first, tie = np.unique(keys, return_index=True, return_inverse=True)
    # Summing differences leaves equal cells exactly as they are.
    means = cells[first] + np.bincount(tie, cells - cells[first][tie]) / np.bincount(tie)
    restored = values.copy()
    restored[rows, columns] = means[tie]
    return restored


def _modes(points: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """For each row, the value that most points lie at to within their radius, and their number.

    The number is 0 unless the points are a point mass. Points that are NaN are left out.
    """
    ends = np.hstack([points - radii, points + radii])
    by_place = ends.argsort(axis=1)
    ends = np.take_along_axis(ends, by_place, axis=1)
    depths = np.where(np.isnan(ends), 0, np.where(by_place < points.shape[1], 1, -1)).cumsum(axis=1)
    rows, deepest = np.arange(len(points)), depths.argmax(axis=1)
    distances = np.abs(points - (ends[rows, deepest] + ends[rows, deepest + 1])[:, None] / 2)
    is_at = distances <= radii
    count, weights = is_at.sum(axis=1), np.where(is_at, (radii / _WIDTH) ** -2.0, 0)
    around = (distances <= _WIDTH * radii).sum(axis=1) - count
    modes = np.nansum(points * weights, axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
    return modes, np.where(count >= 2 + _CONTRAST * around / (_WIDTH - 1), count, 0)


def _quotients(above: Floats, below: Floats, steps: Floats, margin: int) -> tuple[Floats, Floats]:
    """Quotients of rounded differences, and their errors.

    They are NaN if they are vague, or if two of their three cells tie to within ``margin`` steps.
    """
    is_clear = np.minimum(np.abs(above), np.abs(above - below)) > margin * steps
    below = np.where(np.abs(below) > 2 * _WIDTH * steps, below, np.nan)
    quotients = np.where(is_clear, above, np.nan) / below
    return quotients, steps * (1 + np.abs(quotients)) / np.abs(below)


def _offsets(sample: Floats, rounding: _Rounding, margin: int) -> Floats | None:
    """The samples' offsets, up to shift and scale, or None if the genes share no lines."""
    sample = sample[:: len(sample) // _MAX_RATIOS + 1]
    sample = np.where(np.abs(sample) < 1e100, sample, np.nan)
    steps, n_cols, random = rounding.row_steps(sample).T, sample.shape[1], np.random.default_rng(0)

    # On a coarse grid, genes that are merely alike would seem to lie on one line.
    if np.median(_ranges(sample) / steps) < _MIN_STEPS:
        return None

    def ratios(rows: Floats, low: int, high: int, columns: Indices) -> tuple[Floats, Floats]:
        rises = rows.T[columns] - rows[:, low]
        return _modes(*_quotients(rises, rows[:, high] - rows[:, low], steps, margin))

    def support(rows: Floats, columns: Indices) -> float:
        return float(np.median(ratios(rows, columns[0], columns[1], columns[2:7])[1]))

    trials = [random.permutation(n_cols) for _ in range(_N_ANCHORS)]
    best = max(trials, key=lambda columns: support(sample, columns))
    # Whole numbers have simple ratios too, but keep them when each row is shuffled.
    by_chance = support(random.permuted(sample, axis=1), best)
    if support(sample, best) < 2 * _MIN_GENES + _CONTRAST * by_chance:
        return None
    low, high = best[:2]
    offsets, counts = ratios(sample, low, high, np.arange(n_cols))
    offsets[counts < _MIN_GENES] = np.nan
    offsets[[low, high]] = 0, 1
    # All genes with a line, and not just those through the two anchors, now correct the offsets.
    for _ in range(2):
        slopes, numbers = _lines(sample, offsets, rounding)
        on_main = _on_largest(numbers)
        heights = row_medians(np.where(on_main, sample - slopes * offsets, np.nan))[:, None]
        slopes[~on_main.any(axis=1)] = np.nan
        cells = np.where(_is_true_tie(sample), np.nan, sample)
        offsets, counts = _modes(((cells - heights) / slopes).T, steps / np.abs(slopes.T))
        offsets[counts < _MIN_GENES] = np.nan
    on_main = _on_largest(_lines(sample, offsets, rounding)[1])
    return offsets if _is_artefact(on_main, sample) else None


def _ranges(rows: Floats) -> Floats:
    return np.nan_to_num(np.fmax.reduce(rows, axis=1) - np.fmin.reduce(rows, axis=1))


def _is_true_tie(rows: Floats) -> Flags:
    return _sizes(_runs(rows, np.zeros((len(rows), 1)))) > 2


def _lines(rows: Floats, offsets: Floats, rounding: _Rounding) -> tuple[Floats, Indices]:
    """Each row's slope, and for each cell the number of the line of that slope that it lies on."""
    steps, n_cols = rounding.row_steps(rows), rows.shape[1]
    low, high = np.triu_indices(n_cols, 1)
    runs = offsets[high] - offsets[low]
    usable = np.flatnonzero(np.abs(runs) > 1e-3 * np.fmax.reduce(np.abs(runs)))
    if not len(usable):
        return np.full(steps.shape, np.nan), np.full(rows.shape, _UNTIED)
    pairs = usable[:: len(usable) // _MAX_PAIRS + 1]
    rises = rows[:, high[pairs]] - rows[:, low[pairs]]
    rises[rises == 0] = np.nan
    slopes, votes = _modes(rises / runs[pairs], 1.5 * steps / np.abs(runs[pairs]))
    slopes = np.where((votes >= 3) & (slopes != 0), slopes, np.nan)[:, None]
    heights = rows - slopes * offsets
    numbers = _runs(heights, 2 * steps)
    # A line needs more cells than chance would put within the rounding of each other.
    log_crowding = np.log(4 * n_cols * steps / np.fmax(_ranges(rows)[:, None], steps))
    sizes = _sizes(numbers)
    log_factorials = np.array([math.lgamma(count + 1) for count in range(n_cols + 1)])
    log_expected = math.log(n_cols) + (sizes - 1) * log_crowding - log_factorials[sizes]
    return slopes, np.where((sizes > 1) & (log_expected < math.log(0.1)), numbers, _UNTIED)


def _runs(rows: Floats, tolerance: Floats) -> Indices:
    """Number each row's cells so that those within the tolerance of each other share a number."""
    by_value, numbers = rows.argsort(axis=1), np.zeros(rows.shape, np.int64)
    is_new = ~(np.diff(np.take_along_axis(rows, by_value, axis=1), axis=1) <= tolerance)
    np.put_along_axis(numbers, by_value[:, 1:], is_new.cumsum(axis=1), axis=1)
    return numbers


def _sizes(numbers: Indices) -> Indices:
    """For each cell, how many in its row have its number."""
    keys = numbers + 1 + (numbers.shape[1] + 1) * np.arange(len(numbers))[:, None]
    return np.where(numbers == _UNTIED, 0, np.bincount(keys.ravel())[keys])


def _on_largest(numbers: Indices) -> Flags:
    largest = np.take_along_axis(numbers, _sizes(numbers).argmax(axis=1)[:, None], axis=1)
    return (numbers == largest) & (largest != _UNTIED)


def _tied_on_lines(values: Floats, offsets: Floats, rounding: _Rounding) -> Floats:
    parts = np.array_split(values, len(values) // 1000 + 1)
    usable = (np.where(np.abs(part) < 1e100, part, np.nan) for part in parts)
    numbers = (_lines(part, offsets, rounding)[1] for part in usable)
    return np.concatenate(list(map(_tied, parts, numbers)))

"""The tables of a calibration and of its predictions, which its class and its report read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ordomics.arrays import Floats
from ordomics.io.tsv import Cell, read_tsv, write_tsv

CURVES = "curves.tsv"
REPLICATES = "replicates.tsv"

ACCEPTED, BELOW_LIMIT, ABOVE_RANGE, UNKNOWN = STATUSES = (
    "accepted",
    "below_limit",
    "above_range",
    "unknown",
)

_MAX_NAMES = 3
_CONTROLS = ("qc", "quality", "control", "ctrl")
_BOUNDS = ("", "_low", "_high")


class LevelEstimates(NamedTuple):
    """The content of ``predictions.tsv``. Arrays have one sample a row and one target a column."""

    samples: Sequence[str]
    targets: Sequence[str]
    gases: np.ndarray
    """The gas whose calibration was used. It is empty if the standards had no labels."""
    bounds: Floats
    """The estimates, their lower bounds and their upper bounds."""
    statuses: np.ndarray
    known: Floats
    """NaN where the true level is not known."""
    novelty: Floats
    remarks: np.ndarray
    dilutions: Floats
    """The factors that the estimates were multiplied by."""
    unclipped: Floats
    """The estimates before they were kept within the range. Errors are those of these."""

    @property
    def sample_statuses(self) -> np.ndarray:
        """A mixture is below the limit only if all its targets are."""
        order = (ABOVE_RANGE, UNKNOWN, ACCEPTED)
        return np.select([(self.statuses == s).any(axis=1) for s in order], order, BELOW_LIMIT)

    def columns(self) -> dict[str, list[Cell]]:
        columns: dict[str, Sequence[str] | np.ndarray] = {
            "sample": self.samples,
            "status": self.sample_statuses,
        }
        for n, name in enumerate(self.targets):
            columns |= {
                name + end: own[:, n] for end, own in zip(_BOUNDS, self.bounds, strict=True)
            }
            if len(self.targets) > 1:
                columns[f"{name}_status"] = self.statuses[:, n]
            if not np.isnan(self.known[:, n]).all():
                columns[f"{name}_known"] = self.known[:, n]
                columns[f"{name}_unclipped"] = self.unclipped[:, n]
        if any(self.gases):
            columns["gas"] = self.gases
        if (self.dilutions != 1).any():
            columns["dilution_factor"] = self.dilutions
        columns |= {"novelty": self.novelty, "remark": self.remarks}
        return {name: np.asarray(cells).tolist() for name, cells in columns.items()}


def clashing_headings(targets: Sequence[str]) -> list[str]:
    """The headings that ``predictions.tsv`` would have twice with these targets."""
    own = [name + end for name in targets for end in (*_BOUNDS, "_status", "_known", "_unclipped")]
    headings = ["sample", "status", "gas", "dilution_factor", "novelty", "remark", *own]
    return sorted({name for name in headings if headings.count(name) > 1})


def write_estimates(path: Path, estimates: LevelEstimates) -> None:
    columns = estimates.columns()
    write_tsv(path, list(columns), zip(*columns.values(), strict=True))


def read_estimates(path: Path, targets: Sequence[str]) -> LevelEstimates:
    rows = list(read_tsv(path))

    def texts(*headings: str) -> np.ndarray:
        return np.array([[row.get(name, "") for name in headings] for row in rows], object)

    def numbers(*headings: str) -> Floats:
        cells = texts(*headings)
        return np.where(cells == "", "nan", cells).astype(float)

    unclipped = numbers(*(f"{name}_unclipped" for name in targets))
    return LevelEstimates(
        texts("sample")[:, 0].tolist(),
        targets,
        texts("gas")[:, 0],
        np.array([numbers(*(name + end for name in targets)) for end in _BOUNDS]),
        texts(*(f"{name}_status" for name in targets)) if len(targets) > 1 else texts("status"),
        numbers(*(f"{name}_known" for name in targets)),
        numbers("novelty")[:, 0],
        texts("remark")[:, 0],
        np.nan_to_num(numbers("dilution_factor")[:, 0], nan=1),
        np.where(np.isnan(unclipped), numbers(*targets), unclipped),
    )


class ReplicateSummary(NamedTuple):
    """A row of ``replicates.tsv``. A CV and a recovery are in percent."""

    sample: str
    gas: str
    target: str
    known: float | None
    dilution_factor: float
    n: int
    status: str
    mean: float | None
    sd: float | None
    cv: float | None
    recovery: float | None


def replicates_of(estimates: LevelEstimates, names: Sequence[str]) -> Iterator[ReplicateSummary]:
    """Samples go together by their ``names``, and those with no namesake by their known level.

    An estimate above the range or off the pattern is no number, so its replicates get none. The
    others count unclipped, or two at the end of the range would agree exactly.
    """
    groups: dict[tuple[object, ...], list[int]] = {}
    uses = Counter(names)
    for row, (name, known) in enumerate(zip(names, estimates.known, strict=True)):
        is_named = uses[name] > 1 or np.isnan(known).any()
        kind = name if is_named else name.lower().startswith(_CONTROLS)
        key = kind, estimates.gases[row], estimates.dilutions[row], known.tobytes()
        groups.setdefault(key, []).append(row)
    for rows, (n, target) in product(groups.values(), enumerate(estimates.targets)):
        values, known = estimates.unclipped[rows, n], estimates.known[rows[0], n]
        status = max(estimates.statuses[rows, n], key=STATUSES.index)
        mean = float(values.mean()) if status in (ACCEPTED, BELOW_LIMIT) else None
        sd = float(values.std(ddof=1)) if mean is not None and len(rows) > 1 else None
        own = list(dict.fromkeys(names[row] for row in rows))
        yield ReplicateSummary(
            ", ".join(own[:_MAX_NAMES]) + ", ..." * (len(own) > _MAX_NAMES),
            estimates.gases[rows[0]],
            target,
            None if np.isnan(known) else float(known),
            float(estimates.dilutions[rows[0]]),
            len(rows),
            status,
            mean,
            sd,
            100 * sd / abs(mean) if mean and sd is not None else None,
            float(100 * mean / known) if mean is not None and known > 0 else None,
        )


class CurvePoint(NamedTuple):
    """A row of ``curves.tsv``: a standard, or with no sample a point of the fitted curve."""

    gas: str
    target: str
    signal: str
    sample: str
    level: float
    value: float


def read_curves(path: Path) -> list[CurvePoint]:
    lines = [list(line.values()) for line in read_tsv(path)]
    return msgspec.convert(lines, list[CurvePoint], strict=False)


def read_replicates(path: Path) -> list[dict[str, str]]:
    """Folders in format 2 have none."""
    return list(read_tsv(path)) if path.exists() else []

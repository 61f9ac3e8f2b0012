"""The tables of a calibration and of its predictions, which its class and its report read."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ordomics.arrays import Floats
from ordomics.io.tsv import Cell, read_tsv, write_tsv

CURVES = "curves.tsv"

ACCEPTED, BELOW_LIMIT, ABOVE_RANGE, UNKNOWN = STATUSES = (
    "accepted",
    "below_limit",
    "above_range",
    "unknown",
)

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
        if any(self.gases):
            columns["gas"] = self.gases
        columns |= {"novelty": self.novelty, "remark": self.remarks}
        return {name: np.asarray(cells).tolist() for name, cells in columns.items()}


def clashing_headings(targets: Sequence[str]) -> list[str]:
    """The headings that ``predictions.tsv`` would have twice with these targets."""
    own = [name + end for name in targets for end in (*_BOUNDS, "_status", "_known")]
    headings = ["sample", "status", "gas", "novelty", "remark", *own]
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

    return LevelEstimates(
        texts("sample")[:, 0].tolist(),
        targets,
        texts("gas")[:, 0],
        np.array([numbers(*(name + end for name in targets)) for end in _BOUNDS]),
        texts(*(f"{name}_status" for name in targets)) if len(targets) > 1 else texts("status"),
        numbers(*(f"{name}_known" for name in targets)),
        numbers("novelty")[:, 0],
        texts("remark")[:, 0],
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

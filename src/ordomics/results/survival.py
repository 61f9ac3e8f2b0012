"""The Cox models of the biclusters, in ``survival.tsv``, and the follow-up that they rest on."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ordomics.arrays import Floats, Ints
from ordomics.io.tsv import read_tsv, write_tsv

SURVIVAL = "survival.tsv"
FOLLOW_UP = "follow_up.tsv"


class HazardRatio(NamedTuple):
    """One bicluster's Cox model: a row of ``survival.tsv``."""

    bicluster: int
    hazard_ratio: float
    """For each standard deviation of the eigengene. `low` and `high` are its 95% interval."""
    low: float
    high: float
    p: float
    q: float


class FollowUp(NamedTuple):
    """The subjects of the Cox models."""

    time_heading: str
    subjects: Ints
    """Each sample's subject, numbered from 0, or -1 if the sample was not used."""
    times: Floats
    events: Floats
    """By subject, as the times are. It is 1 for an event, and 0 for a censored time."""


class Survival(NamedTuple):
    """All that the figures of survival show, besides the eigengenes."""

    ratios: Sequence[HazardRatio]
    follow_up: FollowUp


def write_survival(folder: Path, survival: Survival, samples: Sequence[str]) -> None:
    write_tsv(folder / SURVIVAL, HazardRatio._fields, survival.ratios)
    heading, subjects, times, events = survival.follow_up
    lines = (
        [name, own + 1, float(times[own]), int(events[own])] if own >= 0 else [name, *[None] * 3]
        for name, own in zip(samples, subjects.tolist(), strict=True)
    )
    write_tsv(folder / FOLLOW_UP, ["sample", "subject", f"time ({heading})", "event"], lines)


def read_survival(folder: Path) -> Survival | None:
    if not (folder / SURVIVAL).exists():
        return None
    lines = [list(line.values()) for line in read_tsv(folder / SURVIVAL)]
    rows = list(read_tsv(folder / FOLLOW_UP))
    table = np.array([[float(cell or 0) for cell in list(row.values())[1:]] for row in rows])
    subjects = table[:, 0].astype(np.int64) - 1
    numbers, firsts = np.unique(subjects, return_index=True)
    heading = list(rows[0])[2].removeprefix("time (").removesuffix(")")
    follow_up = FollowUp(heading, subjects, *table[firsts[numbers >= 0], 1:].T)
    return Survival(msgspec.convert(lines, list[HazardRatio], strict=False), follow_up)

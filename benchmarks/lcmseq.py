"""Uno's LCMseq, in C, as a peer. Its library (AGPL) is run, never shipped."""

import subprocess
import sys
import time
from importlib.metadata import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

_LAUNCHER = """
import sys, time
sys.path.insert(0, sys.argv[1])
import _lcmseqlib
start = time.perf_counter()
_lcmseqlib.lcmseq_run(["C", "-l", "2", *sys.argv[2:]])
print(time.perf_counter() - start, file=sys.stderr)
"""


class Counted(NamedTuple):
    by_length: dict[int, int]
    search: float
    whole: float


def write_sequences(path: Path, values: np.ndarray) -> None:
    """Each row's measured columns in rising order; ties rise with position."""
    orders = (np.argsort(row, kind="stable")[: np.count_nonzero(row == row)] for row in values)
    path.write_text("".join(" ".join(map(str, order)) + "\n" for order in orders))


def run(sequences: Path, min_rows: int) -> Counted:
    """Count all orders of two columns or more."""
    [library] = (file.locate() for file in files("nysol") if file.name.startswith("_lcmseqlib."))
    command = [sys.executable, "-c", _LAUNCHER, library.parent, sequences, str(min_rows)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    whole = time.perf_counter() - start
    _, *counts = map(int, done.stdout.split())
    by_length = {length: count for length, count in enumerate(counts) if count}
    return Counted(by_length, float(done.stderr.split()[-1]), whole)

"""How fast a clean TSV is read, beside pandas: ``uv run python -m benchmarks.reading``."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row, process, require, seconds
from ordomics import read_matrix

SHAPES = {
    "floats": [(200_000, 8), (22_000, 60), (2_500, 600), (200, 20_000)],
    "counts": [(500_000, 6), (60_000, 64), (3_000, 2_000), (300, 20_000)],
    "sparse counts": [(20_000, 280), (2_000, 3_000)],
}
REPEATS = 7


def write(folder: Path, kind: str, n_rows: int, n_columns: int) -> Path:
    rng = np.random.default_rng(0)
    shape = n_rows, n_columns
    if kind == "floats":
        values = rng.normal(8, 2, shape).round(5)
    else:
        depth = 2 if kind == "counts" else -3
        values = rng.poisson(rng.lognormal(depth, 2.5, (n_rows, 1)), shape)
    path = folder / f"{kind}_{n_rows}x{n_columns}.tsv"
    with path.open("w") as file:
        print("gene", *(f"sample{i}" for i in range(n_columns)), sep="\t", file=file)
        for i, row in enumerate(values):
            file.write(f"ENSG{i:011}\t" + "\t".join(map(str, row.tolist())) + "\n")
    return path


def in_turns(*calls: Callable[[], object]) -> list[float]:
    """Median seconds. The calls take turns, so that a busy moment slows them all."""
    rounds = [[seconds(call) for call in calls] for _ in range(REPEATS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def beside_pandas(path: Path) -> list[float]:
    frame, matrix = pd.read_csv(path, sep="\t", index_col=0), read_matrix(path)
    require(matrix.rows == tuple(frame.index) and np.allclose(matrix.values, frame), path.name)
    return in_turns(lambda: read_matrix(path), lambda: pd.read_csv(path, sep="\t"))


def speed(folder: Path) -> None:
    print_header("Table", "MB", "ordomics", "pandas", "Ratio")
    for kind, shapes in SHAPES.items():
        for n_rows, n_columns in shapes:
            path = write(folder, kind, n_rows, n_columns)
            ours, theirs = beside_pandas(path)
            name, size = f"{n_rows:,} x {n_columns:,} {kind}", f"{path.stat().st_size / 1e6:.0f}"
            print_row([name, size, f"{ours:.3f} s", f"{theirs:.3f} s", f"{ours / theirs:.2f}x"])


def peak_megabytes(path: Path) -> float:
    code = "import sys, ordomics; ordomics.read_matrix(sys.argv[1])"
    return process(sys.executable, "-c", code, path).megabytes


def growth(folder: Path) -> None:
    print_header("Rows of 64 columns", "60,000", "600,000", "Ratio")
    for kind in ("floats", "counts"):
        paths = [write(folder, kind, n_rows, 64) for n_rows in (60_000, 600_000)]
        few, many = in_turns(*(partial(read_matrix, path) for path in paths))
        print_row([f"Time, {kind}", f"{few:.3f} s", f"{many:.3f} s", f"{many / few:.1f}x"])
        imports = peak_megabytes(write(folder, kind, 2, 64))
        few, many = (peak_megabytes(path) - imports for path in paths)
        print_row([f"Memory, {kind}", f"{few:.0f} MB", f"{many:.0f} MB", f"{many / few:.1f}x"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
        growth(Path(scratch))

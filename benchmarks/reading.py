"""How fast a clean TSV is read, beside pandas: ``uv run python -m benchmarks.reading``."""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row, process, require, seconds, typical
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


def beside_pandas(path: Path) -> tuple[float, float]:
    """Median seconds. The two take turns, so that a busy moment slows both."""
    frame, matrix = pd.read_csv(path, sep="\t", index_col=0), read_matrix(path)
    require(matrix.rows == tuple(frame.index) and np.allclose(matrix.values, frame), path.name)
    calls = (lambda: read_matrix(path), lambda: pd.read_csv(path, sep="\t"))
    ours, theirs = zip(*([seconds(call) for call in calls] for _ in range(REPEATS)), strict=True)
    return median(ours), median(theirs)


def speed(folder: Path) -> None:
    print_header("Table", "MB", "ordomics", "pandas", "Ratio")
    for kind, shapes in SHAPES.items():
        for n_rows, n_columns in shapes:
            path = write(folder, kind, n_rows, n_columns)
            ours, theirs = beside_pandas(path)
            name, size = f"{n_rows:,} x {n_columns:,} {kind}", f"{path.stat().st_size / 1e6:.0f}"
            print_row([name, size, f"{ours:.3f} s", f"{theirs:.3f} s", f"{ours / theirs:.2f}x"])


def cost(path: Path, smallest: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes beyond those of a process that reads next to nothing."""
    code = "import sys, ordomics; ordomics.read_matrix(sys.argv[1])"
    peak, base = (process(sys.executable, "-c", code, file).megabytes for file in (path, smallest))
    return typical(lambda: seconds(lambda: read_matrix(path)), REPEATS), peak - base


def growth(folder: Path) -> None:
    print_header("Rows of 60 columns", "22,000", "220,000", "Ratio")
    for kind in ("floats", "counts"):
        smallest = write(folder, kind, 2, 60)
        small, large = (cost(write(folder, kind, n, 60), smallest) for n in (22_000, 220_000))
        for name, form, few, many in zip(
            ("Time", "Memory"), ("{:.3f} s", "{:.0f} MB"), small, large, strict=True
        ):
            print_row([f"{name}, {kind}", *map(form.format, (few, many)), f"{many / few:.1f}x"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
        growth(Path(scratch))

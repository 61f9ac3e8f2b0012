"""How well, and how fast, ``discover`` finds: ``uv run python -m benchmarks.discovery``.

Name parts (planted, noise, blur, classes, scale) to run only those.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, ordomics, print_header, print_row
from benchmarks.reference import class_matches, matrix_path, planted_sets
from benchmarks.simulated import NOISE, plant, recovery_and_relevance
from ordomics import discover, read_matrix


def planted() -> None:
    lines = []
    for path, truth in planted_sets(DATA):
        if "typeIII" not in path.name:
            result = discover(path, threads=1)
            lines.append([*recovery_and_relevance(truth, result), result.run["seconds"]["search"]])
    peers = pd.read_csv(DATA / "planted" / "peers.tsv", sep="\t")
    peers = peers[~peers["set"].str.contains("typeIII")].drop(columns="set").groupby("peer")
    tools = {"ordomics": np.array(lines)} | {name: t.to_numpy()[:, 1:] for name, t in peers}
    print_header("Tool", "Recovery", "Relevance", "Lowest of either", "Seconds in all")
    for name, table in tools.items():
        means = [f"{mean:.3f}" for mean in table[:, :2].mean(axis=0)]
        print_row([name, *means, f"{table[:, :2].min():.2f}", f"{table[:, 2].sum():.1f}"])


def noise() -> None:
    sizes = {(600, 24): 20, (10_000, 12): 5}
    print_header("Simulated noise", *(f"{r:,} x {c}, of {runs}" for (r, c), runs in sizes.items()))
    for kind, draw in NOISE.items():
        counts = [
            sum(len(discover(draw(np.random.default_rng([1, n]), shape))) > 0 for n in range(runs))
            for shape, runs in sizes.items()
        ]
        print_row([kind, *counts])


def blur() -> None:
    levels = [0, 0.02, 0.05, 0.1, 0.2, 0.4]
    print_header("Blocks", *(f"Noise {level}" for level in levels))
    for block in [(80, 8), (25, 15), (10, 30), (3, 45)]:
        cells = []
        for level in levels:
            scores = []
            for seed in range(2):
                random = np.random.default_rng(seed)
                values = random.normal(size=(500, 60))
                truth = plant(random, values, [block] * 3, noise=level, mirrored=0.25)
                scores.append(recovery_and_relevance(truth, discover(values)))
            cells.append("{:.2f} / {:.2f}".format(*np.mean(scores, axis=0)))
        print_row(["{} x {}".format(*block), *cells])


def classes() -> None:
    print_header("Galactose class", "Purity", "Share of the class")
    for name, (purity, share) in class_matches(DATA).items():
        print_row([name, f"{purity:.0%}", f"{share:.0%}"])


def scale() -> None:
    print_header("Matrix", "Biclusters", "Search", "Whole command", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        tenth, bladder = Path(folder) / "bladder_every_tenth_row.tsv", matrix_path(DATA, "bladder")
        read_matrix(bladder).to_frame()[::10].to_csv(tenth, sep="\t")
        for path in (tenth, bladder, matrix_path(DATA, "gasch")):
            usage, run = ordomics("discover", path, out=Path(folder) / "out")
            times = [f"{seconds:.1f} s" for seconds in (run["seconds"]["search"], usage.seconds)]
            print_row([path.name, run["n_biclusters"], *times, f"{usage.megabytes:.0f} MB"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, noise, blur, classes, scale)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()

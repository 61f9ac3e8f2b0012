"""Exact mining beside its peers: ``uv run --group benchmarks python -m benchmarks.mining``.

It needs Java and the reference data. Name parts (lcmseq, spmf, top, large, first, threads, screen,
memory) to run only those.
"""

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

from benchmarks import lcmseq, spmf
from benchmarks.measure import (
    DATA,
    ordomics,
    print_header,
    print_row,
    process,
    require,
    seconds,
    typical,
)
from benchmarks.reference import DEEP, MINED, Mined, matrix_path
from ordomics import load_result, read_matrix
from ordomics.biclusters.exact.anchors import Anchors
from ordomics.engine.kernels.ranks import rank_rows


def mine_arguments(line: Mined) -> list[object]:
    thresholds = ["--min-rows", line.min_rows, "--min-cols", line.min_cols, "--ties", line.ties]
    return ["mine", matrix_path(DATA, line.matrix), *thresholds]


def search_seconds(*arguments: object, threads: int, out: Path, repeats: int = 5) -> float:
    command = [*arguments, "--count", "--no-report", "--threads", threads]
    return typical(lambda: ordomics(*command, out=out)[1]["seconds"]["search"], repeats)


def stored_patterns(folder: Path) -> dict[tuple[int, ...], int]:
    result = load_result(folder)
    row_of, column_of = (
        {name: position for position, name in enumerate(names)}
        for names in (result.matrix.rows, result.matrix.columns)
    )
    return {
        tuple(column_of[name] for name in each.columns): hash(frozenset(map(row_of.get, each.rows)))
        for each in result
    }


def race_spmf(line: Mined, work: Path) -> list[tuple[float, float]]:
    """SPMF's and our seconds: for the search, the whole command, and counting all orders."""
    arguments, out = mine_arguments(line), work / "out"
    sequences, patterns = work / "sequences.txt", work / "patterns.txt"
    spmf.write_sequences(sequences, read_matrix(matrix_path(DATA, line.matrix)).values)

    bide = spmf.run("BIDE+", sequences, patterns, line.min_rows, list_rows=True)
    whole = typical(lambda: ordomics(*arguments, out=out)[0].seconds)
    require(stored_patterns(out) == spmf.read_patterns(patterns), f"BIDE+ on {line.matrix}")
    search = search_seconds(*arguments, threads=1, out=out)

    prefix_span = spmf.run("PrefixSpan", sequences, patterns, line.min_rows, list_rows=False)
    search_all = search_seconds(*arguments, "--kind", "all", threads=1, out=out)
    require(len(load_result(out)) == spmf.count_patterns(patterns), f"PrefixSpan on {line.matrix}")
    return [(bide, search), (bide, whole), (prefix_span, search_all)]


def against_spmf(work: Path) -> None:
    lines = [line for line in MINED if line.ties == "break"]
    races = zip(*(race_spmf(line, work) for line in lines), strict=True)
    names = ["Search, BIDE+", "Whole command, BIDE+", "Search with `--kind all`, PrefixSpan"]
    print_header("ordomics, peer", *(line.matrix for line in lines), "Geometric mean")
    for name, times in zip(names, races, strict=True):
        cells = [f"{ours:.3f} s, {peer:.1f} s" for peer, ours in times]
        print_row([name, *cells, f"{geometric_mean(peer / ours for peer, ours in times):.1f}x"])


def against_lcmseq(work: Path) -> None:
    print_header(
        "Matrix, least rows", "Orders", "LCMseq", "Search", "Ratio", "Whole command", "Ratio"
    )
    ratios, sequences, out = [], work / "sequences.txt", work / "out"
    for matrix, min_rows in (("gal", 2), ("hedenfalk", 10), ("tavazoie", 5), ("spellman", 60)):
        path = matrix_path(DATA, matrix)
        lcmseq.write_sequences(sequences, read_matrix(path).values)
        peer = sorted(
            (lcmseq.run(sequences, min_rows) for _ in range(3)), key=lambda run: run.search
        )[1]
        arguments = [*mine_arguments(Mined(matrix, min_rows, 2, 0, ties="break")), "--kind", "all"]
        search = search_seconds(*arguments, threads=1, out=out)
        command = [*arguments, "--count", "--no-report", "--threads", 1]
        whole = typical(lambda: ordomics(*command, out=out)[0].seconds, 5)  # noqa: B023
        by_length = load_result(out).to_frame().groupby("n_cols")["count"].sum().to_dict()
        require(by_length == peer.by_length, f"LCMseq on {matrix}")
        ratios.append((peer.search / search, peer.whole / whole))
        cells = [f"{matrix}, {min_rows}", f"{sum(by_length.values()):,}", f"{peer.search:.2f} s"]
        for ours, ratio in zip((search, whole), ratios[-1], strict=True):
            cells += [f"{ours:.3f} s", f"{ratio:.1f}x"]
        print_row(cells)
    search, whole = (f"{geometric_mean(each):.1f}x" for each in zip(*ratios, strict=True))
    print_row(["Geometric mean", "", "", "", search, "", whole])


def top(work: Path) -> None:
    print_header("Matrix, K", "Lengths", "`--top`", "Counting each length", "Ratio")
    for matrix, count in (("gal", 1), ("gal", 10), ("hedenfalk", 1), ("hedenfalk", 10)):
        command = [
            "mine",
            matrix_path(DATA, matrix),
            "--normalize",
            "none",
            "--no-report",
            "--threads",
            1,
        ]
        runs = [ordomics(*command, "--top", count, out=work / "top")[1] for _ in range(3)]
        ours, counting = median(run["seconds"]["search"] for run in runs), 0.0
        best = load_result(work / "top").to_frame()
        require(best["proven"].all(), f"not every length of {matrix} is proven")
        for length, n_rows in best.groupby("n_cols")["n_rows"]:
            shape = ["--min-rows", n_rows.min(), "--min-cols", length, "--max-cols", length]
            _, run = ordomics(*command, *shape, "--kind", "all", "--count", out=work / "out")
            counting += run["seconds"]["search"]
            counts = sorted(load_result(work / "out").counts.items(), reverse=True)
            maxima = [rows for (rows, _), number in counts for _ in range(min(number, count))]
            require(maxima[:count] == n_rows.tolist(), f"{length} columns of {matrix}")
        cells = [f"{ours:.2f} s", f"{counting:.2f} s", f"{ours / counting:.2f}"]
        print_row([f"{matrix}, {count}", best["n_cols"].nunique(), *cells])


def large(work: Path) -> None:
    print_header("`--top 10`", "Whole command", "Peak memory", "Summary")
    for matrix in ("spellman", "bladder", "gasch"):
        usage, run = ordomics("mine", matrix_path(DATA, matrix), "--top", 10, out=work / "out")
        summary = " ".join(line.partition(":")[0] for line in run["summary"])
        print_row([matrix, f"{usage.seconds:.0f} s", f"{usage.megabytes:.0f} MB", summary])


def first(work: Path) -> None:
    """A first `mine`, with no kernel in the cache."""
    command = sys.executable, "-m", "ordomics", *mine_arguments(MINED[0]), "-o", work / "out"

    def without_cache() -> float:
        cache = f"NUMBA_CACHE_DIR={tempfile.mkdtemp(dir=work)}"
        return process("env", cache, *command, "--force", "-q").seconds

    print(f"\nA first `mine` takes {typical(without_cache):.1f} s.")


def threads(work: Path) -> None:
    print_header("Search", "One thread", "Two threads", "Ratio")
    for line in (Mined("spellman", 40, 5, 0), Mined("bladder", 3, 24, 0)):
        one, two = (
            search_seconds(*mine_arguments(line), threads=count, out=work / "out", repeats=3)
            for count in (1, 2)
        )
        name = f"{line.matrix}, {line.min_rows} rows, {line.min_cols} columns"
        print_row([name, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}x"])


@numba.njit
def patience_lengths(ascending: np.ndarray, ranks: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The usual way: the longest rising run of a row's ranks, taken in the anchor's order."""
    lengths = np.empty((len(anchors), len(ranks)), np.int16)
    piles = np.empty(ranks.shape[1], ranks.dtype)
    for index, anchor in enumerate(anchors):
        for row in range(len(ranks)):
            n_piles = 0
            for column in ascending[anchor]:
                rank, low, size = ranks[row, column], 0, n_piles + 1
                while size > 1:  # Halving without a branch is the fastest search here.
                    half = size >> 1
                    low += half * (piles[np.uint64(low + half - 1)] < rank)
                    size -= half
                piles[np.uint64(low)] = rank
                n_piles = max(n_piles, low + 1)
            lengths[index, row] = n_piles
    return lengths


def screen(work: Path) -> None:
    path = matrix_path(DATA, "bladder")
    ranks = rank_rows(read_matrix(path).values)
    anchors, n_pairs = Anchors(ranks, mirror=False), ranks.n_rows * (ranks.n_rows - 1) // 2
    # Patience sorting is exact where the anchor has no ties.
    untied = np.flatnonzero(ranks.longest() == ranks.n_cols)
    sample = np.random.default_rng(0).choice(untied, 100, replace=False)
    tables = [
        plane[:, : ranks.n_cols].astype(np.uint8) for plane in (ranks.ascending, ranks.behind)
    ]
    screened = anchors.screen.lengths(sample, range(ranks.n_rows))
    require(np.array_equal(screened, patience_lengths(*tables, sample)), "pair screen")

    def screen_all() -> None:
        for block in anchors.blocks():
            anchors.later_lengths(range(block.start[0], block.stop[0]))

    ours = typical(lambda: seconds(screen_all))
    peer = typical(lambda: seconds(lambda: patience_lengths(*tables, sample)))
    peer *= n_pairs / screened.size
    whole = typical(lambda: ordomics("deep", path, out=work / "out")[0].seconds)
    print_header(f"All {n_pairs:,} pairs of bladder", "ordomics", "Patience sorting", "Ratio")
    for name, time in (("Pair screen, one thread", ours), ("`deep`, whole command", whole)):
        print_row([name, f"{time:.2f} s", f"{peer:.0f} s", f"{peer / time:.0f}x"])


def memory(work: Path) -> None:
    print_header("Command", "Biclusters", "Whole command", "Peak memory")
    runs = [(mine_arguments(line), line.closed) for line in MINED]
    runs += [([*mine_arguments(m), "--kind", "all"], m.every) for m in MINED if m.every]
    for line in DEEP:
        thresholds = ["--rows", line.rows, "--min-cols", line.min_cols, "--normalize", "none"]
        runs.append((["deep", matrix_path(DATA, line.matrix), *thresholds], line.groups))
    for arguments, expected in runs:
        usage, run = ordomics(*arguments, "--max-results", 20_000_000, out=work / "out")
        name = " ".join(str(getattr(each, "name", each)) for each in arguments)
        require(run["n_biclusters"] == expected, name)
        print_row([name, f"{expected:,}", f"{usage.seconds:.1f} s", f"{usage.megabytes:.0f} MB"])


def main() -> None:
    parts = {"lcmseq": against_lcmseq, "spmf": against_spmf}
    parts |= {part.__name__: part for part in (top, large, first, threads, screen, memory)}
    features = numba.config.CPU_FEATURES or get_host_cpu_features().flatten()
    print(
        "Vectors of", 512 if "+avx512f" in features else 256 if "+avx2" in features else 128, "bits"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()

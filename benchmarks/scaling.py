"""Workers, memory, forecasts and Ctrl-C: ``uv run python -m benchmarks.scaling``.

Name parts (workers, memory, forecasts, stopping) to run only those.
"""

import heapq
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import DATA, ordomics, print_header, print_row, require
from benchmarks.processes import LocalCluster, journal_size, start, wait_for
from benchmarks.reference import DEEP, MINED, matrix_path
from ordomics import estimate, read_matrix
from ordomics.biclusters.exact.miner import Miner
from ordomics.biclusters.settings import Groups, Steps, Thresholds
from ordomics.engine.executor import Executor, Queue

LONG = Thresholds(min_rows=17, min_cols=5)
LONG_FLAGS = f"--min-rows {LONG.min_rows} --min-cols {LONG.min_cols}"
LATENCY = 0.005


def workers(work: Path) -> None:
    path, seconds, sizes = matrix_path(DATA, "spellman"), [], set()
    command = ["mine", path, *LONG_FLAGS.split(), "--count", "--no-report"]
    with LocalCluster(work) as cluster:
        for count in (1, 2):
            cluster.add_worker()
            cluster.await_workers(count)
            run = ordomics(*command, "--scheduler", cluster.address, out=work / "out")[1]
            seconds.append(run["seconds"]["search"])
            sizes.add(run["n_biclusters"])
    require(len(sizes) == 1, "one worker and two")
    print_header(f"spellman, `{LONG_FLAGS} --count`", "One worker", "Two workers", "Ratio")
    print_row(
        ["Measured", *(f"{each:.1f} s" for each in seconds), f"{seconds[0] / seconds[1]:.2f}x"]
    )
    simulate(Miner(read_matrix(path).values, Steps()).plan(LONG, stored=False).search)


def simulate(search) -> None:
    """Replays measured unit times. A unit's rest can start only once it is back."""
    search.run(search.units()[0])  # This loads the kernels.
    measured, queue = {}, Queue(search.units())
    while queue:
        unit, begin = queue.pop(), time.perf_counter()
        rest = search.run(unit).rest
        measured[unit] = time.perf_counter() - begin, rest
        queue.add(rest)
    total = sum(seconds for seconds, _ in measured.values())
    print_header("Simulated workers", "Time", "Efficiency")
    for count in (16, 64, 256):
        queue, running, now = Queue(search.units()), [], 0.0
        while queue or running:
            while queue and len(running) < count:
                unit = queue.pop()
                heapq.heappush(running, (now + LATENCY + measured[unit][0], unit))
            now, unit = heapq.heappop(running)
            queue.add(measured[unit][1])
        print_row([count, f"{now:.2f} s", f"{total / count / now:.0%}"])


def memory(work: Path) -> None:
    print_header("gal, `--kind all --min-rows 2`", "Biclusters", "Peak memory")
    for cols in (13, 10):
        size = ["--kind", "all", "--min-rows", 2, "--min-cols", cols]
        usage, run = ordomics("mine", matrix_path(DATA, "gal"), *size, out=work / "out")
        print_row([f"{cols} columns", f"{run['n_biclusters']:,}", f"{usage.megabytes:.0f} MB"])


def forecasts(work: Path) -> None:
    lines = [(m.matrix, Thresholds(m.min_rows, m.min_cols), m.ties, m.closed) for m in MINED]
    lines += [(d.matrix, Groups(d.rows, min_cols=d.min_cols), "strict", d.groups) for d in DEEP]
    n_close = [0, 0]
    for name, query, ties, truth in lines:
        matrix = read_matrix(matrix_path(DATA, name))
        careful = estimate(matrix, ties=ties, normalize="none", **vars(query)).results
        miner = Miner(matrix.values, Steps(ties=ties))
        quick = miner.plan_with_scan(query, Executor(2), stored=False).cost.results
        for index, results in enumerate((careful, quick)):
            n_close[index] += truth / 3 <= results <= truth * 3
    print_header("Number of results within a factor of 3", "`--estimate`", "Before each search")
    print_row([f"Of the {len(lines)} reference searches", *n_close])


def stopping(work: Path) -> None:
    gasch, begin = matrix_path(DATA, "gasch"), time.perf_counter()
    hopeless = ["mine", gasch, "--min-rows", 2, "--min-cols", 5, "-o", work / "hopeless"]
    with start(*hopeless, stderr=subprocess.PIPE) as process:
        require("These finish" in process.communicate()[1], "the refusal")
    print_header("Stopping", "Seconds")
    print_row(["gasch at 2 rows and 5 columns is refused", f"{time.perf_counter() - begin:.1f}"])
    with start("deep", gasch, "--rows", 4, "--min-cols", 28, "-o", work / "long", "-q") as process:
        wait_for(lambda: journal_size(work / "long"))
        time.sleep(1)
        begin = time.perf_counter()
        process.send_signal(signal.SIGINT)
    require(process.returncode == 130, "the interrupt")
    print_row(["Ctrl-C in `deep` on gasch", f"{time.perf_counter() - begin:.2f}"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, memory, forecasts, stopping)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[chosen](Path(folder))

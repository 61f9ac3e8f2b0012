"""Timing of calls and of whole processes."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

DATA = Path(os.environ.get("ORDOMICS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    processor_seconds: float


def process(*command: object) -> Usage:
    """A small launcher runs the command: a child's peak memory starts at its parent's size."""
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)"
    )
    printed = subprocess.check_output([sys.executable, "-c", launcher, *map(str, command)])
    seconds, peak, processor = map(float, printed.split())
    return Usage(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, processor)


def ordomics(*arguments: object, out: Path) -> tuple[Usage, dict[str, Any]]:
    """Run a command. Also returns its run.json."""
    usage = process(sys.executable, "-m", "ordomics", *arguments, "-o", out, "--force", "-q")
    return usage, json.loads((out / "run.json").read_text())


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def typical(measure: Callable[[], float], repeats: int = 3) -> float:
    return median(measure() for _ in range(repeats))


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print_row("---" for _ in names)


def require(condition: bool, message: str) -> None:
    if not condition:
        raise SystemExit(f"The answers differ: {message}")

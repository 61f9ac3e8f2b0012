"""Real ordomics and Dask processes, on loopback."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
JOURNAL = ".ordomics-unfinished/scratch/journal"


def start(*arguments, **options):
    """Ctrl-C works, though a test runner in the background may have it ignored."""
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"{options.pop('first', 'pass')}; from ordomics.cli import main; main()"
    )
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, text=True, **options)


def start_preloaded(*arguments):
    """Run a command in a process that has its imports already, where the system can fork."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["ordomics.cli", "ordomics.biclusters.exact.mine"])
    else:
        context = multiprocessing.get_context("spawn")
    process = context.Process(target=_run_command, args=[list(map(str, arguments))])
    process.start()
    return process


def _run_command(arguments):
    from ordomics.cli import app

    app(arguments)


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def journal_size(folder):
    try:
        return (folder / JOURNAL).stat().st_size
    except FileNotFoundError:
        return 0


class LocalCluster(ExitStack):
    """A scheduler and one-thread workers, each a process of its own with its own folder."""

    def __init__(self, folder, scheduler_first="import sys"):
        super().__init__()
        self._folder, self.workers = folder, []
        file = folder / "scheduler.json"
        options = ["--port", "0", "--scheduler-file", file, "--preload", f"{scheduler_first}\n"]
        self.scheduler = self._start("scheduler", *options)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, first="pass"):
        code = f"import ordomics.biclusters.exact.miner, ordomics; {first}"
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--preload", f"{code}\n"]
        self.workers.append(self._start("worker", self.address, *options))

    def await_workers(self, count):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            wait_for(lambda: len(client.nthreads()) == count)

    def _start(self, *arguments):
        home = self._folder / f"process-{len(list(self._folder.iterdir()))}"
        home.mkdir()
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=home,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)},
            stderr=subprocess.DEVNULL,
        )
        self.callback(process.wait)
        self.callback(process.send_signal, getattr(signal, "SIGKILL", signal.SIGTERM))
        return process

import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import ordomics
from benchmarks.processes import JOURNAL, journal_size, start, start_preloaded, wait_for
from benchmarks.simulated import plant
from ordomics.engine import executor
from ordomics.engine.executor import Journal
from tests.cli.running import run

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.mark.parametrize("wanted", [5, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_kills_lose_and_repeat_nothing(wanted, job, tmp_path):
    """Each kill comes within half of a whole run's time, so they fall in all of its stages."""
    random, n_kills, out = np.random.default_rng(0), 0, tmp_path / "out-0"
    while n_kills < wanted:
        threads = random.integers(1, 3)
        process = start_preloaded(*job.command, "-o", out, "--resume", "--threads", threads, "-q")
        process.join(random.uniform(0.05, 0.5) * job.seconds)
        process.kill()
        process.join()
        if process.exitcode == 0:
            job.check(out)
            out = tmp_path / f"out-{n_kills}-{random.integers(10**9)}"
        else:
            assert process.exitcode < 0
            n_kills += 1
            with suppress(ordomics.InputError):  # Whatever opens must be whole.
                job.check(ordomics.load_result(out).folder)
    assert run(*job.command, "-o", out, "--resume").exit_code == 0
    job.check(out)


@posix_only
def test_an_interrupt_keeps_the_work_and_the_earlier_result(job, tmp_path):
    earlier = ordomics.deep(job.path, out=tmp_path).run
    with start(*job.command, "-o", tmp_path, "--force", stderr=subprocess.PIPE) as process:
        wait_for(lambda: journal_size(tmp_path))
        process.send_signal(signal.SIGINT)
        assert "--resume" in process.communicate()[1]
    assert process.returncode == 130
    assert ordomics.load_result(tmp_path).run == earlier
    assert "--resume" in run(*job.command, "-o", tmp_path).stderr
    assert run(*job.command, "-o", tmp_path, "--resume").exit_code == 0
    job.check(tmp_path)
    assert ordomics.load_result(tmp_path).run["units_resumed"] > 0


@posix_only
@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_and_resumes(job, tmp_path):
    """No file may grow past a size, which fails a write in mid-record as a full disk does."""
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))"
    with start(*job.command, "-o", tmp_path, "-q", first=limit, stderr=subprocess.PIPE) as process:
        [message] = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert "free space" in message
    assert "--resume" in message
    with pytest.raises(ordomics.InputError, match="did not finish"):
        ordomics.load_result(tmp_path)
    assert run(*job.command, "-o", tmp_path, "--resume").exit_code == 0
    job.check(tmp_path)


@pytest.fixture
def values():
    random = np.random.default_rng(1)
    values = random.normal(size=(300, 14))
    plant(random, values, [(20, 9)])
    return values


def interrupted(monkeypatch, search, after):
    """Returns the units that were finished by then."""
    finished, add = [], Journal.add

    def add_until(journal, unit, outcome):
        if len(finished) == after:
            raise KeyboardInterrupt
        finished.append(unit)
        add(journal, unit, outcome)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_until)
        with pytest.raises(KeyboardInterrupt):
            search()
    return finished


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("mine", {"min_rows": 4, "min_cols": 6}),
        ("mine", {"min_rows": 4, "min_cols": 6, "count": True}),
        ("mine", {"top": 3}),
        ("mine", {"top": 3, "effort": 1e-5}),
        ("deep", {"min_cols": 9, "mirror": True}),
        ("deep", {"rows": 3, "top": 2000}),
        ("discover", {}),
    ],
)
@pytest.mark.many_cases
def test_no_finished_unit_is_redone(function, options, values, tmp_path, monkeypatch):
    def search(**more):
        return getattr(ordomics, function)(values, threads=1, report=False, **options | more)

    started, work_on = [], executor.work_on
    monkeypatch.setattr(executor, "work_on", lambda *given: started.append(1) or work_on(*given))
    search()
    started.clear()  # The first search also loads the kernels.
    expected, n_units = search(), len(started)
    finished = interrupted(monkeypatch, lambda: search(out=tmp_path), after=n_units - 2)
    with (tmp_path / JOURNAL).open("ab") as journal:
        journal.write(b"\x20\0\0\0\0\0\0\0 a torn record")
    started.clear()
    resumed = search(out=tmp_path, resume=True)
    assert resumed.to_frame().to_json() == expected.to_frame().to_json()
    assert resumed.run["units_resumed"] == len(finished)
    assert len(started) <= 3


def test_a_changed_input_or_option_is_refused_and_loses_nothing(values, tmp_path, monkeypatch):
    size = {"min_rows": 4, "min_cols": 6, "out": tmp_path}
    interrupted(monkeypatch, lambda: ordomics.mine(values, **size), after=3)
    for finished in (False, True):
        with pytest.raises(ordomics.InputError, match="changed: matrix"):
            ordomics.mine(values * 2, resume=True, **size)
        with pytest.raises(ordomics.InputError, match="changed: mirror"):
            ordomics.mine(values, mirror=True, resume=True, **size)
        assert ordomics.mine(values, resume=True, **size).run["units_resumed"] == 3, finished

import socket
from functools import partial

import numpy as np
import pytest
from distributed import Client

import ordomics
from benchmarks.processes import LocalCluster, journal_size, start, wait_for
from benchmarks.simulated import plant
from ordomics.engine import dask_workers as dask_cluster
from tests.cli.running import run


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    without_ordomics = "import sys; sys.modules['ordomics'] = None"
    with LocalCluster(tmp_path_factory.mktemp("cluster"), without_ordomics) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        cluster.await_workers(2)
        yield cluster


def test_undisturbed(job, cluster, tmp_path):
    assert run(*job.command, "-o", tmp_path, "--scheduler", cluster.address).exit_code == 0
    job.check(tmp_path)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("mine", {"top": 3, "effort": 1e-3}),
        ("deep", {"rows": 3}),
        ("deep", {"min_cols": 9}),
        ("discover", {}),
    ],
)
@pytest.mark.many_cases
@pytest.mark.slow
def test_the_other_searches_with_a_client(cluster, function, options):
    random = np.random.default_rng(0)
    values, search = random.normal(size=(300, 14)), getattr(ordomics, function)
    plant(random, values, [(20, 9)])
    with Client(cluster.address, set_as_default=False) as client:
        before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert list(search(values, client=client, **options)) == list(search(values, **options))
        assert (
            sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before
        )


@pytest.mark.slow
def test_a_client_that_is_killed_resumes(job, cluster, tmp_path):
    command = [*job.command, "-o", tmp_path, "--scheduler", cluster.address]
    with start(*command) as process:
        wait_for(lambda: journal_size(tmp_path))
        process.kill()
    assert run(*command, "--resume").exit_code == 0
    job.check(tmp_path)


@pytest.mark.slow
def test_all_workers_are_killed_and_a_new_one_joins_in_mid_run(job, tmp_path):
    (home := tmp_path / "cluster").mkdir()
    with LocalCluster(home) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        cluster.await_workers(2)
        with start(*job.command, "-o", tmp_path / "out", "--scheduler", cluster.address) as process:
            for worker in list(cluster.workers):
                size = journal_size(tmp_path / "out")
                wait_for(lambda size=size: journal_size(tmp_path / "out") > size)
                worker.kill()
            cluster.add_worker()
            assert process.wait(120) == 0
    job.check(tmp_path / "out")


@pytest.mark.slow
def test_a_scheduler_that_is_absent_idle_or_of_another_version(job, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(dask_cluster, "FIRST_WORKER_SECONDS", 0)

    def error(address):
        done = run(*job.command, "-o", tmp_path / "out", "--scheduler", address)
        assert done.exit_code == 1
        assert not (tmp_path / "out").exists()
        return done.stderr

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "no Dask scheduler answers" in error(f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    with LocalCluster(tmp_path) as cluster:
        assert "no workers" in error(cluster.address)
        cluster.add_worker(first="import ordomics.version as v; v.__version__ = '0.0.1'")
        cluster.await_workers(1)
        assert "has ordomics 0.0.1" in error(cluster.address)


def test_a_worker_on_another_commit_is_refused(tmp_path):
    with LocalCluster(tmp_path) as cluster:
        cluster.add_worker(first="import ordomics.version as v; v.source_digest = lambda: 'other'")
        cluster.await_workers(1)
        with pytest.raises(ordomics.OrdomicsError, match=r"\(source other\).*same commit"):
            ordomics.mine([[1, 2], [3, 4]], min_rows=2, min_cols=2, scheduler=cluster.address)


class Pausing(ordomics.Progress):
    """Pauses workers in mid-search, as Dask does when their memory is nearly full."""

    def __init__(self, client, count):
        self.client, self.workers = client, sorted(client.nthreads())[:count]
        self.notices, self.is_searching = [], False

    def start(self, task):
        self.is_searching = task == "Searching"

    def advance(self, share):
        if self.is_searching:
            self.is_searching = False
            self.set_status("paused")

    def notice(self, text):
        self.notices.append(text)

    def set_status(self, name):
        def change(dask_worker):
            dask_worker.status = type(dask_worker.status)[name]

        self.client.run(change, workers=self.workers)


@pytest.mark.parametrize("n_paused", [1, 2])
def test_workers_that_pause_for_memory(cluster, n_paused, monkeypatch):
    monkeypatch.setattr(dask_cluster, "LOST_WORKERS_SECONDS", 0)
    monkeypatch.setattr(dask_cluster, "_LISTING_SECONDS", 0)
    values = np.random.default_rng(0).normal(size=(300, 30))
    count = partial(ordomics.mine, values, min_rows=20, min_cols=4, count=True)
    with Client(cluster.address, set_as_default=False) as client:
        pausing = Pausing(client, n_paused)
        try:
            if n_paused == 1:
                assert count(client=client, progress=pausing).counts == count().counts
            else:
                with pytest.raises(ordomics.OrdomicsError, match="paused"):
                    count(client=client, progress=pausing)
        finally:
            pausing.set_status("running")
    assert sum("short of memory" in each for each in pausing.notices) == n_paused

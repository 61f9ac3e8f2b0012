"""The stages of a mining run, from reading the matrix to publishing the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import chain, islice
from typing import Any

from ordomics.io.folder import Draft
from ordomics.io.matrix import Matrix
from ordomics.io.read import MatrixLike, read_matrix
from ordomics.io.stored_matrix import write_stored_matrix
from ordomics.job import Job
from ordomics.mining.result import BICLUSTERS, COUNTS, LEADING, MATRIX, REPORT, Biclusters
from ordomics.mining.store import Store
from ordomics.mining.tables import write_biclusters, write_counts
from ordomics.mining.wording import SIGNIFICANCE
from ordomics.opsm.bicluster import Bicluster
from ordomics.opsm.exact import Miner, Take, load_kernels
from ordomics.opsm.kernels.binomial import Floats
from ordomics.opsm.kernels.found import Found, empty_found
from ordomics.opsm.kernels.jit import when_compiling
from ordomics.opsm.runner import Runner
from ordomics.opsm.settings import Steps
from ordomics.opsm.significance import log10_uniform_bound
from ordomics.opsm.spool import Spool, Tally
from ordomics.report.mining import MOST_SHOWN, write_mining_report

_COMPILING = "Compiling the search for this processor. That takes under a minute, and is done once."

Find = Callable[[Miner, Take], None]


class MiningRun:
    def __init__(self, job: Job, draft: Draft, matrix: Matrix, steps: Steps) -> None:
        self.matrix = matrix
        self._job, self._draft, self._steps = job, draft, steps
        self._runner = Runner(job.threads, job.progress)
        self._stage = job.stopwatch.stage
        self._counts: dict[tuple[int, int], int] = {}
        self._shown: list[Bicluster] = []

    def count(self, find: Find) -> None:
        self._search(find, Tally())

    def store(self, find: Find, max_results: int, advice: str, group_size: int = 0) -> None:
        with (self._draft.scratch / "orders").open("w+b") as file:
            spool = Spool(file, max_results, advice)
            miner = self._search(find, spool)
            with self._stage("write"):
                size = spool.counts.total()
                batches = spool.batches() if size else [empty_found(group_size=group_size)]
                store = Store(self.matrix, miner.followers, self._score)
                best = store.write(self._draft.files / BICLUSTERS, batches, size, self._runner)
                leading = store.spell_out(best)
                self._shown = list(islice(leading, MOST_SHOWN))
                lists = ["columns", "rows", "mirrored", *["group"] * bool(group_size)]
                write_biclusters(self._draft.files / LEADING, chain(self._shown, leading), lists)

    def publish(self, options: dict[str, Any], methods: str) -> Biclusters:
        files, matrix = self._draft.files, self.matrix
        write_counts(files / COUNTS, self._counts)
        write_stored_matrix(files / MATRIX, matrix)
        run = self._job.describe(asdict(self._steps) | options, [matrix.source]) | {
            "shape": list(matrix.shape),
            "n_biclusters": sum(self._counts.values()),
            "notes": list(matrix.notes),
            "methods": methods,
            "significance": SIGNIFICANCE,
        }
        if self._job.wants_report:
            with self._stage("report"):
                write_mining_report(
                    files / REPORT, matrix=matrix, leading=self._shown, counts=self._counts, run=run
                )
        run = self._draft.publish(run)
        return Biclusters(self._draft.folder.resolve(), run, owner=self._job)

    def _search(self, find: Find, tally: Tally) -> Miner:
        with self._stage("compile"), when_compiling(lambda: self._job.progress.notice(_COMPILING)):
            load_kernels()
        with self._stage("search"):
            miner = Miner(self.matrix.values, self._steps, self._runner)
            find(miner, tally.take)
        self.matrix = replace(self.matrix, values=miner.values)
        self._counts = tally.counts
        return miner

    def _score(self, found: Found) -> Floats:
        shape, mirror = self.matrix.shape, self._steps.mirror
        return log10_uniform_bound(found.n_rows, found.n_cols, shape, mirror=mirror)


@contextmanager
def mining_run(
    job: Job, data: MatrixLike, reading: dict[str, Any], steps: Steps
) -> Iterator[MiningRun]:
    with job.drafting() as draft:
        with job.stopwatch.stage("read"):
            matrix = read_matrix(data, **reading)
        yield MiningRun(job, draft, matrix, steps)

"""The stages of a mining run, from reading the matrix to publishing the result."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from ordomics.api.job import Job, JobOptions, take_options
from ordomics.api.mining.gene import find_gene
from ordomics.api.mining.result import BICLUSTERS, COUNTS, LEADING, MATRIX, Biclusters
from ordomics.api.mining.store import Store
from ordomics.api.mining.tables import write_biclusters, write_counts
from ordomics.api.mining.wording import SIGNIFICANCE, Subject, replicate_notes
from ordomics.api.stored import REPORT
from ordomics.io.folder import Draft
from ordomics.io.read import MatrixLike, read_matrix
from ordomics.io.stored_matrix import write_stored_matrix
from ordomics.opsm.bicluster import Bicluster
from ordomics.opsm.exact import Miner, Take, check_width, load_kernels
from ordomics.opsm.kernels.followers import Followers
from ordomics.opsm.kernels.found import Found, empty_found
from ordomics.opsm.kernels.jit import when_compiling
from ordomics.opsm.kernels.ranks import Indices
from ordomics.opsm.null.scorer import Scorer
from ordomics.opsm.runner import Runner
from ordomics.opsm.settings import Steps
from ordomics.opsm.spool import Spool, Tally
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import prepare
from ordomics.report.mining import MOST_SHOWN, write_mining_report

_COMPILING = "Compiling the search for this processor. That takes under a minute, and is done once."

Find = Callable[[Miner, Take], None]


class MiningRun:
    def __init__(self, job: Job, draft: Draft, steps: Steps) -> None:
        self.job, self.runner = job, Runner(job.threads, job.progress)
        self.stage = job.stopwatch.stage
        self.counts: Counter[tuple[int, int]] = Counter()
        self._draft, self._steps = draft, steps
        self._shown: list[Bicluster] = []
        self._notes: list[str] = []

    def read(
        self, data: MatrixLike, reading: dict[str, Any], preparation: Preparation, gene: str | None
    ) -> None:
        matrix = read_matrix(data, **reading)
        kept = [] if gene is None else [find_gene(matrix, gene)]
        self.matrix, sources = prepare(matrix, preparation, keep=kept)
        self._preparing = self.matrix.notes[len(matrix.notes) :]
        check_width(self.matrix.shape[1])
        self.gene = self.matrix.rows.index(kept[0]) if kept else None
        self._values, self._sources = (
            self.matrix.values,
            [matrix.source, *matrix.other_sources, *sources],
        )
        self._options = {"gene": next(iter(kept), None)} | vars(preparation) | reading

    def compile(self, *loaders: Callable[[], None]) -> None:
        with self.stage("compile"), when_compiling(lambda: self.job.progress.notice(_COMPILING)):
            load_kernels()
            for load in loaders:
                load()

    @cached_property
    def scorer(self) -> Scorer:
        scorer = Scorer(self._values, self._steps)
        self._notes += replicate_notes(self.matrix, scorer.null.replicates)
        return scorer

    @property
    def subject(self) -> Subject:
        return Subject(self.matrix, self.gene, self.counts.total())

    def count(self, find: Find) -> None:
        self._search(find, Tally())

    def store(self, find: Find, max_results: int, advice: str, group_size: int = 0) -> None:
        with (self._draft.scratch / "orders").open("w+b") as file:
            spool = Spool(file, max_results, advice)
            miner = self._search(find, spool)
            batches = spool.batches() if self.counts else [empty_found(group_size=group_size)]
            self.write(batches, miner.followers, near={})

    def write(
        self, batches: Iterable[Found], followers: Followers, near: Mapping[str, Sequence[Indices]]
    ) -> None:
        files = self._draft.files
        with self.stage("write"):
            store = Store(self.matrix, followers, self.scorer, near)
            best = store.write(files / BICLUSTERS, batches, self.counts.total(), self.runner)
            leading = store.spell_out(best)
            self._shown = list(islice(leading, MOST_SHOWN))
            write_biclusters(files / LEADING, chain(self._shown, leading), store.list_names(best))

    def publish(self, options: dict[str, Any], methods: str) -> Biclusters:
        files, matrix = self._draft.files, self.matrix
        write_counts(files / COUNTS, self.counts)
        write_stored_matrix(files / MATRIX, matrix)
        run = self.job.describe(options | self._options, self._sources) | {
            "shape": list(matrix.shape),
            "n_biclusters": self.counts.total(),
            "notes": [*matrix.notes, *self._notes],
            "methods": " ".join([*self._preparing, methods, *self._notes]),
            "significance": SIGNIFICANCE,
        }
        if self.job.keeps_report and not self.job.is_temporary:  # Saving makes it later.
            with self.stage("report"):
                write_mining_report(
                    files / REPORT, matrix=matrix, leading=self._shown, counts=self.counts, run=run
                )
        run = self._draft.publish(run)
        return Biclusters(self._draft.folder, run, owner=self.job)

    def _search(self, find: Find, tally: Tally) -> Miner:
        self.compile()
        with self.stage("search"):
            miner = Miner(self._values, self._steps, self.runner, self.gene)
            find(miner, tally.take)
        self.matrix, self.counts = replace(self.matrix, values=miner.values), tally.counts
        return miner


@contextmanager
def mining_run(
    command: str, data: MatrixLike, steps: Steps, gene: str | None, options: dict[str, Any]
) -> Iterator[MiningRun]:
    """``options`` are those of the job, of preparing the matrix and of reading it."""
    job = Job(command, **take_options(options, JobOptions.__annotations__))
    preparation = Preparation(**take_options(options, [each.name for each in fields(Preparation)]))
    with job.drafting() as draft:
        run = MiningRun(job, draft, steps)
        with run.stage("read"):
            run.read(data, options, preparation, gene)
        yield run

"""The stages of a mining run, from reading the matrix to publishing the result."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from ordomics.errors import OptionError
from ordomics.io.parquet import write_stored_matrix
from ordomics.io.read import MatrixLike
from ordomics.opsm.input import MiningInput, read_prepared
from ordomics.opsm.kernels.followers import Followers
from ordomics.opsm.kernels.found import Found
from ordomics.opsm.kernels.jit import SOURCE_DIGEST, when_compiling
from ordomics.opsm.kernels.ranks import Indices
from ordomics.opsm.null.scorer import Scorer
from ordomics.opsm.parallel.journal import Journal
from ordomics.opsm.parallel.runner import Runner
from ordomics.opsm.parallel.workers import Workers
from ordomics.opsm.result import BICLUSTERS, COUNTS, LEADING, MATRIX, Biclusters
from ordomics.opsm.search.miner import load_kernels
from ordomics.opsm.settings import Limits, Steps
from ordomics.opsm.store import Store
from ordomics.opsm.tables import write_biclusters, write_counts
from ordomics.opsm.wording import DISGUISED_TIES, SIGNIFICANCE, Subject, replicate_notes
from ordomics.report.mining import MAX_SHOWN, write_mining_report
from ordomics.results.bicluster import Bicluster
from ordomics.results.folder import RunRecord, StagingFolder, check_purpose, parse_run
from ordomics.results.result import REPORT
from ordomics.results.run import JobOptions, Run, take_options
from ordomics.version import __version__

_COMPILING = "Compiling the search for this processor. That takes under a minute, and is done once."


@dataclass
class Request:
    command: str
    data: MatrixLike
    steps: Steps
    gene: str | None
    settings: dict[str, Any]
    """The command's own options that decide its result."""
    options: dict[str, Any]
    """Those of the job, of running it, and of preparing and reading the matrix."""
    limits: Limits | None = None


def compile_kernels(job: Run, *loaders: Callable[[], None]) -> None:
    with job.stage("compile"), when_compiling(lambda: job.progress.notice(_COMPILING)):
        load_kernels()
        for load in loaders:
            load()


class MiningRun:
    def __init__(
        self, job: Run, draft: StagingFolder, source: MiningInput, steps: Steps, runner: Runner
    ) -> None:
        self.job, self.draft, self.steps, self.runner = job, draft, steps, runner
        self.matrix, self.gene, self._source = source.matrix, source.gene, source
        self.mined = source.matrix
        """The matrix as the search saw it, which may have filled its missing cells."""
        self.admission = draft.scratch / "admitted"
        """Exists once the search has passed its forecast."""
        self.was_admitted = self.admission.exists()
        self.counts: Counter[tuple[int, int]] = Counter()
        self._shown: list[Bicluster] = []
        self._notes: list[str] = []

    @cached_property
    def scorer(self) -> Scorer:
        scorer = Scorer(self.matrix.values, self.steps)
        self._notes += replicate_notes(self.matrix, scorer.null.replicates)
        self._notes += [DISGUISED_TIES.format(scorer.n_disguised)] * bool(scorer.n_disguised)
        return scorer

    @property
    def subject(self) -> Subject:
        return Subject(self.matrix, self.gene, self.counts.total())

    def write(
        self, batches: Iterable[Found], followers: Followers, near: Mapping[str, Sequence[Indices]]
    ) -> None:
        files = self.draft.files
        with self.job.stage("write"):
            store = Store(self.matrix, followers, self.scorer, near)
            best = store.write(
                files / BICLUSTERS, self.draft.scratch, batches, self.counts.total(), self.runner
            )
            leading = store.spell_out(best)
            self._shown = list(islice(leading, MAX_SHOWN))
            write_biclusters(files / LEADING, chain(self._shown, leading), store.list_names(best))

    def publish(self, options: dict[str, Any], methods: str, purpose: RunRecord) -> Biclusters:
        files, matrix = self.draft.files, self.mined
        write_counts(files / COUNTS, self.counts)
        write_stored_matrix(files / MATRIX, matrix)
        run = self.job.describe(options | self._source.options, self._source.sources) | {
            "shape": list(matrix.shape),
            "n_biclusters": self.counts.total(),
            "notes": [*matrix.notes, *self._notes],
            "methods": " ".join([*self._source.preparing, methods, *self._notes]),
            "significance": SIGNIFICANCE,
            "purpose": purpose,
            "units_resumed": self.runner.journal.n_replayed if self.runner.journal else 0,
        }
        (files / REPORT).unlink(missing_ok=True)  # A resumed run may have half of one.
        if self.job.wants_report and not self.job.is_temporary:  # Saving makes it later.
            with self.job.stage("report"):
                write_mining_report(
                    files / REPORT,
                    matrix=matrix,
                    leading=self._shown,
                    counts=self.counts,
                    record=run,
                )
        run = self.draft.publish(run)
        return Biclusters(self.draft.folder, run, owner=self.job)


def run_mining(request: Request, search: Callable[[MiningRun], str]) -> Biclusters:
    """``search`` finds and writes the biclusters, and returns the methods paragraph."""
    options = dict(request.options)
    resume, scheduler, client = (
        options.pop(name, None) for name in ("resume", "scheduler", "client")
    )
    shared = take_options(options, JobOptions.__annotations__)
    with Run(request.command, **shared, resume=bool(resume)) as job, ExitStack() as stack:
        draft = job.staging
        cluster = _cluster(scheduler, client, stack)
        with job.stage("read"):
            source = read_prepared(request.data, request.gene, options)
        purpose = _purpose(request, source, job)
        if resume and (finished := _finished_run(draft, purpose, job)):
            return Biclusters(draft.folder, finished)
        runner = Runner(job.threads, job.progress, cluster)
        if request.limits:
            runner = replace(runner, deadline=time.monotonic() + 3600 * request.limits.max_hours)
        run = MiningRun(job, draft, source, request.steps, runner)
        if not job.is_temporary:
            draft.make_resumable(purpose)
            (path := draft.scratch / "journal").touch()
            journal = Journal(stack.enter_context(path.open("r+b", buffering=0)))
            run.runner = replace(runner, journal=journal)
        methods = search(run)
        limits = asdict(request.limits) if request.limits else {}
        return run.publish(request.settings | limits, methods, purpose)


def _cluster(scheduler: str | None, client: Any, stack: ExitStack) -> Workers | None:
    if scheduler is None and client is None:
        return None
    if scheduler is not None and client is not None:
        raise OptionError("give scheduler or client, not both.")
    from ordomics.opsm.parallel.cluster import Cluster, connected

    return Cluster(client if scheduler is None else stack.enter_context(connected(scheduler)))


def _purpose(request: Request, source: MiningInput, job: Run) -> RunRecord:
    """All that decides the result and its work units. Threads, workers and limits do not."""
    purpose = {
        "version of ordomics": [__version__, SOURCE_DIGEST],
        "command": request.command,
        "matrix": source.digest(),
        "gene": source.gene,
        "seed": job.seed,
    }
    return json.loads(json.dumps(purpose | request.settings))


def _finished_run(draft: StagingFolder, purpose: RunRecord, job: Run) -> RunRecord | None:
    """A kill may come after the end or before the start. Only --force replaces another run."""
    earlier = parse_run(draft.folder)
    if draft.is_resumable or earlier is None or (job.force and earlier.get("purpose") != purpose):
        return None
    check_purpose(earlier.get("purpose", {}), purpose, draft.folder)
    return earlier if earlier["complete"] else None

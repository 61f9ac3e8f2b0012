"""The stages that `discover`, `mine` and `deep` share: reading, resuming and publishing."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from ordomics.arrays import is_sparse
from ordomics.biclusters.null.profiles import Profiles
from ordomics.biclusters.result import MATRIX, Biclusters
from ordomics.biclusters.settings import Steps
from ordomics.biclusters.store import COUNTS, GMT, read_after, read_members, write_counts, write_gmt
from ordomics.engine.executor import Executor, Journal
from ordomics.engine.kernels.order_table import MAX_COLUMNS
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io.matrix import Matrix, Source
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.parquet import write_stored_matrix
from ordomics.io.read import MatrixLike, load_matrix
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import prepare, steps_taken
from ordomics.report.drawn_matrix import DrawnMatrix
from ordomics.report.mining import write_mining_report
from ordomics.report.network import NETWORK, write_network
from ordomics.results.bicluster import Bicluster
from ordomics.results.contrasts import Contrast
from ordomics.results.folder import (
    Purpose,
    changed_files,
    check_purpose,
    read_manifest,
    read_run,
)
from ordomics.results.frontier import read_frontier
from ordomics.results.records import DiscoveryRecord, GroupsRecord, MiningRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run
from ordomics.scores import eigengenes, ranks, switches
from ordomics.scores.cohort import cohort_tests, describe_samples
from ordomics.scores.limits import limit_notes
from ordomics.scores.tables import write_sample_tables
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study
from ordomics.version import __version__, source_digest

_DISGUISED_TIES = (
    "{:,} cells look like low counts that were scaled by depth, or like a floor or missing values "
    "that were set sample by sample. That makes a false order, so p-values take them as ties."
)

_REPEATED_ROWS = (
    "Identical rows, rows that are mostly ties in one pattern, and the probes of one gene count "
    "once as evidence. That leaves out {:,} of the rows."
)

_P_VALUES = (
    "P-values are negative binomial tails under a fitted model of independent genes in correlated "
    "conditions, with a Bonferroni correction for all orders of conditions."
)


def read_prepared(
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    gene: str | None,
    *,
    exact: bool = False,
    study: StudyOptions | None = None,
) -> tuple[Matrix, int | None, list[Source | None], tuple[str, ...]]:
    """Return the matrix to search, the row of ``gene``, the files read, and notes on preparing.

    An ``exact`` search takes fewer columns, and fills in the zeros of a sparse matrix.
    """
    is_averaged, study = preparation.average_by is not None, study or StudyOptions()
    raw = load_matrix(
        data,
        reading,
        keep_sparse=not exact or is_averaged or preparation.top_variable is not None,
        check_samples=check_width if exact and not is_averaged else None,
        annotation_names=study.headings if preparation.samples is None else (),
    )
    # Arrow would keep what it used for reading, which can be three times the matrix.
    pa.default_memory_pool().release_unused()
    name = None if gene is None else find_gene(raw, gene)
    keep = [] if name is None else [name]
    matrix, sources = prepare(
        raw, preparation, keep=keep, headings=study.headings, only=study.chosen, unfill=not exact
    )
    if exact:
        check_width(matrix.shape[1])
    gene_row = None if name is None else matrix.rows.index(name)
    all_sources = [raw.source, *raw.other_sources, *sources]
    return matrix, gene_row, all_sources, steps_taken(raw, matrix)


def find_gene(matrix: Matrix, gene: object) -> str:
    """The row of this name or, failing that, the one row with this id or symbol in any case."""
    name = str(gene).strip()
    if name in matrix.rows:
        return name
    pairs = zip(matrix.rows, matrix.symbols, strict=True)
    alike = [row for row, symbol in pairs if name.casefold() in (row.casefold(), symbol.casefold())]
    if name and len(alike) == 1:
        return alike[0]
    if name and alike:
        raise InputError(
            f"{quoted(name)} is several rows. Give {option('gene')} one of {listed(alike)}."
        )
    examples = get_close_matches(name, matrix.rows) or matrix.rows[:3]
    raise InputError(
        f"the matrix has no gene {quoted(name)}. Give {option('gene')} one of its ids, such "
        f"as {listed(examples)}."
    )


def purpose_of(
    run: Run, matrix: Matrix, gene_row: int | None, settings: Mapping[str, Any]
) -> Purpose:
    """List all that decides the result and its work units. Threads, workers and limits do not."""
    names = [matrix.rows, matrix.columns, matrix.sample_annotations]
    digest = hashlib.sha256(json.dumps(names).encode())
    for part in _arrays_of(matrix.data):
        digest.update(np.ascontiguousarray(part).data)
    purpose = {
        "version of ordomics": [__version__, source_digest()],
        "command": run.command,
        "matrix": digest.hexdigest(),
        "gene": gene_row,
        "seed": run.seed,
        **settings,
    }
    return json.loads(json.dumps(purpose))  # It is compared with one that was read from JSON.


def _arrays_of(values: Any) -> list[np.ndarray]:
    return [values.indptr, values.indices, values.data] if is_sparse(values) else [values]


def begin_search(run: Run, purpose: Purpose) -> Biclusters | None:
    """Make the run resumable, or return its result if the run to resume had already finished.

    A run is resumed only for the same purpose, and only ``force`` replaces another run's result.
    """
    earlier = read_manifest(run.folder) if run.resume and not run.staging.is_resumable else None
    if earlier is not None and not (run.force and earlier.purpose != purpose):
        check_purpose(earlier.purpose, purpose, run.folder)
        if earlier.complete:
            if not (changed := changed_files(run.folder, earlier)):
                finished = Biclusters(run.folder, read_run(run.folder))
                finished.check_whole()
                return finished
            if not run.force:
                raise InputError(
                    f"the result in {run.folder} is damaged: {listed(changed)} went missing or "
                    f"changed since the run. Add {option('force', True)} to make it anew."
                )
    if not run.is_temporary:
        run.staging.make_resumable(purpose)
    return None


def search_methods(sought: str, matrix: Matrix, gene_row: int | None, steps: Steps) -> str:
    """Describe a search for a paper's methods. ``sought`` begins the first sentence."""
    n_rows, n_cols = matrix.shape
    only = "" if gene_row is None else f" Only those that hold {matrix.rows[gene_row]} were sought."
    moves = "rose at every step, or fell at every step" if steps.mirror else "rose at every step"
    gap = f", by more than {steps.min_gap}" if steps.min_gap else ""
    ties = {"strict": "never counted as a step", "break": "were ordered by their columns' position"}
    missing = {"skip": "never counted as a step", "zero": "were set to zero"}
    return (
        f"{sought} in a matrix of {n_rows:,} genes and {n_cols:,} conditions, with ordomics "
        f"{__version__}.{only} "
        f"A gene followed an order of conditions if its values {moves}{gap}. "
        f"Equal values {ties[steps.ties]}. Missing values {missing[steps.missing]}. {_P_VALUES}"
    )


def evidence_notes(profiles: Profiles, n_disguised: int) -> list[Note]:
    """Tell which rows and cells the p-values do not take as evidence."""
    notes = []
    if n_repeated := int((profiles.of_row >= 0).sum()) - len(profiles.rows):
        notes.append(Note("repeated_rows", _REPEATED_ROWS.format(n_repeated)))
    if n_disguised:
        notes.append(Note("disguised_ties", _DISGUISED_TIES.format(n_disguised)))
    return notes


class Findings(TypedDict):
    """What was searched and found, as keywords of a `MiningRecord`."""

    shape: tuple[int, int]
    n_biclusters: int
    notes: list[Note]
    methods: str


def describe_biclusters(
    matrix: Matrix, counts: Counter[tuple[int, int]], methods: Sequence[str], notes: Sequence[Note]
) -> Findings:
    return {
        "shape": matrix.shape,
        "n_biclusters": counts.total(),
        "notes": [*matrix.notes, *notes],
        "methods": " ".join([*methods, *notes]),
    }


def publish_biclusters(
    run: Run,
    record: MiningRecord,
    matrix: Matrix,
    counts: Mapping[tuple[int, int], int],
    leading: Sequence[Bicluster],
    study: Study | None = None,
    own: eigengenes.Eigengenes | None = None,
    contrasts: Sequence[Contrast] = (),
) -> Biclusters:
    """Add the counts, the matrix, the scores and the report on the ``leading``, and publish."""
    write_counts(run.files / COUNTS, counts)
    write_stored_matrix(run.files / MATRIX, matrix)
    if isinstance(record, DiscoveryRecord) and study and own:
        with run.stage("scores"):
            _write_scores_and_traits(run, record, matrix, study, own)
            if not isinstance(record, GroupsRecord):
                drawn = DrawnMatrix(matrix, record.options.get("gene"))
                is_cut = len(leading) < record.n_biclusters
                others = read_after(run.files, len(leading)) if is_cut else []
                write_network(run.files / NETWORK, drawn, [*leading, *others])
    (run.files / REPORT).unlink(missing_ok=True)  # A resumed run may have half of one.
    if run.wants_report and not run.is_temporary:  # A temporary result draws it when it is saved.
        with run.stage("report"):
            write_mining_report(
                run.files / REPORT,
                matrix=matrix,
                leading=leading,
                samples=describe_samples(matrix, leading, run.files, own.levels if own else None),
                counts=counts,
                frontier=read_frontier(run.files),
                record=record,
                contrasts=contrasts,
            )
    return run.publish(Biclusters, record)


def _write_scores_and_traits(
    run: Run, record: DiscoveryRecord, matrix: Matrix, study: Study, own: eigengenes.Eigengenes
) -> None:
    """Write the gene sets, the scores, the eigengenes and their tests, and record them."""
    found = read_members(run.files)
    write_gmt(run.files / GMT, found, {})
    write_sample_tables(run.files, matrix, found, ranks.member_signs(matrix.rows, found), own)
    tests = cohort_tests(found, own.levels, study, found[0].group_by if found else "")
    tests.write(run.files, matrix)
    limits = limit_notes(matrix.data) if found else []
    methods = [eigengenes.METHODS, *limits, switches.METHODS] if found else []
    record.methods = " ".join([record.methods, *methods, *tests.methods])
    record.notes += [*limits, *(note for note in tests.notes if note not in record.notes)]
    record.traits = tests.summary


@contextmanager
def open_executor(run: Run, scheduler: str | None, client: Any) -> Iterator["Executor"]:
    """Make the executor of a run: on a cluster if one is given, and with a journal in ``out``."""
    if scheduler is not None and client is not None:
        raise OptionError(f"give {option('scheduler')} or {option('client')}, not both.")
    with ExitStack() as stack:
        cluster = journal = None
        if scheduler is not None or client is not None:
            from ordomics.engine.dask_workers import Cluster, connected

            if scheduler is not None:
                client = stack.enter_context(connected(scheduler))
            cluster = Cluster(client, run.progress)
        if not run.is_temporary:
            (path := run.staging.scratch / "journal").touch()
            journal = Journal(stack.enter_context(path.open("r+b", buffering=0)))
        yield Executor(run.threads, run.progress, cluster, journal)


def check_width(n_cols: int) -> None:
    """Refuse a matrix with more columns than the searches take."""
    if n_cols > MAX_COLUMNS:
        raise LimitError(
            f"the matrix has {n_cols:,} columns, and an exact search takes at most "
            f"{MAX_COLUMNS:,}. Use discover, which takes single cells. "
            f"If the genes are in columns, add {option('samples_in_rows', True)}."
        )

"""`mine` and `deep`, the exact searches, and `estimate`, their forecast."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from ordomics.errors import LimitError, OptionError
from ordomics.io.id_map import IdMapLike
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.opsm.kernels.found import empty_found
from ordomics.opsm.kernels.jit import announce_compiling
from ordomics.opsm.null.profiles import gene_numbers
from ordomics.opsm.null.scorer import Scorer
from ordomics.opsm.parallel.deadline import overtime, time_limit
from ordomics.opsm.parallel.executor import Executor, open_executor
from ordomics.opsm.pipeline import (
    begin_search,
    describe_biclusters,
    evidence_notes,
    publish_biclusters,
    purpose_of,
    read_prepared,
    search_methods,
)
from ordomics.opsm.result import Biclusters
from ordomics.opsm.search.forecast import Forecast, advise, careful_forecast, check_forecast
from ordomics.opsm.search.miner import Miner, Spool, Tally, TooLargeError, load_kernels
from ordomics.opsm.settings import (
    MAX_HOURS,
    MAX_RESULTS,
    Groups,
    Kind,
    Missing,
    Query,
    SearchLimits,
    Steps,
    Thresholds,
    Ties,
)
from ordomics.opsm.store import OrderWriter
from ordomics.options import option, with_shared_options
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.progress import Progress, thread_count
from ordomics.results.bicluster import Bicluster
from ordomics.results.folder import Folder
from ordomics.results.run import Run


@with_shared_options
def mine(
    data: MatrixLike,
    *,
    min_rows: int,
    min_cols: int,
    max_cols: int | None = None,
    kind: Kind = "closed",
    count: bool = False,
    mirror: bool = False,
    min_gap: float = 0.0,
    ties: Ties = "strict",
    missing: Missing = "skip",
    max_results: int = MAX_RESULTS,
    max_hours: float = MAX_HOURS,
    gene: str | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    top_variable: int | None = None,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    layer: str | None = None,
    columns: Sequence[str] = (),
    scheduler: str | None = None,
    client: Any = None,
    resume: bool = False,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Biclusters:
    """Find every order of columns that at least `min_rows` rows follow.

    The search is exact, so its result does not depend on `seed`.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        The matrix, with genes in rows and conditions in columns.
    min_rows : int
        The least number of rows (genes) in a bicluster.
    min_cols : int
        The least number of columns (conditions).
    max_cols : int, optional
        The greatest number of columns. It does not change what is closed or maximal.
    kind : {'closed', 'maximal', 'all'}
        'closed' leaves out an order if a longer one has the same rows, 'maximal' if a longer one
        has `min_rows` rows, and 'all' leaves out none.
    count : bool
        Only count the biclusters, by rows and columns. `max_results` does not limit a count.
    mirror : bool
        A row that follows the reversed order counts too.
    min_gap : float
        Each step must rise by more than this.
    ties : {'strict', 'break'}
        Equal values are never a step, or with 'break' they rise from left to right.
    missing : {'skip', 'zero'}
        A missing cell is never a step, or with 'zero' it is set to zero.
    max_results : int
        The most biclusters to store. A search with more is refused, and never cut short.
    max_hours : float
        The longest that the search may take. One that is stopped can be resumed.
    gene : str, optional
        Find only the biclusters that hold the gene with this id or symbol.

    Returns
    -------
    Biclusters
        All the biclusters, or with `count` their numbers.

    Raises
    ------
    InputError
        The matrix, `gene` or `out` cannot be used.
    LimitError
        The search is, or is forecast to be, past a limit. The message suggests thresholds.
    ClusterError
        The cluster cannot be reached or used.
    OptionError
        An option is out of range, or at odds with another.

    Examples
    --------
    >>> result = mine([[1, 2, 3], [4, 6, 9], [2, 1, 3]], min_rows=2, min_cols=3)
    >>> [(each.columns, each.rows) for each in result]
    [(('0', '1', '2'), ('0', '1'))]
    """
    query = Thresholds(min_rows, min_cols, max_cols, kind)
    steps, limits = Steps(mirror, min_gap, ties, missing), SearchLimits(max_results, max_hours)
    preparation = Preparation(normalize, samples, average_by, top_variable)
    reading = ReadOptions(
        samples_in_rows,
        sheet,
        id_map,
        encoding,
        ignore_columns,
        decimal,
        header,
        ids,
        layer,
        columns,
    )
    with (
        Run("mine", out, force, report, threads, seed, progress, resume=resume) as run,
        open_executor(run, scheduler, client) as executor,
    ):
        return _answer(
            run, executor, data, reading, preparation, gene, query, steps, limits, stored=not count
        )


@with_shared_options
def deep(
    data: MatrixLike,
    *,
    rows: int = 2,
    top: int | None = None,
    min_cols: int | None = None,
    mirror: bool = False,
    min_gap: float = 0.0,
    ties: Ties = "strict",
    missing: Missing = "skip",
    max_results: int = MAX_RESULTS,
    max_hours: float = MAX_HOURS,
    gene: str | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    top_variable: int | None = None,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    layer: str | None = None,
    columns: Sequence[str] = (),
    scheduler: str | None = None,
    client: Any = None,
    resume: bool = False,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Biclusters:
    """Find the groups of a few rows that agree over the most columns.

    Each group comes once, with one longest order that it shares. Other rows may follow that order
    too. Among equally long orders the lowest column positions win, then the lowest row positions.
    The search is exact, so its result does not depend on `seed`.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        The matrix, with genes in rows and conditions in columns.
    rows : int
        The number of rows (genes) in a group, from 2 to 16.
    top : int, optional
        Keep this many groups, longest first. It is 100 unless `min_cols` is given.
    min_cols : int, optional
        In place of `top`, keep every group that shares an order of this many columns.
    mirror : bool
        A row that follows the reversed order counts too.
    min_gap : float
        Each step must rise by more than this.
    ties : {'strict', 'break'}
        Equal values are never a step, or with 'break' they rise from left to right.
    missing : {'skip', 'zero'}
        A missing cell is never a step, or with 'zero' it is set to zero.
    max_results : int
        The most biclusters to store. A search with more is refused, and never cut short.
    max_hours : float
        The longest that the search may take. One that is stopped can be resumed.
    gene : str, optional
        Find only the groups that hold the gene with this id or symbol.

    Returns
    -------
    Biclusters
        One bicluster for each group, whose genes are in its `group`.

    Raises
    ------
    InputError
        The matrix, `gene` or `out` cannot be used.
    LimitError
        The search is, or is forecast to be, past a limit. The message suggests thresholds.
    ClusterError
        The cluster cannot be reached or used.
    OptionError
        An option is out of range, or at odds with another.

    Examples
    --------
    >>> result = deep([[1, 2, 3, 4], [4, 3, 2, 1], [1, 5, 9, 7]], top=1)
    >>> [(each.group, each.columns) for each in result]
    [(('0', '2'), ('0', '1', '2'))]
    """
    query = Groups(rows, top, min_cols)
    steps, limits = Steps(mirror, min_gap, ties, missing), SearchLimits(max_results, max_hours)
    preparation = Preparation(normalize, samples, average_by, top_variable)
    reading = ReadOptions(
        samples_in_rows,
        sheet,
        id_map,
        encoding,
        ignore_columns,
        decimal,
        header,
        ids,
        layer,
        columns,
    )
    with (
        Run("deep", out, force, report, threads, seed, progress, resume=resume) as run,
        open_executor(run, scheduler, client) as executor,
    ):
        return _answer(
            run, executor, data, reading, preparation, gene, query, steps, limits, stored=True
        )


@with_shared_options
def estimate(
    data: MatrixLike,
    *,
    min_rows: int | None = None,
    min_cols: int | None = None,
    max_cols: int | None = None,
    kind: Kind = "closed",
    count: bool = False,
    rows: int = 2,
    top: int | None = None,
    mirror: bool = False,
    min_gap: float = 0.0,
    ties: Ties = "strict",
    missing: Missing = "skip",
    gene: str | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    top_variable: int | None = None,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    layer: str | None = None,
    columns: Sequence[str] = (),
    threads: int | None = None,
    progress: Progress | None = None,
) -> Forecast:
    """Forecast the results, disk and time of a search on this machine, and store nothing.

    With `min_rows` the search is that of `mine`, and without it that of `deep`. A search of a few
    seconds is counted, and a longer one is sampled.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        The matrix, with genes in rows and conditions in columns.
    min_rows : int, optional
        For `mine`: the least number of rows (genes) in a bicluster.
    min_cols : int, optional
        The least number of columns (conditions). `mine` needs it.
    max_cols : int, optional
        For `mine`: the greatest number of columns.
    kind : {'closed', 'maximal', 'all'}
        For `mine`: which orders are left out because of a longer one.
    count : bool
        Forecast a search that only counts.
    rows : int
        For `deep`: the number of rows in a group.
    top : int, optional
        For `deep`: the number of groups to keep. It is 100 unless `min_cols` is given.
    mirror : bool
        A row that follows the reversed order counts too.
    min_gap : float
        Each step must rise by more than this.
    ties : {'strict', 'break'}
        Equal values are never a step, or with 'break' they rise from left to right.
    missing : {'skip', 'zero'}
        A missing cell is never a step, or with 'zero' it is set to zero.
    gene : str, optional
        Forecast only the biclusters that hold the gene with this id or symbol.
    threads : int, optional
        The threads that the search would have. All cores by default.

    Returns
    -------
    Forecast
        The number of biclusters, their size on disk, and the time.

    Raises
    ------
    InputError
        The matrix or `gene` cannot be used.
    LimitError
        The matrix is too large for this search.
    OptionError
        An option is out of range, or options of `mine` and `deep` are mixed.

    Examples
    --------
    >>> estimate([[1, 2, 3], [4, 6, 9], [2, 1, 3]], min_rows=2, min_cols=2).results
    3
    """
    query: Query
    if min_rows is None and max_cols is None and kind == "closed":
        query = Groups(rows, top, min_cols)
    elif min_rows is not None and min_cols is not None and rows == 2 and top is None:
        query = Thresholds(min_rows, min_cols, max_cols, kind)
    else:
        raise OptionError(
            f"to forecast mine, give {option('min_rows')} and {option('min_cols')}, and neither "
            f"{option('rows')} nor {option('top')}. To forecast deep, leave out "
            f"{option('min_rows')}, {option('max_cols')} and {option('kind')}."
        )
    steps = Steps(mirror, min_gap, ties, missing)
    preparation = Preparation(normalize, samples, average_by, top_variable)
    reading = ReadOptions(
        samples_in_rows,
        sheet,
        id_map,
        encoding,
        ignore_columns,
        decimal,
        header,
        ids,
        layer,
        columns,
    )
    executor = Executor(thread_count(threads), progress)
    matrix, gene_row, _, _ = read_prepared(data, reading, preparation, gene, exact=True)
    with announce_compiling(executor.progress):
        load_kernels()
    miner = Miner(matrix.values, steps, gene_row)
    plan = miner.plan_with_scan(query, executor, stored=not count)
    return careful_forecast(miner, plan, executor, stored=not count)


def _answer(
    run: Run,
    executor: Executor,
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    gene: str | None,
    query: Query,
    steps: Steps,
    limits: SearchLimits,
    *,
    stored: bool,
) -> Biclusters:
    """Read, search, write and publish. `mine` and `deep` differ only in their query."""
    settings = asdict(query) | asdict(steps)
    if isinstance(query, Thresholds):
        settings["count"] = not stored
    with run.stage("read"):
        matrix, gene_row, sources, prepared = read_prepared(
            data, reading, preparation, gene, exact=True
        )
    purpose = purpose_of(run, matrix, gene_row, settings)
    if (finished := begin_search(run, purpose)) is not None:
        return finished

    with run.stage("compile"), announce_compiling(run.progress):
        load_kernels()
    leading: list[Bicluster] = []
    notes: list[str] = []
    with time_limit(limits.max_hours), (run.staging.scratch / "orders").open("w+b") as file:
        tally = Spool(file, limits.max_results) if stored else Tally()
        with run.stage("search"):
            miner = Miner(matrix.values, steps, gene_row)
            _search_within_limits(run, executor, miner, query, limits, tally)
        if isinstance(tally, Spool):
            with run.stage("write"), overtime():
                scorer = Scorer(matrix.values, gene_numbers(matrix), steps)
                empty = empty_found(group_size=query.rows if isinstance(query, Groups) else 0)
                batches = tally.batches() if tally.size else [empty]
                writer = OrderWriter(matrix, miner.followers, scorer)
                leading = writer.write(run.staging, batches, tally.size, executor)
            notes = evidence_notes(scorer.profiles, scorer.n_disguised)

    # The result keeps the values that were searched, in which missing cells may have been filled.
    matrix, counts = replace(matrix, data=miner.values), tally.counts
    sought = f"{_describe_query(query, tally.size)} were found by exact search"
    methods = [*prepared, search_methods(sought, matrix, gene_row, steps)]
    gene = None if gene_row is None else matrix.rows[gene_row]
    options = settings | asdict(limits) | {"gene": gene} | vars(preparation) | reading.given()
    record = (
        run.describe(options, sources)
        | describe_biclusters(matrix, counts, methods, notes)
        | {"purpose": purpose, "units_resumed": executor.n_resumed}
    )
    return publish_biclusters(run, record, matrix, counts, leading)


def _search_within_limits(
    run: Run, executor: Executor, miner: Miner, query: Query, limits: SearchLimits, tally: Tally
) -> None:
    """Fill the tally, or raise a LimitError that names stricter thresholds."""
    stored = isinstance(tally, Spool)
    limits = limits if stored else replace(limits, max_results=math.inf)
    admission = run.staging.scratch / "admitted"  # It exists once the forecast was passed.
    was_admitted = admission.exists()
    with overtime():
        plan = miner.plan_with_scan(query, executor, stored=stored)
    free_bytes = shutil.disk_usage(run.folder).free
    try:
        with overtime():
            forecast = check_forecast(
                miner, plan, executor, limits, free_bytes, stored=stored, was_admitted=was_admitted
            )
        admission.touch()
        is_top = isinstance(query, Groups) and query.top is not None
        run.progress.notice(f"Forecast: {forecast}{', or longer' if is_top else ''}.")
        miner.run(plan, executor, tally.take)
    except TooLargeError as error:
        # A first attempt that is refused leaves nothing behind. A resumed one keeps its work.
        run.staging.is_resumable = was_admitted
        run.progress.start("Looking for thresholds that finish")
        with overtime():
            advice = advise(miner, query, limits.max_results, run.threads)
        raise LimitError(f"{error} {advice}") from None


def _describe_query(query: Query, n_found: int) -> str:
    """Say what was sought, as the subject of a sentence for the methods."""
    if isinstance(query, Groups):
        groups = f"groups of {query.rows} genes"
        if query.top is not None:
            return f"The {n_found} {groups} with the longest orders of conditions"
        return f"All {groups} that share an order of at least {query.min_cols} conditions"
    columns = f"at least {query.min_cols}"
    if query.max_cols is not None:
        columns = f"{query.min_cols} to {query.max_cols}"
    kind = "" if query.kind == "all" else f"{query.kind} "
    return (
        f"All {kind}order-preserving biclusters of at least {query.min_rows} genes and "
        f"{columns} conditions"
    )

"""`mine` and `deep`, the exact searches, and `estimate`, their forecast."""

from collections.abc import Sequence
from typing import Any

from ordomics.biclusters.exact.forecast import Forecast, careful_forecast
from ordomics.biclusters.exact.miner import Miner
from ordomics.biclusters.exact.run import answer
from ordomics.biclusters.pipeline import (
    open_executor,
    read_prepared,
)
from ordomics.biclusters.result import Biclusters
from ordomics.biclusters.settings import (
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
    mining_query,
)
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.jit import Compilation
from ordomics.errors import OptionError
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.options import option, with_shared_options
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.progress import Progress, thread_count
from ordomics.results.folder import Folder
from ordomics.results.run import Run


@with_shared_options
def mine(
    data: MatrixLike,
    *,
    min_rows: int | None = None,
    min_cols: int | None = None,
    max_cols: int | None = None,
    kind: Kind = "closed",
    count: bool = False,
    top: int | None = None,
    effort: float = 1.0,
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
    """Find every order of columns that enough rows follow, or the best orders of each length.

    Give `min_rows` and `min_cols`, or else `top`. The result does not depend on `seed`.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        The matrix, with genes in rows and conditions in columns.
    min_rows : int, optional
        The least number of rows (genes) in a bicluster.
    min_cols : int, optional
        The least number of columns (conditions).
    max_cols : int, optional
        The greatest number of columns. It does not change what is closed or maximal.
    kind : {'closed', 'maximal', 'all'}
        'closed' leaves out an order if a longer one has the same rows, 'maximal' if a longer one
        has `min_rows` rows, and 'all' leaves out none.
    count : bool
        Only count the biclusters, by rows and columns. `max_results` does not limit a count.
    top : int, optional
        In place of `min_rows`: for each number of columns, find this many orders with the most
        rows, closed or not. Each bicluster's `proven` says whether its length was settled.
    effort : float
        With `top`: a factor on the work that may go into proofs.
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
    >>> result = mine([[1, 2, 3], [4, 6, 9], [2, 1, 3]], top=1)
    >>> [(each.columns, len(each.rows), each.proven) for each in result]
    [(('0', '2'), 3, True), (('0', '1', '2'), 2, True)]
    """
    query = mining_query(min_rows, min_cols, max_cols, kind, count, top, effort)
    steps, limits = Steps(mirror, min_gap, ties, missing), SearchLimits(max_results, max_hours)
    preparation = Preparation(normalize, samples, average_by, top_variable)
    reading = ReadOptions.among(locals())
    with (
        Run("mine", out, force, report, threads, seed, progress, resume=resume) as run,
        open_executor(run, scheduler, client) as executor,
    ):
        return answer(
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
    reading = ReadOptions.among(locals())
    with (
        Run("deep", out, force, report, threads, seed, progress, resume=resume) as run,
        open_executor(run, scheduler, client) as executor,
    ):
        return answer(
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
        For `deep`: the number of groups to keep. It is 100 unless `min_cols` is given. The `top`
        of `mine` has a budget in place of a forecast.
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
    reading = ReadOptions.among(locals())
    executor = Executor(thread_count(threads), progress)
    matrix, gene_row, _, _ = read_prepared(data, reading, preparation, gene, exact=True)
    with Compilation(executor.progress):
        miner = Miner(matrix.values, steps, gene_row)
        plan = miner.plan_with_scan(query, executor, stored=not count)
        return careful_forecast(miner, plan, executor, stored=not count)

"""`mine` and `deep`: the exact searches as users call them."""

from dataclasses import asdict
from typing import Any

from ordomics.io.read import MatrixLike
from ordomics.opsm.answering import answer
from ordomics.opsm.input import read_prepared
from ordomics.opsm.parallel.runner import Runner
from ordomics.opsm.result import Biclusters
from ordomics.opsm.run import MiningRun, Request, compile_kernels, run_mining
from ordomics.opsm.search.forecast import Forecast, careful_forecast
from ordomics.opsm.search.miner import Miner
from ordomics.opsm.settings import (
    MAX_HOURS,
    MAX_RESULTS,
    Groups,
    Kind,
    Limits,
    Missing,
    Steps,
    Thresholds,
    Ties,
)
from ordomics.opsm.wording import deep_methods, mine_methods
from ordomics.results.run import Run, take_options, take_settings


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
    **options: Any,
) -> Biclusters:
    """Find every order of columns that at least ``min_rows`` rows follow.

    Args:
        data: A path, DataFrame, array, AnnData or Matrix.
        min_rows: The least number of rows (genes) in a bicluster.
        min_cols: The least number of columns (conditions).
        max_cols: The greatest number of columns. It does not change what is closed or maximal.
        kind: "closed" leaves out an order if a longer one has the same rows, "maximal" if a
            longer one has ``min_rows`` rows, and "all" leaves out none.
        count: Only count the biclusters, by rows and columns.
        mirror: A row that follows the reversed order counts too.
        min_gap: Each step must rise by more than this.
        ties: With "break", equal values rise with column position.
        missing: With "zero", missing cells are set to zero.
        max_results: The most biclusters to store. It does not bind ``count``.
        max_hours: The longest that the search may take.
        gene: Only the biclusters that hold this row.

    Keyword Args:
        normalize: "auto" (the default) evens out depth in raw counts, "counts" does so for any
            matrix, and "none" takes the numbers as given.
        samples, average_by: A table of samples, and its column by which to average replicates.
        top_variable: Mine only so many of the most variable rows.
        out: The result folder. Without it, the result is temporary until it is saved.
        force: Replace an earlier result in ``out``.
        report: Write ``report.html`` in ``out``, which is the default.
        threads: All cores by default. The result does not depend on it.
        seed: For whatever is drawn at random. An exact result does not depend on it.
        scheduler, client: The address of a Dask scheduler, or a Client, whose workers search.
        resume: Continue the unfinished run in ``out``.
        progress: A `Progress` that is told how the work advances.
        **options: Those of `read_matrix`.

    Raises:
        InputError: The matrix or ``out`` cannot be used.
        LimitError: The search is, or is forecast to be, past a limit.
        ClusterError: The cluster cannot be used.
        OptionError: An option is out of range.

    >>> result = mine([[1, 2, 3], [4, 6, 9], [2, 1, 3]], min_rows=2, min_cols=3)
    >>> [(each.columns, each.rows) for each in result]
    [(('0', '1', '2'), ('0', '1'))]
    """
    wanted, count = Thresholds(min_rows, min_cols, max_cols, kind), bool(count)
    steps, limits = Steps(mirror, min_gap, ties, missing), Limits(max_results, max_hours)

    def search(run: MiningRun) -> str:
        answer(run, wanted, limits, stored=not count)
        return mine_methods(run.subject, wanted, steps)

    settings = asdict(wanted) | asdict(steps) | {"count": count}
    return run_mining(Request("mine", data, steps, gene, settings, options, limits), search)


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
    **options: Any,
) -> Biclusters:
    """Find the groups of a few rows that agree over the most columns.

    Each group comes once, with one longest order that it shares; other rows may follow that order
    too. Draws go to the lowest column positions, then the lowest row positions.

    Args:
        rows: The number of rows in a group.
        top: Keep so many groups, longest first. It is 100 unless ``min_cols`` is given.
        min_cols: Keep every group that shares an order of so many columns.
        gene: Only the groups that hold this row.

    The other arguments and the errors are those of `mine`.

    >>> result = deep([[1, 2, 3, 4], [4, 3, 2, 1], [1, 5, 9, 7]], top=1)
    >>> [(each.group, each.columns) for each in result]
    [(('0', '2'), ('0', '1', '2'))]
    """
    wanted = Groups(rows, top, min_cols)
    steps, limits = Steps(mirror, min_gap, ties, missing), Limits(max_results, max_hours)

    def search(run: MiningRun) -> str:
        answer(run, wanted, limits, stored=True)
        return deep_methods(run.subject, wanted, steps)

    settings = asdict(wanted) | asdict(steps)
    return run_mining(Request("deep", data, steps, gene, settings, options, limits), search)


def estimate(
    data: MatrixLike,
    *,
    count: bool = False,
    gene: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> Forecast:
    """The results, disk and time of a search on this machine, without storing anything.

    With ``min_rows`` the options are those of `mine`, and otherwise those of `deep`, but for the
    limits, the seed, the cluster and the result folder. A search of a few seconds is counted; a
    longer one is sampled.

    >>> estimate([[1, 2, 3], [4, 6, 9], [2, 1, 3]], min_rows=2, min_cols=2).results
    3
    """
    kind = Thresholds if "min_rows" in options else Groups
    wanted, steps = take_settings(options, kind), take_settings(options, Steps)
    job = Run("estimate", threads=threads, **take_options(options, ["progress"]))
    prepared = read_prepared(data, gene, options)
    compile_kernels(job)
    miner = Miner(prepared.matrix.values, steps, prepared.gene)
    runner, stored = Runner(job.threads, job.progress), not count
    plan = miner.surveyed_plan(wanted, runner, stored=stored)
    return careful_forecast(miner, plan, runner, stored=stored)

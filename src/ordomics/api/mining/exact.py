"""`mine` and `deep`: the exact searches as users call them."""

from dataclasses import asdict
from math import comb
from typing import Any

from ordomics.api.mining.result import Biclusters
from ordomics.api.mining.run import mining_run
from ordomics.api.mining.wording import deep_methods, mine_methods
from ordomics.checks import whole_number
from ordomics.errors import LimitError
from ordomics.io.read import MatrixLike
from ordomics.opsm.settings import (
    MAX_RESULTS,
    Groups,
    Kind,
    Missing,
    Steps,
    Thresholds,
    Ties,
)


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
        progress: A `Progress` that is told how the work advances.
        **options: Those of `read_matrix`.

    Raises:
        InputError: The matrix or ``out`` cannot be used.
        LimitError: There are over ``max_results`` biclusters, or the matrix is too large.
        OptionError: An option is out of range.

    >>> result = mine([[1, 2, 3], [4, 6, 9], [2, 1, 3]], min_rows=2, min_cols=3)
    >>> [(each.columns, each.rows) for each in result]
    [(('0', '1', '2'), ('0', '1'))]
    """
    wanted = Thresholds(min_rows, min_cols, max_cols, kind)
    steps = Steps(mirror, min_gap, ties, missing)
    max_results, count = whole_number("--max-results", max_results, 1), bool(count)
    with mining_run("mine", data, steps, gene, options) as run:
        if count:
            run.count(lambda miner, take: miner.mine(wanted, take, keep_orders=False))
        else:
            advice = "Raise --min-rows or --min-cols, count them with --count"
            run.store(
                lambda miner, take: miner.mine(wanted, take, keep_orders=True), max_results, advice
            )
        settings = asdict(wanted) | asdict(steps) | {"count": count, "max_results": max_results}
        return run.publish(settings, mine_methods(run.subject, wanted, steps))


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
    steps = Steps(mirror, min_gap, ties, missing)
    max_results = whole_number("--max-results", max_results, 1)
    with mining_run("deep", data, steps, gene, options) as run:
        if wanted.top and min(wanted.top, comb(run.matrix.shape[0], wanted.rows)) > max_results:
            raise LimitError(
                f"--top {wanted.top} asks for more than {max_results:,} biclusters. "
                "Lower it, or raise --max-results."
            )
        advice = "Raise --min-cols, take the longest with --top"
        run.store(lambda miner, take: miner.deep(wanted, take), max_results, advice, wanted.rows)
        settings = asdict(wanted) | asdict(steps) | {"max_results": max_results}
        return run.publish(settings, deep_methods(run.subject, wanted, steps))

"""`discover`, as users call it."""

from collections import Counter
from typing import Any

from ordomics.arrays import Floats
from ordomics.io.read import MatrixLike
from ordomics.opsm.discovery.search import Discovery, load_kernels
from ordomics.opsm.discovery.space import Space
from ordomics.opsm.kernels.ranks import rank_rows
from ordomics.opsm.result import Biclusters
from ordomics.opsm.run import MiningRun, Request, compile_kernels, run_mining
from ordomics.opsm.settings import TOP, Steps
from ordomics.opsm.wording import discover_methods
from ordomics.options import whole_number


def discover(
    data: MatrixLike,
    *,
    top: int = TOP,
    mirror: bool = True,
    gene: str | None = None,
    **options: Any,
) -> Biclusters:
    """Find the significant, distinct biclusters, best first, with no thresholds to set.

    This is a heuristic: what it reports is significant, but it may miss a bicluster. In noise it
    rarely reports anything.

    Args:
        data: A path, DataFrame, array, AnnData or Matrix.
        top: The most biclusters to report.
        mirror: A row that follows the reversed order counts too.
        gene: Only the biclusters that hold this row, exactly or nearly.
        **options: As for `mine`.

    >>> import numpy as np
    >>> values = np.random.default_rng(0).normal(size=(200, 20))
    >>> values[:15, :10] = np.sort(values[:15, :10])
    >>> [(len(each.rows), len(each.columns)) for each in discover(values)]
    [(15, 10)]
    """
    top, steps = whole_number("top", top, 1), Steps(mirror)

    def search(run: MiningRun) -> str:
        compile_kernels(run.job, load_kernels)
        with run.job.stage("search"):
            space = evidence = _space(run.matrix.values, steps)
            if run.scorer.n_disguised:
                evidence = _space(run.scorer.evidence, steps)
            discovery = Discovery(evidence, run.scorer.null, run.runner, run.job.seed)
            found = [each.as_reported(space) for each in discovery.run(top, run.gene)]
        run.counts = Counter((len(each.exact), len(each.order)) for each in found)
        near = {
            "near": [each.near // space.stride for each in found],
            "near_mirrored": [each.near[each.near % space.stride == 1] // 2 for each in found],
        }
        run.write([space.counted([each.order for each in found])], space.followers, near)
        return discover_methods(run.subject, top, steps)

    settings = {"top": top, "mirror": steps.mirror}
    return run_mining(Request("discover", data, steps, gene, settings, options), search)


def _space(values: Floats, steps: Steps) -> Space:
    return Space(rank_rows(values, mirror=steps.mirror), mirror=steps.mirror)

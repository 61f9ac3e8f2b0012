"""Discovery in real and simulated single cells: what it finds, what it invents, and what it costs.

Run as ``python -m benchmarks.cells``.
"""

from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

import ordomics
from benchmarks import measure
from benchmarks.reference import jaccard_table, share_with_partner

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
MODULE_SIZE = 40
N_SEEDS = 10
CELL_TYPES = {"ifnb": "cell_type", "facs": "celltype"}


def simulated_cells(
    n_genes: int,
    n_cells: int,
    shares: tuple[float, ...] = SHARES,
    seed: int = 0,
    *,
    level: float = 0.08,
    depth_spread: float = 0.6,
    fold: float = 8,
) -> tuple[sparse.csr_array, list[set[str]], np.ndarray]:
    """Negative binomial counts at uneven depths, with a module switched on in each share of cells.

    Also returns each module's genes, and modules x cells: where it is on.
    """
    random = np.random.default_rng(seed)
    means, depths = (
        level * random.lognormal(0, 1.4, n_genes),
        random.lognormal(0, depth_spread, n_cells),
    )
    genes = random.permutation(n_genes)[: MODULE_SIZE * len(shares)].reshape(-1, MODULE_SIZE)
    means[genes] = 0.2 * random.lognormal(0, 0.6, genes.shape)
    is_on = random.random((len(shares), n_cells)) < np.array(shares)[:, None]
    parts = []
    for first in range(0, n_cells, 500):
        expected = np.outer(means, depths[first : first + 500])
        for members, cells in zip(genes, is_on[:, first : first + 500], strict=True):
            expected[np.ix_(members, cells)] *= fold
        counts = random.poisson(random.gamma(4, expected / 4))
        parts.append(sparse.csc_array(counts.astype(np.float32)))
    return sparse.hstack(parts).tocsr(), [set(map(str, members)) for members in genes], is_on


def recoveries(result: ordomics.Biclusters, modules: list[set[str]]) -> list[float]:
    """Each module's best Jaccard index with a bicluster's genes."""
    found = [set(each.genes) for each in result]
    return jaccard_table(modules, found).max(axis=1, initial=0).tolist()


def cell_types() -> None:
    """For each type, the best AUC of any eigengene against the other cells with a type."""
    for name, heading in CELL_TYPES.items():
        path = measure.DATA / "cells" / f"{name}.h5ad"
        results = [ordomics.discover(path, seed=seed) for seed in range(N_SEEDS)]
        types = np.array(results[0].matrix.sample_annotations[heading])
        levels = [result.eigengenes().to_numpy()[types != ""] for result in results]
        measure.print_header(name, "Median AUC", "Least")
        for kind in np.unique(types := types[types != ""]):
            aucs = [np.array([roc_auc_score(types == kind, e) for e in run.T]) for run in levels]
            best = [np.maximum(run, 1 - run).max() for run in aucs]
            measure.print_row([kind, f"{np.median(best):.3f}", f"{min(best):.3f}"])
        lists = [[set(each.genes) for each in result] for result in results]
        kept = [share_with_partner(*pair) for pair in permutations(lists, 2)]
        print(f"Biclusters: {sorted(map(len, results))}. Under another seed: {np.mean(kept):.0%}.")


def scaling() -> None:
    import anndata

    measure.print_header(
        "Cells", "Processor s", "MB", "Biclusters", "Mean Jaccard", "Least", "Report MB"
    )
    for n_cells in (2500, 10_000, 50_000):
        counts, modules, _ = simulated_cells(15_000, n_cells)
        with TemporaryDirectory() as folder:
            path, out = Path(folder, "cells.h5ad"), Path(folder, "out")
            anndata.AnnData(sparse.csr_matrix(counts.T)).write_h5ad(path)
            del counts
            usage, _ = measure.ordomics("discover", path, out=out)
            scores = recoveries(result := ordomics.load_result(out), modules)
            cost = [f"{usage.processor_seconds:.0f}", f"{usage.megabytes:,.0f}"]
            found = [len(result), f"{np.mean(scores):.2f}", f"{min(scores):.2f}"]
            size = (out / "report.html").stat().st_size / 1e6
            measure.print_row([f"{n_cells:,}", *cost, *found, f"{size:.1f}"])


def noise(n_runs: int = 20) -> None:
    measure.print_header("Genes x cells", "Spread of log depth", "Runs that report anything")
    for n_genes, n_cells, spread in (
        (1000, 300, 0.6),
        (1000, 300, 1),
        (2000, 1500, 0.6),
        (1000, 5000, 1),
    ):
        runs = (
            simulated_cells(n_genes, n_cells, (), seed, depth_spread=spread)[0]
            for seed in range(n_runs)
        )
        n_false = sum(bool(len(ordomics.discover(counts))) for counts in runs)
        measure.print_row([f"{n_genes:,} x {n_cells:,}", spread, f"{n_false} of {n_runs}"])


if __name__ == "__main__":
    cell_types()
    noise()
    scaling()

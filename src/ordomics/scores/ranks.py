"""How strongly each sample shows each bicluster, judged by the order of its own genes alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from ordomics.arrays import Floats, Sparse, dense, is_sparse
from ordomics.results.bicluster import Bicluster

METHODS = (
    "A sample's score for a bicluster is the mean rank of its genes among that sample's genes, "
    "scaled from -1 to 1, with the sign of the mirrored genes changed. Genes that tie for the "
    "sample's lowest value count as -1."
)

_DECIMALS = 5
_SAMPLES_AT_ONCE = 256


def member_signs(genes: Sequence[str], biclusters: Sequence[Bicluster]) -> np.ndarray:
    """Genes x biclusters: 1 for a member that rises, -1 for a mirrored one, and otherwise 0."""
    position = {gene: row for row, gene in enumerate(genes)}
    signs = np.zeros((len(genes), len(biclusters)), np.int8)
    for column, bicluster in zip(signs.T, biclusters, strict=True):
        for sign, members in ((1, bicluster.rising), (-1, bicluster.falling)):
            column[[position[gene] for gene in members if gene in position]] = sign
    return signs


def sample_scores(values: Floats | Sparse, signs: np.ndarray) -> Floats:
    """Samples x biclusters: the mean standing of the members, with the mirrored ones negated.

    A gene's standing in a sample is the share of the other genes that lie below it, less the share
    that lie above. So it runs from -1 to 1, and ties count for neither side. But all genes at the
    sample's lowest value stand at -1, since an undetected gene would otherwise stand higher in a
    shallower cell. Missing cells are left out, and a score is NaN where no member was measured.

    >>> sample_scores(np.array([[9.0, 0], [5, 0], [1, 7]]), np.array([[1], [0], [-1]]))
    array([[ 1.],
           [-1.]])
    """
    members = np.flatnonzero(signs.any(axis=1))
    weights = signs[members].astype(np.float64)
    scores = np.full((values.shape[1], signs.shape[1]), np.nan)
    if not len(members):
        return scores
    first = 0
    for block in _sample_blocks(values):
        n_others = (~np.isnan(block)).sum(axis=1, keepdims=True) - 1
        # These are whole numbers, so their sums do not depend on the samples beside them.
        own_leads = np.array([leads(sample)[members] for sample in block])
        is_lowest = block[:, members] == np.fmin.reduce(block, axis=1, keepdims=True)
        own_leads = np.where(is_lowest, -n_others, own_leads)
        is_measured = ~np.isnan(block[:, members])
        n_measured = is_measured @ np.abs(weights)
        own = scores[first : (first := first + len(block))]
        most = n_measured * np.maximum(n_others, 1)
        np.divide(own_leads @ weights, most, own, where=n_measured > 0)
    return scores.round(_DECIMALS) + 0.0


def _sample_blocks(values: Floats | Sparse) -> Iterator[Floats]:
    samples = values.T.tocsr() if is_sparse(values) else values.T  # type: ignore[union-attr]
    for first in range(0, samples.shape[0], _SAMPLES_AT_ONCE):
        block = samples[first : first + _SAMPLES_AT_ONCE]
        yield np.ascontiguousarray(dense(block))


def leads(sample: Floats) -> Floats:
    """For each gene, the number of genes below it less the number above. A missing one has 0."""
    is_zero = sample == 0
    # Zeros are counted and not sorted, since a single cell has little else.
    others = np.flatnonzero(~(is_zero | np.isnan(sample)))
    levels, level_of = np.unique(np.append(sample[others], 0), return_inverse=True)
    counts = np.bincount(level_of[:-1], minlength=len(levels))
    counts[level_of[-1]] += np.count_nonzero(is_zero)
    by_level = 2.0 * np.cumsum(counts) - counts - counts.sum()
    by_gene = is_zero * by_level[level_of[-1]]
    by_gene[others] = by_level[level_of[:-1]]
    return by_gene

"""Simulated noise, simulated planted biclusters, and how well they are recovered."""

import numpy as np


def _shifted(random, shape):
    return random.normal(size=shape) * random.uniform(0.5, 2, shape[1]) + random.normal(
        size=shape[1]
    )


def _by_gene(random, shape):
    column = (shape[0], 1)
    noise = random.normal(size=shape) * random.lognormal(-0.5, 0.8, column)
    return random.normal(8, 2, column) + noise + random.normal(0, 0.3, shape[1])


def _duplicated(random, shape):
    conditions = random.normal(size=(shape[0], shape[1] // 2))
    return np.repeat(conditions, 2, axis=1) + random.normal(size=shape) * random.uniform(0.05, 0.8)


def _rounded(random, shape):
    values = np.round(random.normal(size=shape) * 1.5)
    return np.where(random.random(shape) < 0.1, np.nan, values)


def _counts(random, shape):
    means = random.lognormal(3, 2, (shape[0], 1)) * random.lognormal(0, 0.6, shape[1])
    return random.poisson(means * random.gamma(20, 1 / 20, shape)).astype(float)


def _log_cpm(random, shape):
    means = random.lognormal(1, 2, (shape[0], 1)) * random.lognormal(0, 0.3, shape[1])
    counts = random.poisson(means)
    return np.log2((counts + 0.5) / counts.sum(axis=0) * 1e6)


NOISE = {
    "plain": lambda random, shape: random.normal(size=shape),
    "shift and scale per column": _shifted,
    "baseline and variance per gene": _by_gene,
    "conditions in duplicate": _duplicated,
    "few levels, 10% missing": _rounded,
    "counts of unequal depth": _counts,
    "heavy tails, shift per column": lambda random, shape: (
        random.standard_t(3, shape) + random.normal(0, 0.7, shape[1])
    ),
    "log-CPM of low counts": _log_cpm,
    "raw intensities": lambda random, shape: 2 ** _by_gene(random, shape),
}


def plant(random, values, shapes, *, noise=0.0, mirrored=0.0):
    """Sorts the cells of blocks in separate rows, then blurs them. Returns (rows, columns)s."""
    free, blocks = random.permutation(len(values)), []
    for n_rows, n_cols in shapes:
        rows, free = free[:n_rows], free[n_rows:]
        columns = random.permutation(values.shape[1])[:n_cols]
        cells = np.sort(values[np.ix_(rows, columns)], axis=1)
        falls = random.random(n_rows) < mirrored
        cells[falls] = cells[falls, ::-1]
        values[np.ix_(rows, columns)] = cells + random.normal(size=cells.shape) * noise
        blocks.append((set(map(str, rows)), set(map(str, columns))))
    return blocks


def recovery_and_relevance(truth, result):
    """The mean best Jaccard index over cells: of each true block, and of each found one."""
    found = [({*each.rows, *each.near}, set(each.columns)) for each in result]
    if not found:
        return 0.0, 0.0

    def jaccard(one, other):
        shared = len(one[0] & other[0]) * len(one[1] & other[1])
        return shared / (len(one[0]) * len(one[1]) + len(other[0]) * len(other[1]) - shared)

    matches = np.array([[jaccard(block, each) for each in found] for block in truth])
    return matches.max(axis=1).mean(), matches.max(axis=0).mean()

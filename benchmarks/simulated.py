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


def _time_course(random, shape, memory):
    """An autoregressive series, in which each value keeps ``memory`` of the one before it."""
    values = random.normal(size=shape)
    for column in range(1, shape[1]):
        fresh = np.sqrt(1 - memory**2) * values[:, column]
        values[:, column] = memory * values[:, column - 1] + fresh
    return values


def _smooth(random, shape):
    waves = np.cos(np.outer([1, 2, 3], np.linspace(0, np.pi, shape[1])))
    return random.normal(size=(shape[0], 3)) @ waves + 0.1 * random.normal(size=shape)


def _group_levels(random, shape, n_groups):
    """Each gene has a level of its own in each group of neighbouring columns."""
    return random.normal(size=(shape[0], n_groups))[:, np.arange(shape[1]) * n_groups // shape[1]]


def _gene_scales(random, shape):
    return random.lognormal(0, 0.7, (shape[0], 1))


def _overdispersed(random, shape, log_mean, batch_effect=0.0):
    means = random.lognormal(log_mean, 2, (shape[0], 1)) * random.lognormal(0, 0.3, shape[1])
    means *= np.exp(batch_effect * _group_levels(random, shape, 2))
    return random.poisson(means * random.gamma(10, 0.1, shape)).astype(float)


def _standardised(values, axis=1):
    spreads = np.maximum(values.std(axis, keepdims=True), 1e-12)
    return (values - values.mean(axis, keepdims=True)) / spreads


def _floored(random, shape):
    values = np.maximum(random.normal(6, 2, (shape[0], 1)) + random.normal(size=shape), 5)
    return _standardised(_standardised(values, axis=0))


def _identical_rows(random, shape):
    """A tenth of the rows are copies, and a gene has up to a handful of them."""
    values, n_copies = random.normal(size=shape), shape[0] // 10
    values[:n_copies] = values[-1 - random.integers(n_copies // 2 + 1, size=n_copies)]
    return values


def donors(random, shape, n_donors=6):
    """Independent genes, of which 15% differ between the donors."""
    differs = random.random((shape[0], 1)) < 0.15
    return 3 * differs * _group_levels(random, shape, n_donors) + random.normal(size=shape)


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
    "time course": lambda random, shape: _time_course(random, shape, 0.9),
    "time course, memory per gene": lambda random, shape: _time_course(
        random, shape, random.uniform(0, 0.95, shape[0])
    ),
    "random walk": lambda random, shape: random.normal(size=shape).cumsum(axis=1),
    "smooth curves": _smooth,
    "two strong batches": lambda random, shape: (
        3 * _group_levels(random, shape, 2) + random.normal(size=shape)
    ),
    "two batches, variance per gene": lambda random, shape: (
        _group_levels(random, shape, 2) + random.normal(size=shape) * _gene_scales(random, shape)
    ),
    "four batches, heavy tails": lambda random, shape: (
        _group_levels(random, shape, 4) + random.standard_t(3, shape)
    ),
    "counts in two batches": lambda random, shape: _overdispersed(random, shape, 3, 0.4),
    "paired samples": lambda random, shape: (
        _group_levels(random, shape, shape[1] // 2) * _gene_scales(random, shape)
        + 0.5 * random.normal(size=shape)
    ),
    "some genes differ between donors": donors,
    "some genes differ between three donors": lambda random, shape: donors(random, shape, 3),
    "three conditions in replicate": lambda random, shape: (
        _group_levels(random, shape, 3) + 0.2 * random.normal(size=shape)
    ),
    "log-CPM standardised per gene": lambda random, shape: _standardised(_log_cpm(random, shape)),
    "floored, then standardised": _floored,
    "very heavy tails": lambda random, shape: random.standard_cauchy(shape),
    "sparse counts": lambda random, shape: _overdispersed(random, shape, -2),
    "identical rows": _identical_rows,
}
"""Matrices of independent genes, in which there is nothing to find."""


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


def with_modules(random, shape):
    """Noise with five broad programmes, and a module of 5 to 60 genes for every 200 genes.

    A programme moves a tenth of the genes. A module acts in a random part of the samples.
    """
    values = random.normal(size=shape)
    sizes = [shape[0] // 10] * 5 + list(random.integers(5, 61, shape[0] // 200))
    for number, size in enumerate(sizes):
        is_active = random.random(shape[1]) < (1 if number < 5 else random.uniform(0.1, 1))
        strengths = random.uniform(1, 3, size) * random.choice([1, -1], size, p=[0.75, 0.25])
        rows = random.choice(shape[0], size, replace=False)
        values[rows] += np.outer(strengths, random.normal(size=shape[1]) * is_active)
    return values + random.normal(8, 2, (shape[0], 1))


def recovery_and_relevance(truth, result):
    """The mean best Jaccard index over cells: of each true block, and of each found one."""
    found = [(set(each.genes), set(each.conditions)) for each in result]
    if not found:
        return 0.0, 0.0

    def jaccard(one, other):
        shared = len(one[0] & other[0]) * len(one[1] & other[1])
        return shared / (len(one[0]) * len(one[1]) + len(other[0]) * len(other[1]) - shared)

    matches = np.array([[jaccard(block, each) for each in found] for block in truth])
    return matches.max(axis=1).mean(), matches.max(axis=0).mean()

import numpy as np
import pytest

import ordomics
from benchmarks.simulated import NOISE

# One kind of each family. A search takes a second or two however small the matrix is.
QUICK = (
    "plain",
    "counts of unequal depth",
    "few levels, 10% missing",
    "time course, memory per gene",
    "two batches, variance per gene",
    "floored, then standardised",
)
OTHERS = [pytest.param(kind, marks=pytest.mark.slow) for kind in NOISE if kind not in QUICK]


@pytest.mark.parametrize("kind", [*QUICK, *OTHERS])
@pytest.mark.many_cases
def test_independent_genes_give_nothing(kind):
    assert len(ordomics.discover(NOISE[kind](np.random.default_rng(0), (600, 24)))) == 0


@pytest.mark.slow
def test_a_contrast_in_a_tenth_of_the_genes_is_no_batch():
    random = np.random.default_rng(0)
    values = random.normal(8, 2, (2000, 1)) + random.normal(0, 0.3, (2000, 6))
    values[:200, 3:] += 3
    [found] = ordomics.discover(values)
    assert len(set(map(int, found.genes)) ^ set(range(200))) < 25
    assert set(found.conditions[:3]) == {"0", "1", "2"}

import numpy as np
import pytest
from scipy import stats

from ordomics.enrichment.overrepresentation import q_values_by_family, upper_tails


@pytest.mark.parametrize("total", [1, 2, 10, 205, 6000, 60_000])
def test_tails_equal_scipys(total):
    random = np.random.default_rng(total)
    drawn, marked = (np.rint(total * random.random(300) ** 4).astype(int) for _ in range(2))
    least, most = np.maximum(drawn + marked - total, 0), np.minimum(drawn, marked)
    hits = np.where(
        random.random(300) < 0.5,
        random.integers(least, most + 1),
        random.hypergeometric(marked, total - marked, drawn),
    )
    expected = stats.hypergeom.sf(hits - 1, total, marked, drawn)
    np.testing.assert_allclose(upper_tails(hits, drawn, marked, total), expected, 1e-9, 1e-300)


def test_a_tail_is_never_zero():
    size = np.array([3000])
    assert upper_tails(size, size, size, 20_000)[0] > 0


@pytest.mark.parametrize("seed", range(5))
def test_q_values_equal_scipys_though_high_p_is_left_out(seed):
    random = np.random.default_rng(seed)
    p, families = random.random(400).round(2) ** 6, random.integers(3, size=400)
    expected = np.empty(400)
    for family in range(3):
        expected[families == family] = stats.false_discovery_control(p[families == family])
    low = p <= 0.05
    q = q_values_by_family(p[low], families[low], np.bincount(families)[families[low]])
    np.testing.assert_allclose(q[q <= 0.05], expected[expected <= 0.05], rtol=1e-12)

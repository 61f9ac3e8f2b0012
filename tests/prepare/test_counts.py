import numpy as np
import pandas as pd
import pytest

from ordomics import discover, inspect, read_matrix
from ordomics.demo import __file__ as demo_file
from ordomics.prepare.counts import are_logged_counts, has_pseudocount, judge_counts

SHAPE = (600, 24)
SEEDS = range(5)


def simulated_counts(rng, means, level, dispersion, shape=SHAPE):
    levels = {
        "equal": np.ones(shape[0]),
        "gamma": rng.gamma(2, 0.5, shape[0]),
        "log-normal": rng.lognormal(0, 1.5, shape[0]),
    }[means]
    expected = level * np.outer(levels, rng.lognormal(0, 0.4, shape[1]))
    if dispersion:
        expected = rng.gamma(1 / dispersion, expected * dispersion)
    return rng.poisson(expected).astype(float)


def log_intensities(rng, scale):
    logs = rng.normal(9, 1.5, (600, 1)) + rng.normal(0, 0.5, 24) + rng.normal(0, 0.5, SHAPE)
    return np.rint(scale * logs)


def floored_intensities(rng, floor):
    signal = rng.lognormal(5, 1.5, (600, 1)) * rng.lognormal(0, 0.3, SHAPE)
    return np.maximum(np.rint(signal + rng.normal(0, 60, SHAPE)), floor)


NOT_COUNTS = {
    "logs": lambda rng: log_intensities(rng, 1),
    "logs x 10": lambda rng: log_intensities(rng, 10),
    "logs x 100": lambda rng: log_intensities(rng, 100),
    "logs x 1000": lambda rng: log_intensities(rng, 1000),
    "floor of 0": lambda rng: floored_intensities(rng, 0),
    "floor of 20": lambda rng: floored_intensities(rng, 20),
    "even levels": lambda rng: rng.integers(0, 5, SHAPE),
    "normal levels": lambda rng: np.rint(rng.normal(2, 1, SHAPE)).clip(0, 4),
    "percentages": lambda rng: rng.integers(0, 101, SHAPE),
    "ranks in columns": lambda rng: rng.random(SHAPE).argsort(axis=0) + 1,
    "ranks in rows": lambda rng: rng.random(SHAPE).argsort(axis=1) + 1,
    "genotypes": lambda rng: rng.binomial(2, rng.beta(0.5, 5, (600, 1)), SHAPE),
    "peak areas": lambda rng: np.rint(
        rng.lognormal(13, 2, (600, 1)) * rng.lognormal(0, 0.4, SHAPE)
    ),
    "zeros": lambda rng: np.zeros(SHAPE),
}


@pytest.mark.parametrize("means", ["equal", "gamma", "log-normal"])
@pytest.mark.parametrize("level", [0.5, 5, 50, 5000])
@pytest.mark.parametrize("dispersion", [0, 0.05, 0.5])
def test_simulated_counts_are_caught(means, level, dispersion):
    for seed in SEEDS:
        values = simulated_counts(np.random.default_rng(seed), means, level, dispersion)
        assert judge_counts(values) == (True, None)


@pytest.mark.parametrize("depths", [[1, 2], [1, 2, 3]])
@pytest.mark.parametrize("level", [2, 2000])
def test_counts_of_few_samples_are_caught(depths, level):
    values = np.random.default_rng(0).poisson(level * np.array(depths), (600, len(depths)))
    assert judge_counts(values.astype(float)).is_counts


def test_counts_with_missing_cells_and_an_empty_sample_are_caught():
    rng = np.random.default_rng(0)
    values = simulated_counts(rng, "gamma", 50, 0.1)
    values[rng.random(SHAPE) < 0.1] = np.nan
    values[:, 3], values[:, 4] = 0, np.nan
    assert judge_counts(values).is_counts


@pytest.mark.parametrize("kind", NOT_COUNTS)
def test_other_whole_numbers_are_doubted(kind):
    for seed in SEEDS:
        verdict = judge_counts(NOT_COUNTS[kind](np.random.default_rng(seed)).astype(float))
        assert not verdict.is_counts
        assert verdict.reason


@pytest.mark.parametrize("last_cell", [-1, np.inf])
def test_one_cell_that_is_no_count_settles_it(last_cell):
    values = simulated_counts(np.random.default_rng(0), "gamma", 50, 0.1, (6000, 24))
    values[-1, -1] = last_cell
    assert judge_counts(values) == (False, None)


def shared_reads(rng, counts, share, digits):
    """Some genes' reads are split with other genes, as in RSEM and Salmon."""
    is_shared = rng.random((len(counts), 1)) < share
    return np.where(is_shared, counts * rng.uniform(0.8, 1.2, counts.shape), counts).round(digits)


def per_length(rng, counts):
    return counts / rng.lognormal(0.7, 0.7, (len(counts), 1))


def per_million(values):
    return values / values.sum(axis=0) * 1e6


ESTIMATES = {
    "one cell": lambda rng, x: x + 0.5 * (np.arange(x.size) == 7).reshape(x.shape),
    "rsem": lambda rng, x: shared_reads(rng, x, 0.3, 2),
    "transcripts": lambda rng, x: shared_reads(rng, x, 0.85, 3),
    "one decimal": lambda rng, x: shared_reads(rng, x, 0.5, 1),
    "tximport": lambda rng, x: shared_reads(rng, x, 1, 12),
}

NO_ESTIMATES = {
    "cpm": lambda rng, x: per_million(x).round(2),
    "tpm": lambda rng, x: per_million(per_length(rng, x)).round(1),
    "fpkm": lambda rng, x: per_length(rng, x / x.sum(axis=0) * x.sum() / 500).round(2),
    "counts of one depth": lambda rng, x: x / x.sum(axis=0) * x.sum(axis=0).mean(),
    "logs": lambda rng, x: np.log2(x + 1),
    "intensities": lambda rng, x: (x + 1) * rng.lognormal(3, 0.3, x.shape),
    "three digits": lambda rng, x: np.char.mod("%.3g", 7.3 * (x + rng.random(x.shape))).astype(
        float
    ),
    "a floor": lambda rng, x: np.maximum(x + rng.normal(0, 20, x.shape), 20).round(1),
    "less background": lambda rng, x: np.maximum(x + rng.normal(0, 3, x.shape), 0).round(2),
}


@pytest.mark.parametrize("kind", ESTIMATES | NO_ESTIMATES)
@pytest.mark.parametrize("dispersion", [0.02, 0.5])
def test_estimated_counts_are_told_from_other_fractions(kind, dispersion):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        values = (ESTIMATES | NO_ESTIMATES)[kind](
            rng, simulated_counts(rng, "log-normal", 20, dispersion, (600, 8))
        )
        assert judge_counts(values) == (kind in ESTIMATES, None)


def test_a_hand_typed_table_raises_no_doubt():
    assert judge_counts(np.array([[1.0, 20, 300], [0, 50, 900]])) == (False, None)


def test_the_demo_is_left_alone():
    matrix = read_matrix(demo_file.replace("__init__.py", "leukaemia.tsv.gz"))
    assert "pile up at 20" in judge_counts(matrix.values).reason


@pytest.mark.parametrize(
    ("name", "is_counts"),
    [
        ("matrices/li_counts_49506x7.tsv.gz", True),
        ("matrices/pbmc_umi_914x283.tsv", True),
        ("formats/featurecounts_counts.txt", True),
        ("formats/pbmc_raw.txt", True),
        ("matrices/tavazoie_2884x17.tsv", False),
        ("labelled/golub.tsv.gz", False),
        ("labelled/alon.tsv.gz", False),
        ("labelled/singh.tsv.gz", False),
    ],
)
def test_real_data(shared_data, name, is_counts):
    assert judge_counts(read_matrix(shared_data / name).values).is_counts == is_counts


@pytest.mark.parametrize("least", [1, 10, 100])
@pytest.mark.parametrize(
    "name", ["matrices/li_counts_49506x7.tsv.gz", "formats/featurecounts_counts.txt"]
)
def test_filtered_bulk_counts_are_caught(shared_data, name, least):
    values = read_matrix(shared_data / name).values
    assert judge_counts(values[values.min(axis=1) >= least]).is_counts


@pytest.mark.parametrize("digits", [2, 4])
def test_logs_of_counts_give_what_the_counts_do(digits):
    random = np.random.default_rng(0)
    means = random.lognormal(3, 1.2, (400, 1)) * [1, 1, 1, 3, 3, 3]
    means[:20, 3:] *= 5
    counts = random.poisson(means).astype(float)
    logs = np.log2(counts + 1).round(digits)
    even, expected = (inspect(each, normalize="auto").matrix.values for each in (logs, counts))
    np.testing.assert_allclose(2**even - 1, expected, rtol=0.01, atol=1.01)
    sheet = pd.DataFrame({"sample": range(6), "group": list("aaabbb")})
    found, expected = (
        discover(each, samples=sheet, group_by="group", report=False) for each in (logs, counts)
    )
    assert set(found.get(1).genes) == set(expected.get(1).genes)


@pytest.mark.parametrize("lowest_mean", [0.001, 0.05])
def test_counts_with_one_added_give_what_the_counts_do(lowest_mean):
    means = np.geomspace(lowest_mean, 999, 600)[:, None] * [1, 1, 1, 3, 3, 3]
    means[-20:, 3:] *= 5
    counts = np.random.default_rng(0).poisson(means).astype(float)
    even, expected = (inspect(x, normalize="auto").matrix.values for x in (counts + 1, counts))
    np.testing.assert_array_equal(even, expected)
    np.testing.assert_array_equal(inspect(counts + 1, normalize="none").matrix.values, counts + 1)
    sheet = pd.DataFrame({"sample": range(6), "group": list("aaabbb")})
    found, expected = (
        discover(x, samples=sheet, group_by="group", report=False) for x in (counts + 1, counts)
    )
    pd.testing.assert_frame_equal(found.genes(), expected.genes())
    assert "with 1 added" in found.run["methods"]


def test_a_floor_of_one_and_gaps_for_zeros_are_no_added_one():
    random = np.random.default_rng(0)
    counts = random.poisson(np.geomspace(0.1, 999, 600)[:, None] * [1, 2, 3])
    levels = random.lognormal(1, 2, (3000, 1)) * random.lognormal(0, 0.3, (3000, 12))
    intensities = levels - 2 + random.normal(0, 6, levels.shape)
    assert not has_pseudocount(np.where(counts > 0, counts, np.nan))
    assert not has_pseudocount(intensities.round().clip(1))


def test_other_logs_are_left_alone():
    counts = np.random.default_rng(0).poisson(np.geomspace(1, 999, 400)[:, None] * [1, 2, 3])
    for values in (counts / [0.9, 2.1, 3.3], counts / counts.sum(axis=0) * 1e6, counts * 0 + 3):
        assert not are_logged_counts(np.log2(values + 1).round(4))

import numpy as np
import pytest

import ordomics
from benchmarks.simulated import NOISE
from ordomics.prepare.filled import without_fillings


def measured(kind, random):
    counts = NOISE["counts of unequal depth"](random, (2000, 20))
    block = random.normal(size=(300, 20))
    block[:40] = block[-1]
    return {
        "counts": counts,
        "logs of counts": np.log2(counts + 1),
        "logs of low counts": np.log2(random.poisson(0.7, (2000, 20)) + 1),
        "rounded ratios": random.laplace(0, 0.3, (2000, 20)).round(2),
        "copy numbers": random.choice([-1.0, 0, 1], (2000, 20), p=[0.05, 0.9, 0.05]),
        "high genes, and a few that are off": np.vstack(
            [random.normal(9, 0.7, (2000, 20)), np.log2(random.poisson(1, (2, 20)) + 1)]
        ),
        "a floor": np.maximum(random.normal(6, 2, (2000, 20)), 5),
        "a block without noise": block,
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("counts", "logs of counts", "logs of low counts", "rounded ratios", "copy numbers"),
        *("a floor", "a block without noise", "high genes, and a few that are off"),
    ],
)
def test_common_values_that_were_measured_stay(kind):
    matrix = ordomics.read_matrix(measured(kind, np.random.default_rng(0)))
    assert without_fillings(matrix) is matrix


def test_only_the_samples_with_gaps_lose_cells():
    values = np.random.default_rng(0).normal(size=(1001, 6))
    values[:100, :4] = np.median(values[100:, :4], axis=0)
    found = without_fillings(ordomics.read_matrix(values))
    # The one gene whose own value is the median cannot be told from a gap.
    assert np.isnan(found.values).sum(axis=0).tolist() == [101] * 4 + [0] * 2
    assert [note.code for note in found.notes] == ["filled_gaps"]


def test_the_most_variable_genes_make_no_bicluster_of_filled_gaps():
    random = np.random.default_rng(0)
    values = random.normal(0, 0.5, (2000, 20)) + random.normal(8, 2, (2000, 1))
    values[:8] = random.normal(12, 0.5, (8, 20))
    values += random.normal(0, 0.2, 20)
    values[:8, :8] = np.median(values[8:, :8], axis=0)
    result = ordomics.discover(values, top_variable=300, report=False)
    assert result.run["note_codes"].count("filled_gaps") == 1
    assert len(result) == 0

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.reference import (
    class_aucs,
    class_matches,
    compendium,
    gene_lists,
    matrix_path,
    module_score,
    planted_sets,
)
from benchmarks.simulated import recovery_and_relevance
from ordomics.demo import LEUKAEMIA, LEUKAEMIA_LABELS


def test_a_bicluster_of_the_demo_marks_each_leukaemia():
    table = ordomics.read_matrix(LEUKAEMIA).to_frame()
    labels = pd.read_csv(LEUKAEMIA_LABELS, sep="\t", index_col=0).iloc[:, 0][table.columns]
    lists = gene_lists(ordomics.discover(LEUKAEMIA))
    assert class_aucs(np.log2(table), lists, [labels.to_numpy(str)]).min() > 0.95


@pytest.mark.slow
def test_known_regulons_are_found(shared_data):
    table, known = compendium(shared_data, "ecoli")
    score = module_score(known, gene_lists(ordomics.discover(table)))
    assert score.f >= 0.31
    assert score.found >= 50


@pytest.mark.slow
def test_a_genes_own_module_comes_first(shared_data):
    result = ordomics.discover(matrix_path(shared_data, "gasch"), gene="YJR010W")
    assert {"YJR010W", "YFR030W", "YPR167C"} <= set(result.get(1).genes)  # MET3, MET10 and MET16
    assert len(result.get(1).genes) < 60
    assert {"YJR010W" in each.genes for each in result} == {True}


@pytest.mark.slow
def test_the_planted_benchmark(shared_data):
    scores = []
    for path, truth in planted_sets(shared_data):
        result = ordomics.discover(path)
        if "typeIII" in path.name:
            assert len(result) == 0
        else:
            scores.append(recovery_and_relevance(truth, result))
    assert len(scores) == 14
    assert np.mean(scores, axis=0).min() >= 0.97
    assert np.min(scores) >= 0.8


def test_the_ribosomal_class_of_the_galactose_set_is_found_whole(shared_data):
    purity, share = class_matches(shared_data)["Biosynthesis"]
    assert purity >= 0.95
    assert share >= 0.95

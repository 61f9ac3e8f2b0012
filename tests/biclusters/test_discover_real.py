import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.reference import (
    class_aucs,
    class_matches,
    cohort,
    compendium,
    gene_lists,
    matrix_path,
    module_score,
    planted_sets,
    programmes_in,
)
from benchmarks.simulated import recovery_and_relevance
from ordomics.demo import LEUKAEMIA, LEUKAEMIA_LABELS


@pytest.mark.slow
def test_a_bicluster_of_the_demo_marks_each_leukaemia():
    table = ordomics.read_matrix(LEUKAEMIA).to_frame()
    labels = pd.read_csv(LEUKAEMIA_LABELS, sep="\t", index_col=0).iloc[:, 0][table.columns]
    lists = gene_lists(ordomics.discover(LEUKAEMIA))
    assert class_aucs(np.log2(table), lists, [labels.to_numpy(str)]).min() > 0.95


@pytest.mark.slow
def test_known_regulons_are_found(shared_data):
    table, known = compendium(shared_data, "ecoli")
    result = ordomics.discover(table)
    assert module_score(known, gene_lists(result.best(100))).f >= 0.31
    assert module_score(known, gene_lists(result)).found >= 58


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "breast_gse1992",
            {"ER", "basal", "HER2", "proliferation", "stroma", "T cells", "interferon"},
        ),
        ("breast_gse4335", {"ER", "basal", "HER2", "stroma"}),
        ("crc_counts", {"proliferation", "stroma", "T cells", "endothelium", "interferon"}),
    ],
)
def test_the_textbook_programmes_are_among_the_first(shared_data, name, expected):
    table, _ = cohort(shared_data, name)
    assert (
        set(programmes_in(shared_data, table, gene_lists(ordomics.discover(table, top=100))))
        >= expected
    )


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


def test_each_class_of_the_galactose_set_has_a_list(shared_data):
    matches = class_matches(shared_data)
    assert len(matches) == 4
    assert all(purity >= 0.9 and share >= 0.5 for purity, share in matches.values())
    assert min(matches["Biosynthesis"]) >= 0.95

"""Names that another program has changed still join."""

import numpy as np
import pandas as pd
import pytest

from ordomics import InputError, discover, enrich, predict, read_matrix, score, train
from ordomics.io.labels import read_labels
from ordomics.io.names import join_ids
from tests.notes import notes_of


def labels_for(tmp_path, samples, names, labels=("ill", "well")):
    path = tmp_path / "labels.csv"
    table = pd.DataFrame({"sample": names, "label": labels, "site": "x"})
    table[::-1].to_csv(path, index=False)
    return read_labels(read_matrix(pd.DataFrame([[1, 2]], ["g"], samples)), labels=path)


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize(
    ("samples", "names", "has_note"),
    [
        (["wt.a", "heat.shock..2."], ["wt-a", "heat shock (2)"], True),
        (["X1h", "X17"], ["1h", "17"], True),
        (["101", "102"], ["101.0", "102.0"], True),
        (["t\u00e9moin", "b"], ["te\u0301moin", "b"], False),
    ],
)
def test_changed_sample_names_join(tmp_path, samples, names, has_note, is_swapped):
    labels = labels_for(tmp_path, *((names, samples) if is_swapped else (samples, names)))
    assert labels.values == ("ill", "well")
    assert list(labels.annotations) == ["site"]
    assert ("names_respelt" in notes_of(labels)) == has_note


@pytest.mark.parametrize(
    ("samples", "names"),
    [
        (["wt-a", "wt a"], ["wt.a", "b"]),
        (["wt-a", "b"], ["wt a", "b"]),
        (["v1", "b"], ["v1.0", "b"]),
        (["1", "b"], ["01", "b"]),
    ],
)
def test_doubtful_names_do_not_join(tmp_path, samples, names):
    with pytest.raises(InputError, match=f"matrix: .*{samples[0]!r}"):
        labels_for(tmp_path, samples, names)


def test_an_accent_in_two_forms_is_one_class(tmp_path):
    labels = labels_for(tmp_path, ["a", "b"], ["a", "b"], ["t\u00e9moin", "te\u0301moin"])
    assert labels.values == ("t\u00e9moin",) * 2


def test_changed_probes_join_the_id_map(read):
    matrix = read("id,a\nX1007_s_at,1\n7157.0,2\n", id_map={"1007_s_at": "DDR1", "7157": "TP53"})
    assert matrix.rows == ("DDR1", "TP53")


def test_changed_genes_and_classes_join_the_model():
    classes = np.arange(16) % 2
    values = np.random.default_rng(0).normal(size=(8, 16)) + np.outer([5, -5] * 4, classes)
    table = pd.DataFrame(values, [f"HLA-{n}" for n in range(8)]).add_prefix("s")
    model = train(table, list(classes), model="pnn", report=False)
    renamed = table.rename(lambda gene: gene.replace("-", "."))
    result = predict(model, renamed, labels=[f"{label}.0" for label in classes], report=False)
    assert result.metrics["balanced_accuracy"] == 1


SPELLINGS = {
    "plain": "ENSG{:011}".format,
    "versioned": "ENSG{:011}.7".format,
    "lifted": "ENSG{:011}.9_6".format,
    "with a symbol": "G{0}|ENSG{0:011}".format,
}


@pytest.fixture(scope="module")
def cohort():
    random, classes = np.random.default_rng(0), np.arange(24) % 2
    values = random.normal(size=(60, 24)) + np.outer(np.arange(60) < 12, 5 * classes)
    return pd.DataFrame(values).add_prefix("s"), list(classes)


@pytest.mark.many_cases
@pytest.mark.parametrize("ours", ["versioned", "plain", "with a symbol"])
def test_ids_join_in_one_way_everywhere(cohort, ours):
    (table, classes), own = cohort, SPELLINGS[ours]
    found = discover(table.rename(own), report=False)
    model = train(table.rename(own), classes, model="pnn", report=False)
    expected = score(found, table.rename(own), report=False).eigengenes()
    for theirs in SPELLINGS.values():
        other, genes = table.rename(theirs)[::-1], list(map(theirs, range(60)))
        pd.testing.assert_frame_equal(score(found, other, report=False).eigengenes(), expected)
        assert predict(model, other, labels=classes, report=False).metrics["balanced_accuracy"] == 1
        mapped = read_matrix(table.rename(own), id_map=dict(zip(genes, range(60), strict=True)))
        assert mapped.rows == tuple(map(str, range(60)))
        sets = {"up": genes[:12], "others": genes[12:]}
        assert [(e.name, e.hits) for e in enrich(found, gene_sets=sets, report=False)] == [
            ("up", 12)
        ]


def test_ids_that_only_look_alike_do_not_join():
    known = ["Y74C9A.2", "SLC35E2|728661", "SLC35E2|9906", "?|100", "A|1"]
    assert join_ids(["Y74C9A", "Y74C9A.3", "SLC35E2", "?", "B|1"], known) == {}

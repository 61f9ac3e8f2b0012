"""Names that another program has changed still join."""

import numpy as np
import pandas as pd
import pytest

from ordomics import InputError, predict, read_matrix, train
from ordomics.io.labels import read_labels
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

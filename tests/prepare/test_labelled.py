import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ordomics
from ordomics.errors import InputError
from ordomics.io import delimited
from ordomics.io.options import ReadOptions
from ordomics.io.parquet import write_stored_matrix
from ordomics.prepare.labelled import read_samples
from ordomics.prepare.settings import Preparation
from tests.notes import notes_of

FILE_WRITERS = {
    "tsv": lambda frame, path, index: frame.to_csv(path, sep="\t", index=index),
    "xlsx": lambda frame, path, index: frame.to_excel(path, index=index),
    "parquet": lambda frame, path, index: frame.to_parquet(path, index=index),
}
FORMS = ["frame", *FILE_WRITERS]
ROWS = pd.DataFrame(
    {"g1": [1.5, 2.5, 3.5], "Kind": list("aab"), "id": [7, 8, 9], "g2": [4.0, 5.25, 6]},
    index=["s1", "s2", "s3"],
)
GENES = ROWS[["g1", "g2"]].T


@pytest.fixture
def saved(tmp_path):
    def saved(frame, form, index=True):
        if form == "frame":
            return frame
        FILE_WRITERS[form](frame, tmp_path / f"table.{form}", index)
        return tmp_path / f"table.{form}"

    return saved


def read(data, reading=None, **keywords):
    return read_samples(data, reading or ReadOptions(), Preparation(), **keywords)


def test_a_row_of_labels_gives_the_same_score_from_every_form(saved):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 40)).round(3))
    noise = noise.rename(index="g{}".format, columns="s{}".format)
    labels = pd.Series(np.arange(40) % 2, noise.columns, name="label")
    table = pd.concat([labels.to_frame().T, noise])
    options = {"model": "pnn", "folds": 4, "report": False, "threads": 1}
    expected = ordomics.train(noise, labels, **options).metrics["balanced_accuracy"]
    assert expected < 0.7
    for form in FORMS:
        trained = ordomics.train(saved(table, form), labels, **options)
        assert trained.model.genes == tuple(noise.index)
        assert trained.metrics["balanced_accuracy"] == expected


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("index", [True, False])
def test_every_form_sets_the_same_annotations_aside(saved, form, index):
    table = pd.DataFrame(
        {
            "symbol": ["", "", "TP53", "NA", ""],
            "a": ["ill", "1", "1.5", "2", "3.5"],
            "skip": ["", "", "u", "v", ""],
            "b": ["well", "2", "3", "4", "7"],
        },
        index=pd.Index(["Group", "batch", "g1", "time", "Total"], name="gene"),
    )
    data = saved(table if index or form == "frame" else table.reset_index(), form, index)
    matrix = ordomics.read_matrix(data, ignore_columns=["sk*"])
    assert (matrix.rows, matrix.columns) == (("g1", "time"), ("a", "b"))
    assert_array_equal(matrix.values, [[1.5, 3], [2, 4]])
    assert matrix.gene_annotations == {"symbol": ("TP53", ""), "skip": ("u", "v")}
    expected = {"Group": ("ill", "well"), "batch": ("1", "2"), "Total": ("3.5", "7")}
    assert matrix.sample_annotations == expected
    assert (
        read(data, ReadOptions(ignore_columns=["sk*"]), label_column="group").labels.values
        == (expected["Group"])
    )


def test_a_stored_matrix_keeps_a_first_feature_that_is_named_like_an_annotation(tmp_path):
    matrix = ordomics.read_matrix(pd.DataFrame({"time": [1, 2], "g": [3, 4]}), samples_in_rows=True)
    write_stored_matrix(tmp_path / "matrix.parquet", matrix)
    assert ordomics.read_matrix(tmp_path / "matrix.parquet").rows == ("time", "g")


@pytest.mark.parametrize("form", FORMS)
def test_a_column_of_labels_means_one_sample_a_row(saved, form):
    samples = read(saved(ROWS, form), ReadOptions(ignore_columns=["x*"]), label_column="kind")
    assert (samples.matrix.rows, samples.matrix.columns) == (("g1", "g2"), ("s1", "s2", "s3"))
    assert samples.labels.values == tuple("aab")
    notes = notes_of(samples)
    assert notes.keys() == {"columns_set_aside", "unmatched_pattern"}
    assert notes["columns_set_aside"].endswith(": 'Kind', 'id'.")
    assert "'x*'" in notes["unmatched_pattern"]


@pytest.mark.parametrize("form", FILE_WRITERS)
@pytest.mark.parametrize("first", ["Kind", "g1"])
def test_the_first_column_may_hold_labels_or_measurements(saved, form, first):
    table = ROWS[[first, *ROWS.columns.drop(first)]]
    samples = read(saved(table, form, index=False), label_column="kind")
    assert (samples.matrix.rows, samples.matrix.columns) == (("g1", "g2"), ("7", "8", "9"))
    assert samples.labels.values == tuple("aab")


@pytest.mark.parametrize("form", FILE_WRITERS)
def test_distinct_whole_numbers_in_the_first_column_need_an_answer(saved, form):
    path = saved(ROWS.assign(g1=[3, 1, 2]), form, index=False)
    with pytest.raises(InputError, match=r"'g1', holds numbers.*ids=True"):
        read(path, label_column="kind")
    assert read(path, ReadOptions(ids=False), label_column="kind").matrix.rows == ("g1", "g2")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("id_map", [None, {"g1": "A", "g2": "B"}])
def test_a_models_features_choose_the_orientation(saved, form, id_map):
    features = tuple(id_map.values() if id_map else GENES.index)
    for table in (ROWS, GENES):
        reading = ReadOptions(id_map=id_map)
        samples = read(saved(table, form), reading, usual_label="kind", features=features)
        assert samples.matrix.rows == features
        assert_array_equal(samples.matrix.values, GENES)
        assert (samples.labels is not None) == (table is ROWS)


def test_a_file_is_parsed_once(saved, monkeypatch):
    opened, open_text = [], delimited.open_text
    monkeypatch.setattr(delimited, "open_text", lambda *a: opened.append(a) or open_text(*a))
    read(saved(ROWS, "tsv", index=False), label_column="kind", features=["g1", "g2"])
    assert len(opened) == 1

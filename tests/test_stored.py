"""Folders that released versions wrote. They must open, whole, for good."""

import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.calibration import responses as standards
from tests.classify.cohorts import cohort
from tests.sensor.test_curves import curves
from tests.sensor.test_recognition import responses

STORED = Path(__file__).parent / "stored" / "format1"


def test_mine():
    result = ordomics.load_result(STORED / "mine")
    [found] = result
    assert (found.columns, found.rows) == (("c", "a", "d", "b"), ("g1", "g2", "g1#2"))
    assert (found.id, found.mirrored) == (1, ("g1#2",))
    assert (found.genes, found.conditions, found.stability) == (found.rows, found.columns, None)
    assert (found.rising, found.falling) == (("g1", "g2"), ("g1#2",))
    assert found.log10_p == pytest.approx(result.to_frame()["log10_p"][0])
    assert result.counts == {(3, 4): 1}
    assert result.matrix.values[0].tolist() == [2, 4, 1, 3]
    assert result.matrix.original_ids == {"g1#2": "g1"}


def test_deep():
    [found] = ordomics.load_result(STORED / "deep")
    assert (found.group, found.columns) == (("g1", "g2"), ("c", "a", "d", "b"))


def test_discover():
    result = ordomics.load_result(STORED / "discover")
    [found] = result
    assert (len(found.rows), len(found.columns), found.near) == (11, 12, ("g11",))
    assert result.matrix.symbols[0] == "S0"
    assert (found.genes, found.conditions) == ((*found.rows, "g11"), found.columns)
    assert found.stability is None
    assert (result.sizes, result.counts) == ({(12, 12): 1}, {(11, 12): 1})
    frame = result.to_frame()
    assert " ".join(frame.columns) == (
        "id n_genes n_rows n_cols genes conditions columns rows mirrored near near_mirrored "
        "log10_p log10_p_uniform stability kind name parent on variance_explained"
    )
    [line] = frame.itertuples()
    assert (tuple(line.genes), tuple(line.conditions)) == (found.genes, found.conditions)
    assert line.n_genes == 12
    assert pd.isna(line.stability)


def test_count():
    assert ordomics.load_result(STORED / "count").counts == {(3, 4): 1}


@pytest.mark.parametrize(
    ("name", "confidences"),
    [
        ("format1/train-auto", [0.883513, 0.88456]),
        ("format1/train-pnn", [0.784962, 0.810236]),
        ("format1/train-som", [0.956167, 0.507533]),
        ("format1/train-order", [0.924979, 0.983006]),
        ("format2/train-order", [0.888953, 0.933065]),
        ("format2/train-auto", [0.833213, 0.886619]),
        ("format2/train-panel", [0.93839, 0.910372]),
        ("format2/train-pnn", [0.784962, 0.810236]),
        ("format2/train-som", [0.956167, 0.507533]),
        ("format3/train-panel", [0.892202, 0.884972]),
        ("format3/train-pnn", [0.966136, 0.965869]),
        ("format3/train-som", [0.989161, 0.985754]),
    ],
)
def test_a_model_predicts_as_it_did(name, confidences):
    calls = ordomics.predict(STORED.parent / name, cohort(1, (1, 1), 50, 0.9)[0], report=False)
    assert calls.to_frame()["confidence"].tolist() == pytest.approx(confidences, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "confidences"),
    [
        ("format1/sensor-train", [0.968816, 0.980708]),
        ("format1/sensor-train-paper", [0.961516, 0.961429]),
        ("format1/sensor-train-linear", [0.891087, 0.89895]),
        ("format1/sensor-train-bp", [0.968143, 0.96784]),
        ("format2/sensor-train-linear", [0.891087, 0.89895]),
        ("format2/sensor-train-bp", [0.968143, 0.96784]),
        ("format2/sensor-train", [0.959568, 0.962127]),
        ("format2/sensor-train-paper", [0.946112, 0.944851]),
        ("format3/sensor-train-bp", [0.968143, 0.96784]),
        ("format3/sensor-train-paper", [0.946112, 0.944851]),
    ],
)
def test_a_sensor_model_predicts_as_it_did(name, confidences):
    calls = ordomics.predict_sensor(
        STORED.parent / name, responses(1, "ab", 1), report=False
    ).to_frame()
    assert calls["best_label"].tolist() == ["a", "b"]
    assert calls["confidence"].tolist() == pytest.approx(confidences, abs=1e-5)


@pytest.mark.parametrize("folder", ["format2", "format3"])
def test_a_model_of_curves_with_several_recognisers_predicts_as_it_did(folder):
    model = STORED.parent / folder / "sensor-train-curves"
    calls = ordomics.predict_sensor(model, curves(1, each=1), report=False).to_frame()
    assert calls["confidence"].tolist() == pytest.approx([0.997399, 0.898443], abs=1e-5)
    assert calls["novelty"].tolist() == pytest.approx([0.400382, 0.509079], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "n_lines"),
    [("enrich", 1), ("cluster", 10), ("predict", 2), ("sensor-locate", 36), ("sensor-read", 1)],
)
def test_tables(name, n_lines):
    assert len(ordomics.load_result(STORED / name).to_frame()) == n_lines


@pytest.mark.parametrize("name", ["format1/train-auto", "format2/train-auto", "format2/predict"])
def test_calls_scores_and_figures_are_those_that_were_written(name):
    folder = STORED.parent / name
    result = ordomics.load_result(folder)
    found, table = result.to_frame(), pd.read_csv(folder / "predictions.tsv", sep="\t")
    pd.testing.assert_frame_equal(found, table.fillna(""), check_dtype=False)
    assert result.metrics == json.loads((folder / "metrics.json").read_text())
    assert result.figures().keys() >= {"map", "roc", "curves", "drivers", "rules"}
    drawn = np.concatenate([trace.x for trace in result.plot("roc").data])
    assert (drawn.min(), drawn.max()) == (0, 1)


@pytest.mark.parametrize("name", sorted(folder.name for folder in STORED.iterdir()))
def test_a_copy_holds_every_file(name, tmp_path):
    copy = ordomics.load_result(STORED / name).save(tmp_path / "copy", report=False)
    assert {path.name for path in copy.iterdir()} == {p.name for p in (STORED / name).iterdir()}


@pytest.mark.parametrize("name", ["mine", "deep", "count", "discover"])
def test_a_report_can_be_made(name, tmp_path):
    copy = ordomics.load_result(STORED / name).save(tmp_path / "copy")
    assert "table.tsv" in (copy / "report.html").read_text(encoding="utf-8")


def test_biclusters_in_format_2(tmp_path):
    folder = STORED.parent / "format2"
    result = ordomics.load_result(folder / "discover")
    [found] = result
    assert (len(found.genes), len(found.conditions), found.falling) == (12, 10, ("g3",))
    assert (found.log10_p, found.stability) == (-13.76, 1.0)
    assert result.traits()["trait"].tolist() == ["batch"]
    scored = ordomics.load_result(folder / "score")
    assert scored.scores()["B1"].tolist() == result.scores()["B1"].tolist()
    [grouped] = ordomics.load_result(folder / "discover-groups")
    assert (grouped.conditions, grouped.levels) == (("none", "high"), (0, 1))
    for name in ("discover", "discover-groups", "score"):
        copy = ordomics.load_result(folder / name).save(tmp_path / name, report=name != "score")
        assert {p.name for p in (folder / name).iterdir()} <= {p.name for p in copy.iterdir()}


def test_a_calibration_in_format_2():
    result = ordomics.load_result(STORED.parent / "format2" / "sensor-calibrate")
    assert set(result.figures()) == {"curve_ppm", "estimates_ppm", "residuals_ppm"}
    new = pd.DataFrame({"red": [5.0, 30, 5], "green": [2.5, 15, -2.5]})
    found = ordomics.predict_sensor(result, new, report=False).to_frame()
    assert found["status"].tolist() == ["accepted", "above_range", "unknown"]
    assert found["ppm"][0] == pytest.approx(2.5, abs=0.05)


def test_an_average_of_calibrations_in_format_3():
    new = standards([3, 7], np.random.default_rng(1), half=6, n_features=4, noise=0.2)
    model = STORED.parent / "format3" / "sensor-calibrate"
    found = ordomics.predict_sensor(model, new, report=False).to_frame()
    expected = [[2.925472, 2.7479, 3.107188, 0.227656], [7.002004, 6.700404, 7.315659, 0.206767]]
    np.testing.assert_allclose(found[["ppm", "ppm_low", "ppm_high", "novelty"]], expected, 1e-5)


def test_the_best_orders_in_format_2():
    result = ordomics.load_result(STORED.parent / "format2" / "mine-top")
    assert [(len(each.rows), each.proven, each.upper_bound) for each in result] == [
        (3, True, 3),
        (2, True, 2),
    ]
    assert result.frontier()["n_rows"].tolist()[:2] == [3, 2]


@pytest.mark.parametrize(
    ("name", "kind", "column", "total", "n_figures"),
    [
        ("mine-top", "mining", "upper_bound", 100, 1),
        ("mine-count", "mining", "count", 36, 1),
        ("deep", "mining", "n_cols", 18, 1),
        ("enrich", "enrichment", "hits", 31, 3),
        ("cluster", "clustering", "unit", 189, 5),
        ("train-folds", "training", "confidence", 11.4272, 5),
        ("predict-labels", "predictions", "confidence", 12.9866, 5),
        ("sensor-locate", "spots", "x", 1536.17, 1),
        ("sensor-read-timed", "array", "s02_R", 69.09, 3),
        ("sensor-read-plate", "plate", "absorbance_G", 1.8009, 3),
        ("sensor-train", "recognition", "confidence", 7.9722, 14),
        ("sensor-predict", "predictions", "confidence", 1.9944, 4),
        ("sensor-calibrate-plate", "calibration", "concentration", 29.9258, 3),
        ("sensor-predict-amounts", "concentrations", "concentration", 29.9992, 2),
    ],
)
def test_a_folder_in_format_3_opens_whole(name, kind, column, total, n_figures, tmp_path):
    copy = ordomics.load_result(STORED.parent / "format3" / name).save(tmp_path, report=False)
    result = ordomics.load_result(copy)
    assert result.run["kind"] == kind
    assert result.to_frame()[column].sum() == pytest.approx(total, abs=1e-4)
    assert len(result.figures()) >= n_figures
    assert all(note in html.unescape(result._repr_html_()) for note in result.run["notes"])


def test_a_simulation_and_saved_figures_in_format_3():
    folder = STORED.parent / "format3"
    assert ordomics.load_result(folder / "sensor-simulate").to_frame()["label"].tolist() == [
        "styrene"
    ]
    assert isinstance(ordomics.load_result(folder / "figures"), ordomics.SavedFigures)


def test_discovered_biclusters_in_format_3(tmp_path):
    folder = STORED.parent / "format3"
    result = ordomics.load_result(ordomics.load_result(folder / "discover").save(tmp_path))
    [found] = result
    assert (found.name, found.kind, found.parent) == ("g2, g1, g5", "module", None)
    assert (found.on, found.variance_explained) == (tuple(f"s{n}" for n in range(10, 16)), 0.60197)
    assert result.eigengenes()["B1"].iloc[[0, -1]].tolist() == [-0.74677, 1.2751]
    assert result.membership()["B1"]["g0"] == pytest.approx(0.95943)
    assert result.traits()["q"].tolist() == pytest.approx([0.00025], rel=0.01)
    assert [len(each.genes) for each in ordomics.load_result(folder / "discover-groups")] == [15]
    [held] = ordomics.load_result(folder / "score").preservation().itertuples()
    assert (held.coherence, held.preserved) == (0.6868, True)

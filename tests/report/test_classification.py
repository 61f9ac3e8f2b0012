from dataclasses import replace

import numpy as np
import pytest

from ordomics.errors import OptionError
from ordomics.report.classification import figure, summary_html
from ordomics.results.calls import Calls, Evidence
from tests.report.classified import classification_run, made_up_metrics, prediction


def five_samples(truth):
    of_b = np.array([0.05, 0.35, 0.25, 0.95, 1.0])
    statuses = ("accepted", "uncertain", "uncertain", "accepted", "unknown")
    probabilities = np.column_stack([1 - of_b, of_b])
    calls = Calls(tuple("vwxyz"), ("A", "B"), probabilities, statuses, np.zeros(5), ("",) * 5)
    metrics = made_up_metrics(calls, truth)
    return prediction(("A", "B"), 5) | {"calls": calls, "truth": truth, "metrics": metrics}


def test_roc_of_two_classes_is_one_curve_without_the_unlabelled():
    (curve,) = figure("roc", Evidence(**five_samples(["A", "A", "B", "B", ""]))).data
    assert curve.name == "B (0.750)"


def test_roc_counts_a_class_that_the_model_lacks_against_both():
    curves = figure("roc", Evidence(**five_samples(["A", "A", "B", "B", "other"]))).data
    assert [curve.name for curve in curves] == ["A (0.833)", "B (0.500)"]


def test_calibration_counts_a_class_that_the_model_lacks_as_wrong():
    points, bars = figure(
        "calibration", Evidence(**five_samples(["A", "", "B", "B", "other"]))
    ).data
    assert (bars.x, bars.y) == ((0.75, 0.95), (1, 3))
    assert points.x == pytest.approx([0.75, 2.9 / 3], abs=1e-4)
    assert points.y == pytest.approx([0, 2 / 3], abs=1e-4)
    assert points.error_y.array[0] == pytest.approx(0.7935, abs=1e-4)


def test_confusion_has_a_row_but_no_column_for_a_class_that_the_model_lacks():
    drawn = figure("confusion", Evidence(**five_samples(["A", "A", "B", "B", "other"])))
    assert [list(row) for row in drawn.data[0].text] == [["2", "0"], ["1", "1"], ["0", "1"]]
    assert drawn.layout.yaxis.ticktext == ("A", "B", "other (not in model)")
    assert drawn.layout.xaxis.ticktext == ("A", "B")


def test_map_places_each_new_sample_once_unless_it_is_on_another_scale():
    parts = prediction()
    parts["points"][3] = np.nan
    new = [trace for trace in figure("map", Evidence(**parts)).data if trace.showlegend is False]
    places = {name: x for trace in new for name, x in zip(trace.text, trace.x, strict=True)}
    expected = {f"s{row}": x for row, x in enumerate(parts["points"][:, 0]) if row != 3}
    assert places == pytest.approx(expected, rel=1e-4)
    assert sum(len(trace.x) for trace in new) == 29


def test_25_classes_look_different_and_each_keeps_a_rule():
    parts = prediction(tuple(f"c{index}" for index in range(25)), 50, n_rules=100)
    parts["model"].rules.sort(key=lambda rule: rule.label)
    markers = [trace.marker for trace in figure("map", Evidence(**parts)).data[:25]]
    assert len({(marker.color, marker.symbol) for marker in markers}) == 25
    axis = figure("rules", Evidence(**parts)).layout.yaxis
    assert len({name.split(": ")[1] for name in axis.ticktext}) == 25
    assert axis.title.text == "First 40 of 100 rules"


def test_firings_stay_with_their_samples_and_rules():
    parts = prediction(n_rules=3)
    drawn = figure("firings", Evidence(**parts))
    ticks = drawn.layout.xaxis.ticktext
    rows = [parts["calls"].samples.index(tick.split(":")[0]) for tick in ticks]
    assert ["?" not in tick for tick in ticks] == [
        parts["calls"].statuses[row] == "accepted" for row in rows
    ]
    assert np.array_equal(drawn.data[0].z, parts["firings"][rows].T)


def test_curves_sweep_drivers_and_permutations_draw_their_numbers():
    parts = prediction()
    assert [line.y for line in figure("curves", Evidence(**parts)).data] == [
        (0.3, 0.1, 0.01),
        (0.3, 0.2, 0.25),
    ]
    assert [line.y for line in figure("sweep", Evidence(**parts)).data] == [
        (0.2, 0.1, 0.15),
        (30, 20, 12.5),
    ]
    assert figure("drivers", Evidence(**parts)).data[0].x[:2] == (1, 0.5)
    assert sum(figure("permutations", Evidence(**parts)).data[0].y) == 2


@pytest.mark.parametrize("name", ["roc", "volcano"])
def test_a_figure_that_does_not_apply_names_those_that_do(name):
    model = replace(prediction()["model"], sweep=None, rules=[])
    with pytest.raises(OptionError, match=r"'map', 'curves', 'drivers'\.$"):
        figure(name, Evidence(model, calls=None, truth=None, metrics=None))


def test_notebook_summary():
    parts = prediction()
    html = summary_html(classification_run(), parts["calls"], parts["metrics"])
    assert "It &lt;b&gt;went" in html
    assert "0.700 to 1.000" in html
    assert "The first 10 of 30 samples" in html
    assert "<table" not in summary_html(classification_run("train"), None, None)

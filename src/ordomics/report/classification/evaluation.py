"""Figures of how well calls agree with known labels."""

import numpy as np

from ordomics.report.classification import look
from ordomics.report.classification.subject import Labelled, Subject
from ordomics.report.classification.wording import score_text, share_text
from ordomics.report.style import BLUE, MISSING, VERMILION, Spec, plotly_text

_N_BINS = 10


def confusion_panel(subject: Subject) -> Spec | None:
    if not subject.metrics:
        return None
    classes, known = subject.metrics["classes"], subject.insight.classes
    counts = np.array(subject.metrics["confusion"], dtype=int)
    # The model cannot name a class that it lacks, so such a class has a row but no column.
    callable_ = [index for index, name in enumerate(classes) if name in known]
    called = [classes[index] for index in callable_]
    totals, counts = counts.sum(axis=1), counts[:, callable_]
    hovers = [
        [
            plotly_text(f"{count:,} of {total:,} {true} samples have best label {name}")
            for name, count in zip(called, row, strict=True)
        ]
        for true, total, row in zip(classes, totals, counts, strict=True)
    ]
    trace = look.share_map(counts / np.maximum(totals, 1)[:, None], hovers, "Share of true class")
    few = len(classes) <= 8
    trace |= {
        "text": [[f"{count:,}" if count or few else "" for count in row] for row in counts],
        "texttemplate": "%{text}",
        "textfont": {"size": 13 if few else 10},
    }
    rows = [look.label(name) + ("" if name in known else " (not in model)") for name in classes]
    layout = {
        "height": max(look.HEIGHT, look.rows_height(len(classes), called)),
        "xaxis": look.column_axis([look.label(name) for name in called], "Best label"),
        "yaxis": look.row_axis(rows, "True class"),
    }
    return {"data": [trace], "layout": layout}


def roc_panel(subject: Subject) -> Spec | None:
    labelled = subject.labelled
    if labelled is None:
        return None
    drawn = [index for index, each in enumerate(labelled.members.T) if 0 < each.sum() < len(each)]
    if not drawn:
        return None
    if len(labelled.classes) == 2 and labelled.members.any(axis=1).all():
        drawn = drawn[1:]  # The other curve is this one's mirror image.
    layout = {
        "height": max(look.HEIGHT, 100 + 19 * len(drawn)),
        "showlegend": True,
        "legend": look.titled("Class (AUC)"),
        "shapes": [look.DIAGONAL],
        "xaxis": look.UNIT_AXIS | look.titled("1 \N{MINUS SIGN} specificity"),
        "yaxis": look.UNIT_AXIS | look.titled("Sensitivity") | {"scaleanchor": "x"},
    }
    return {"data": [_roc_line(labelled, index) for index in drawn], "layout": layout}


def _roc_line(labelled: Labelled, index: int) -> Spec:
    from sklearn.metrics import auc, roc_curve  # Slow to import, and only labels call for it.

    false, true, _ = roc_curve(labelled.members[:, index], labelled.probabilities[:, index])
    return {
        "type": "scatter",
        "mode": "lines",
        "name": f"{look.label(labelled.classes[index])} ({score_text(auc(false, true))})",
        "x": look.numbers(false),
        "y": look.numbers(true),
        "line": look.class_line(index),
        "hoverlabel": {"namelength": -1},
    }


def calibration_panel(subject: Subject) -> Spec | None:
    """How often the best label is right, by confidence, above the number of samples in each bin."""
    labelled = subject.labelled
    if labelled is None:
        return None
    confidences, best = labelled.probabilities.max(axis=1), labelled.probabilities.argmax(axis=1)
    right = labelled.members[np.arange(len(best)), best]
    bins = np.minimum((confidences * _N_BINS).astype(int), _N_BINS - 1)
    filled, places, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means = np.bincount(places, confidences) / sizes
    n_right = np.bincount(places, right).astype(int)
    bars = {
        "type": "bar",
        "x": look.numbers((filled + 0.5) / _N_BINS),
        "y": sizes.tolist(),
        "yaxis": "y2",
        "width": 0.9 / _N_BINS,
        "marker": {"color": MISSING},
        "texttemplate": "%{y:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    count_axis = {"domain": [0, 0.2], "range": [0, 1.3 * int(sizes.max())], "tickvals": []}
    layout = {
        "height": look.HEIGHT,
        "showlegend": False,
        "shapes": [look.DIAGONAL],
        "xaxis": look.UNIT_AXIS | look.titled("Confidence") | {"anchor": "y2"},
        "yaxis": look.UNIT_AXIS | look.titled("Share right") | {"domain": [0.26, 1]},
        "yaxis2": look.titled("Samples") | count_axis,
    }
    points = _calibration_points(look.numbers(means), n_right.tolist(), sizes.tolist())
    return {"data": [points, bars], "layout": layout}


def _calibration_points(means: list[float], n_right: list[int], sizes: list[int]) -> Spec:
    from scipy.stats import binomtest  # As slow to import as scikit-learn.

    bins = list(zip(n_right, sizes, strict=True))
    shares = np.divide(n_right, sizes)
    low, high = np.transpose([binomtest(*each).proportion_ci(method="wilson") for each in bins])
    reach = {"array": look.numbers(high - shares), "arrayminus": look.numbers(shares - low)}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": means,
        "y": look.numbers(shares),
        "error_y": reach | {"thickness": 1, "width": 3},
        "marker": {"color": BLUE, "size": 8},
        "hovertext": [
            f"{right:,} of {size:,} right, at a mean confidence of {share_text(mean)}"
            for (right, size), mean in zip(bins, means, strict=True)
        ],
        "hoverinfo": "text",
    }


def permutations_panel(subject: Subject) -> Spec | None:
    metrics = subject.metrics
    if not metrics or not metrics.get("permutations"):
        return None
    counts, edges = np.histogram(metrics["permutations"]["scores"], bins=40, range=(0, 1))
    observed = metrics["balanced_accuracy"]
    shuffled = {
        "type": "bar",
        "name": "Shuffled labels",
        "x": look.numbers((edges[:-1] + edges[1:]) / 2),
        "y": counts.tolist(),
        "marker": {"color": MISSING},
    }
    real = {
        "type": "scatter",
        "mode": "lines",
        "name": f"Real labels ({score_text(observed)})",
        "x": [observed, observed],
        "y": [0, int(counts.max())],
        "line": {"color": VERMILION, "width": 2},
        "hoverinfo": "skip",
    }
    layout = {
        "height": look.HEIGHT,
        "bargap": 0.08,
        "legend": look.LEGEND_ABOVE,
        "xaxis": look.UNIT_AXIS | look.titled("Balanced accuracy"),
        "yaxis": look.titled("Shuffles") | {"dtick": 1 + int(counts.max()) // 6},
    }
    return {"data": [shuffled, real], "layout": layout}

"""The report of a calibration and of its predictions: curves, estimates and residuals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ordomics.report import style
from ordomics.report.page import write_page
from ordomics.report.style import Spec, plotly_text
from ordomics.results.concentrations import STATUSES, CurvePoint, LevelEstimates
from ordomics.results.folder import Folder
from ordomics.results.records import RunRecord

_MAX_ROWS = 1000
_MAX_BARS = 150
_MAX_NAMED = 40
_LOG_RATIO = 100
_LOOKS = dict(
    zip(
        STATUSES,
        [
            (style.BLUE, "circle"),
            (style.GREY, "triangle-down-open"),
            (style.ORANGE, "triangle-up-open"),
            (style.VERMILION, "x-thin-open"),
        ],
        strict=True,
    )
)


class CalibrationPanel(NamedTuple):
    """A figure, under the heading of its target and gas."""

    heading: str
    name: str
    caption: str
    spec: Spec


def figure_text(number: float | None) -> str:
    """Three significant digits, with no exponent for the usual sizes.

    >>> figure_text(0.21437), figure_text(12345.6), figure_text(2.5e-9), figure_text(None)
    ('0.214', '12300', '2.5e-09', '')
    """
    return "" if number is None else f"{float(f'{number:.3g}'):g}"


def r2_text(r2: float | None) -> str:
    """Rounded down, so that it never looks better than it is.

    >>> r2_text(0.99996), r2_text(0.9189), r2_text(-0.02)
    ('0.9999', '0.918', '-0.020')
    """
    if r2 is None:
        return ""
    digits = 4 if r2 >= 0.99 else 3
    return f"{math.floor(r2 * 10**digits + 1e-9) / 10**digits:.{digits}f}"


def write_calibration_report(
    path: Folder,
    record: RunRecord,
    estimates: LevelEstimates,
    curves: Sequence[CurvePoint],
    metrics: Mapping[str, Any] | None,
) -> None:
    panels = calibration_panels(estimates, curves, metrics)
    sections: dict[str, list[tuple[str, str]]] = {}
    for number, panel in enumerate(panels):
        sections.setdefault(panel.heading, []).append((f"figure{number}", panel.caption))
    columns = estimates.columns()
    # Samples of unknown level come first, since they are what the reader came for.
    order = np.argsort(~np.isnan(estimates.known).any(axis=1), kind="stable")[:_MAX_ROWS]
    write_page(
        path,
        "concentration.html",
        run=record,
        data={f"figure{n}": [panel.spec, panel.name] for n, panel in enumerate(panels)},
        sections=sections,
        scores=scores_by_name(metrics),
        is_calibration=bool(curves),
        headings=list(columns),
        rows=[[_cell(cells[n]) for cells in columns.values()] for n in order],
        n_samples=len(estimates.samples),
        figure_text=figure_text,
        r2_text=r2_text,
    )


def calibration_panels(
    estimates: LevelEstimates, curves: Sequence[CurvePoint], metrics: Mapping[str, Any] | None
) -> list[CalibrationPanel]:
    gases = sorted({point.gas for point in curves} or set(estimates.gases))
    scores, panels = scores_by_name(metrics), []
    for n, target in enumerate(estimates.targets):
        for gas in gases:
            shown = gas if len(gases) > 1 else ""
            heading = _heading(target, shown)
            points = [each for each in curves if (each.gas, each.target) == (gas, target)]
            found = _panels(estimates, n, estimates.gases == gas, points, scores.get(heading, {}))
            panels += [
                CalibrationPanel(heading, "_".join(filter(None, [kind, target, shown])), text, spec)
                for kind, text, spec in found
            ]
    return panels


def _heading(target: str, gas: str) -> str:
    return f"{target} of {gas}" if gas else target


def scores_by_name(metrics: Mapping[str, Any] | None) -> dict[str, Any]:
    """Each calibration's scores, under a name such as "ppm of ammonia"."""
    return {
        _heading(target, gas): own
        for target, found in (metrics["targets"] if metrics else {}).items()
        for gas, own in found.get("gases", {"": found}).items()
    }


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if math.isnan(value) else f"{float(f'{value:.4g}'):g}"


def _panels(
    estimates: LevelEstimates,
    n: int,
    is_own: np.ndarray,
    points: Sequence[CurvePoint],
    scores: Mapping[str, Any],
) -> Iterator[tuple[str, str, Spec]]:
    target, known = plotly_text(estimates.targets[n]), estimates.known[:, n]
    estimate, low, high = estimates.bounds[:, :, n]
    held = ", each from a calibration that had not seen it" if points else ""
    hides_blanks = _is_wide(known[is_own]) and (known[is_own] == 0).any()
    unseen = " The log scale leaves out the blanks." * bool(hides_blanks)
    if points:
        has_curve = not all(point.sample for point in points)
        caption = (
            "The standards, and the curve that was fitted to all of them."
            if has_curve
            else "The standards, by the feature that follows the level best. The model is no curve."
        )
        yield "curve", caption + unseen, _curve_panel(points, target, scores)
    if (rows := np.flatnonzero(is_own & ~np.isnan(known))).size:
        shown = np.append(known[rows], estimate[rows[known[rows] > 0] if hides_blanks else rows])
        axis = _level_axis(f"Known {target}", _is_wide(known[rows]))
        ends = [float(f(shown[shown > 0] if _is_wide(known[rows]) else shown)) for f in (min, max)]
        marks = _marks(estimates, n, rows, known, estimate)
        upright = axis | {"title": {"text": f"Estimated {target}"}}
        spec = _panel([_line(ends, ends), *marks], axis, upright)
        caption = f"Estimates against the known levels{held}. The line is equality.{unseen}"
        yield "estimates", caption, spec
        marks = _marks(
            estimates, n, rows, known, estimate - known, (high - estimate, estimate - low)
        )
        spec = _panel([_line(ends, [0, 0]), *marks], axis, {"title": {"text": "Estimated - known"}})
        bars = " A 95% interval that crosses the line holds the known level." * (
            len(rows) <= _MAX_BARS
        )
        yield "residuals", f"Residuals{held}.{bars}{unseen}", spec
    if (rows := np.flatnonzero(is_own & np.isnan(known))).size:
        places = np.cumsum(is_own & np.isnan(known)).astype(float)
        axis = {"title": {"text": "Sample, in the table's order"}}
        if len(rows) <= _MAX_NAMED:
            names = style.short_labels((estimates.samples[row] for row in rows.tolist()), 16)
            axis = {"tickvals": places[rows].tolist(), "ticktext": list(map(plotly_text, names))}
        marks = _marks(estimates, n, rows, places, estimate, (high - estimate, estimate - low))
        caption = "Samples of unknown level. Only an accepted estimate is a measurement."
        yield (
            "samples",
            caption,
            _panel(marks, axis, _level_axis(target, low[rows].all() and _is_wide(low[rows]))),
        )


def _curve_panel(points: Sequence[CurvePoint], target: str, scores: Mapping[str, Any]) -> Spec:
    standards = [point for point in points if point.sample]
    fitted = [point for point in points if not point.sample]
    levels = np.array([point.level for point in standards])
    axis, values = _level_axis(target, _is_wide(levels)), [point.value for point in standards]
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Standards",
            "x": levels.tolist(),
            "y": values,
            "text": [plotly_text(point.sample) for point in standards],
            "marker": {"color": style.BLUE, "size": 6, "opacity": 0.7},
        }
    ]
    if fitted:
        curve = _line([point.level for point in fitted], [point.value for point in fitted])
        traces.append(
            curve | {"name": "Fit", "showlegend": True, "line": {"color": style.INK, "width": 1.5}}
        )
    for key, dash in (("lod", "dot"), ("loq", "dash")):
        if scores.get(key) and scores[key] <= levels.max():
            limit = _line([scores[key]] * 2, [min(values), max(values)])
            look = {"color": style.VERMILION, "width": 1, "dash": dash}
            name = f"{key.upper()} {figure_text(scores[key])}"
            traces.append(limit | {"name": name, "showlegend": True, "line": look})
    return _panel(traces, axis, {"title": {"text": plotly_text(points[0].signal)}})


def _is_wide(levels: np.ndarray) -> bool:
    """Whether the levels need a log scale. One that would hide blanks must gain more.

    >>> [_is_wide(np.array(each)) for each in ([1, 100], [0, 1, 100], [0, 1, 1000])]
    [True, False, True]
    """
    if (levels < 0).any() or not (positive := levels[levels > 0]).size:
        return False
    return bool(positive.max() >= _LOG_RATIO * (10 if 0 in levels else 1) * positive.min())


def _level_axis(title: str, is_wide: bool) -> Spec:
    return {"title": {"text": title}, "type": "log" if is_wide else "linear"}


def _line(x: Sequence[float], y: Sequence[float]) -> Spec:
    look = {"line": {"color": style.MISSING, "width": 1}, "hoverinfo": "skip", "showlegend": False}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y} | look


def _marks(
    estimates: LevelEstimates,
    n: int,
    rows: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    arms: tuple[np.ndarray, np.ndarray] | None = None,
) -> Iterator[Spec]:
    """A trace for each status. ``arms`` are the intervals' lengths above and below the marks."""
    for status, (colour, symbol) in _LOOKS.items():
        if not (own := rows[estimates.statuses[rows, n] == status]).size:
            continue
        trace: Spec = {
            "type": "scatter",
            "mode": "markers",
            "name": status.replace("_", " ").capitalize(),
            "x": x[own].tolist(),
            "y": y[own].tolist(),
            "text": [plotly_text(estimates.samples[row]) for row in own],
            "marker": {"color": colour, "symbol": symbol, "size": 7, "opacity": 0.75},
        }
        if arms and len(rows) <= _MAX_BARS:
            above, below = (arm[own].tolist() for arm in arms)
            look = {"color": colour, "thickness": 0.6, "width": 0}
            trace["error_y"] = {"array": above, "arrayminus": below} | look
        yield trace


def _panel(traces: Any, xaxis: Spec, yaxis: Spec) -> Spec:
    layout = {
        "template": style.TEMPLATE,
        "width": 480,
        "height": 380,
        "showlegend": True,
        "legend": style.LEGEND_ABOVE | {"font": {"size": 11}},
        "xaxis": xaxis,
        "yaxis": yaxis,
    }
    return {"data": list(traces), "layout": layout}

"""The report of a calibration and of its predictions: curves, estimates and residuals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ordomics.report import style
from ordomics.report.page import write_page
from ordomics.report.style import Spec, plotly_text
from ordomics.results.concentrations import (
    REPLICATES,
    STATUSES,
    CurvePoint,
    LevelEstimates,
    read_replicates,
)
from ordomics.results.folder import Folder
from ordomics.results.records import RunRecord

_MAX_ROWS = 1000
_MAX_BARS = 150
_MAX_NAMED = 40
_LOG_RATIO = 100
_TITLE_WIDTH = 200
_BLANK_GAP = 5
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
    folder: Path,
) -> None:
    """``folder`` is the result's."""
    replicates = [row for row in read_replicates(folder / REPLICATES) if row["n"] != "1"]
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
        replicates=replicates[:_MAX_ROWS],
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
    target, known = style.wrapped(estimates.targets[n], _TITLE_WIDTH), estimates.known[:, n]
    estimate, low, high = estimates.bounds[:, :, n]
    held = ", each from a calibration that had not seen it" if points else ""
    if points:
        has_curve = not all(point.sample for point in points)
        caption = (
            "The standards, and the curve that was fitted to all of them"
            + (" up to the hook." if "hook_at" in scores else ".")
            if has_curve
            else "The standards, by the feature that follows the level best. The model is no curve."
        )
        yield "curve", caption, _curve_panel(points, target, scores)
    if (rows := np.flatnonzero(is_own & ~np.isnan(known))).size:
        scale = _Scale.of(known[rows])
        read = estimates.unclipped[:, n]
        x = scale.placed(known)
        y = scale.placed(np.where(scale.is_log & (read <= 0), estimate, read))
        ends = [float(f(np.append(x[rows], y[rows]))) for f in (min, max)]
        axis, upright = (scale.axis(f"{kind} {target}") for kind in ("Known", "Estimated"))
        spec = _panel([_line(ends, ends), *_marks(estimates, n, rows, x, y)], axis, upright)
        yield "estimates", f"Estimates against the known levels{held}. The line is equality.", spec
        arms = (high - read).clip(0), (read - low).clip(0)
        marks = _marks(estimates, n, rows, x, read - known, arms)
        spec = _panel([_line(ends, [0, 0]), *marks], axis, {"title": {"text": "Estimated - known"}})
        bars = " A 95% interval that crosses the line holds the known level." * (
            len(rows) <= _MAX_BARS
        )
        yield "residuals", f"Residuals{held}.{bars}", spec
    if (rows := np.flatnonzero(is_own & np.isnan(known))).size:
        places = np.cumsum(is_own & np.isnan(known)).astype(float)
        axis = {"title": {"text": "Sample, in the table's order"}}
        if len(rows) <= _MAX_NAMED:
            names = style.short_labels((estimates.samples[row] for row in rows.tolist()), 16)
            axis = {"tickvals": places[rows].tolist(), "ticktext": list(map(plotly_text, names))}
        marks = _marks(estimates, n, rows, places, estimate, (high - estimate, estimate - low))
        caption = "Samples of unknown level. Only an accepted estimate is a measurement."
        is_wide = low[rows].min() > 0 and high[rows].max() > _LOG_RATIO * low[rows].min()
        yield "samples", caption, _panel(marks, axis, _Scale(is_wide).axis(target))


def _curve_panel(points: Sequence[CurvePoint], target: str, scores: Mapping[str, Any]) -> Spec:
    standards = [point for point in points if point.sample]
    fitted = [point for point in points if not point.sample]
    levels = np.array([point.level for point in standards])
    scale, values = _Scale.of(levels), [point.value for point in standards]
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Standards",
            "x": scale.placed(levels).tolist(),
            "y": values,
            "text": [plotly_text(point.sample) for point in standards],
            "marker": {"color": style.BLUE, "size": 6, "opacity": 0.7},
        }
    ]
    if fitted:
        drawn = [
            point
            for point in fitted
            if point.level == 0 or point.level > scale.zero or not scale.is_log
        ]
        x = scale.placed(np.array([point.level for point in drawn])).tolist()
        curve = _line(x, [point.value for point in drawn])
        traces.append(
            curve | {"name": "Fit", "showlegend": True, "line": {"color": style.INK, "width": 1.5}}
        )
    for key, dash in (("lod", "dot"), ("loq", "dash")):
        if scores.get(key) and scores[key] <= levels.max():
            limit = _line([float(scale.placed(scores[key]))] * 2, [min(values), max(values)])
            look = {"color": style.VERMILION, "width": 1, "dash": dash}
            name = f"{key.upper()} {figure_text(scores[key])}"
            traces.append(limit | {"name": name, "showlegend": True, "line": look})
    return _panel(
        traces,
        scale.axis(target),
        {"title": {"text": style.wrapped(points[0].signal, _TITLE_WIDTH)}},
    )


class _Scale(NamedTuple):
    """An axis of levels. A log one has a place for the blanks, left of the lowest standard."""

    is_log: bool
    zero: float = 0.0
    top: float = 0.0

    @classmethod
    def of(cls, levels: np.ndarray) -> "_Scale":
        """A dilution series spans over tenfold, and has most of its levels in its lowest third.

        >>> [_Scale.of(np.array(each)).is_log for each in ([0, 1, 5, 8, 12], [0, 1, 4, 16, 64])]
        [False, True]
        """
        steps = np.unique(levels[levels > 0])
        if (
            levels.min() < 0
            or len(steps) < 3
            or steps[-1] <= 10 * steps[0]
            or np.median(steps) > steps[-1] / 4
        ):
            return cls(False)
        return cls(True, float(steps[0] / _BLANK_GAP * (0 in levels)), float(steps[-1]))

    def placed(self, levels: np.ndarray) -> np.ndarray:
        return np.maximum(levels, self.zero) if self.is_log else np.asarray(levels)

    def axis(self, title: str) -> Spec:
        axis: Spec = {"title": {"text": title}, "type": "log" if self.is_log else "linear"}
        if self.zero:
            first, last = np.log10([self.zero, self.top])
            steps = [1, 3] if last - first < 3 else [1]
            marks = np.outer(10.0 ** np.arange(np.floor(first), last + 1), steps).ravel()
            marks = marks[marks > 2 * self.zero]
            axis |= {
                "tickvals": [self.zero, *marks.tolist()],
                "ticktext": ["0", *map(figure_text, marks)],
            }
        return axis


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

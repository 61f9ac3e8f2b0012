"""Figures of how a network was trained."""

from collections.abc import Sequence

from ordomics.report.classification import look
from ordomics.report.classification.subject import Subject
from ordomics.report.style import BLUE, INK, VERMILION, Spec, plotly_text

_MOST_MARKED_EPOCHS = 30


def curves_panel(subject: Subject) -> Spec | None:
    curves = subject.insight.curves
    if not curves:
        return None
    training = [(curve.name, curve.training) for curve in curves]
    held_out = [(curve.name, curve.validation) for curve in curves if curve.validation]
    traces = _error_lines("Training", training, {"color": BLUE})
    traces += _error_lines("Validation", held_out, {"color": VERMILION, "dash": "dash"})
    longest = max(len(curve.training) for curve in curves)
    errors = [error for _, each in training + held_out for error in each if error > 0]
    layout = {
        "height": look.HEIGHT,
        "showlegend": True,
        "legend": look.LEGEND_ABOVE,
        "xaxis": look.titled("Epoch") | _whole_ticks(longest),
        "yaxis": look.titled("Error (log scale)") | _log_ticks(errors),
    }
    return {"data": traces, "layout": layout}


def _error_lines(part: str, curves: Sequence[tuple[str, list[float]]], line: Spec) -> list[Spec]:
    return [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(errors) <= _MOST_MARKED_EPOCHS else "lines",
            "name": part,
            "legendgroup": part,
            "showlegend": index == 0,
            "y": look.numbers(errors),
            "line": line | {"width": 1.5},
            "marker": {"size": 4},
            "hovertemplate": f"{plotly_text(name)}<br>epoch %{{x}}: %{{y:.3g}}<extra></extra>",
        }
        for index, (name, errors) in enumerate(curves)
    ]


def sweep_panel(subject: Subject) -> Spec | None:
    sweep = subject.insight.sweep
    if sweep is None:
        return None
    sizes = [int(size) for size in sweep.sizes]
    low, high = map(int, sweep.rule_of_thumb)
    line = {"type": "scatter", "mode": "lines+markers", "x": sizes, "showlegend": False}
    line |= {"line": {"color": BLUE, "width": 1.5}, "hoverinfo": "x+y"}
    upright = {"yref": "paper", "y0": 0, "y1": 1, "showlegend": True, "layer": "below"}
    band = {"type": "rect", "x0": low - 0.5, "x1": high + 0.5, "fillcolor": "#e9ecef"}
    band |= {"name": f"Rule of thumb ({low} to {high})", "line": {"width": 0}}
    chosen = {"type": "line", "x0": int(sweep.chosen), "x1": int(sweep.chosen)}
    chosen |= {"name": f"Chosen ({sweep.chosen})", "line": look.GUIDE_LINE | {"color": INK}}
    span = max(*sizes, high) - min(*sizes, low)
    layout = {
        "height": look.HEIGHT,
        "showlegend": True,
        "legend": look.LEGEND_ABOVE,
        "shapes": [upright | band, upright | chosen],
        "xaxis": look.titled("Hidden units") | {"anchor": "y2"} | _whole_ticks(span),
        "yaxis": look.titled("Validation error") | {"domain": [0.54, 1], "rangemode": "tozero"},
        "yaxis2": look.titled("Epochs") | {"domain": [0, 0.46], "rangemode": "tozero"},
    }
    errors, epochs = look.numbers(sweep.errors), look.numbers(sweep.epochs)
    return {"data": [line | {"y": errors}, line | {"y": epochs, "yaxis": "y2"}], "layout": layout}


def _log_ticks(values: Sequence[float]) -> Spec:
    # Left to itself, Plotly marks 0.02 and 0.2 alike, as "2".
    wide = max(values, default=1) > 100 * min(values, default=1)
    return {"type": "log"} | ({"dtick": 1} if wide else {"dtick": "D2", "tickformat": "~g"})


def _whole_ticks(span: int) -> Spec:
    return {"dtick": 1} if span <= 12 else {}

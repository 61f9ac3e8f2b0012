"""How a sample is drawn in every figure: its colour is its cluster, and its shape its label."""

from collections.abc import Sequence

from ordomics.report.clustering.record import Record
from ordomics.report.style import GREY, PALETTE, Spec, plotly_text, shortened

NO_LABEL = "(no label)"

# Past the shared palette, three of Paul Tol's muted colours.
_COLOURS = (*PALETTE, "#882255", "#999933", "#332288")
_SYMBOLS = ("circle", "triangle-up-open", "square", "diamond-open", "cross", "circle-open", "star")
_LONGEST_NAME = 25
_KEY: Spec = {"type": "scatter", "x": [None], "y": [None], "showlegend": True}


def cluster_colour(number: int) -> str:
    return _COLOURS[(number - 1) % len(_COLOURS)]


def short_text(name: str) -> str:
    return plotly_text(shortened(name, _LONGEST_NAME))


def label_groups(record: Record) -> list[tuple[str, str, list[int]]]:
    """Name, symbol and samples of the commonest labels, of the other labels, and of no label."""
    labels = record.labels or []
    common = [label for label in record.contingency() if label][: len(_SYMBOLS)]
    kinds = [(short_text(each), mark, {each}) for each, mark in zip(common, _SYMBOLS, strict=False)]
    kinds.append(("(other labels)", "square-open", set(labels) - {*common, ""}))
    kinds.append((NO_LABEL, "x-thin-open", {""}))
    return [
        (name, symbol, members)
        for name, symbol, own in kinds
        if (members := [sample for sample, label in enumerate(labels) if label in own])
    ]


def sample_marks(record: Record, x: Sequence[float], y: Sequence[float], size: float) -> Spec:
    symbols = {each: symbol for _, symbol, members in label_groups(record) for each in members}
    samples = range(len(record.samples))
    colours = [cluster_colour(number) for number in record.clusters]
    return {
        "type": "scatter",
        "mode": "markers",
        "x": list(x),
        "y": list(y),
        "marker": {
            "color": colours,
            "symbol": [symbols.get(sample, "circle") for sample in samples],
            "size": size,
            "line": {"width": size / 6, "color": colours},
        },
        "hovertext": [_hover(record, sample) for sample in samples],
        "hoverinfo": "text",
        "showlegend": False,
    }


def cluster_keys(record: Record) -> list[Spec]:
    """Bars of colour, since any shape would read as a label."""
    return [
        _KEY
        | {"name": f"Cluster {number} ({size:,})", "mode": "lines"}
        | {"line": {"color": cluster_colour(number), "width": 5}}
        for number, size in enumerate(record.sizes, 1)
    ]


def legend_keys(record: Record) -> list[Spec]:
    return cluster_keys(record) + [
        _KEY
        | {"name": name, "mode": "markers", "marker": {"color": GREY, "symbol": symbol, "size": 9}}
        for name, symbol, _ in label_groups(record)
    ]


def _hover(record: Record, sample: int) -> str:
    label = [record.labels[sample] or NO_LABEL] if record.labels else []
    place = f"cluster {record.clusters[sample]}, unit {record.units[sample] + 1}"
    return "<br>".join(map(plotly_text, [record.samples[sample], *label, place]))

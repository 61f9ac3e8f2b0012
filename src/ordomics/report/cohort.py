"""The report of `score`: which biclusters hold in the new samples, and what they follow there."""

from collections.abc import Mapping, Sequence

from ordomics.report import style
from ordomics.report.page import p_text, write_page
from ordomics.report.style import Spec
from ordomics.report.survival import curves_panel, findings_texts, forest_panel, leading_ratios
from ordomics.report.traits import traits_panel
from ordomics.results.folder import Folder
from ordomics.results.preservation import Preservation
from ordomics.results.records import ScoresRecord
from ordomics.results.traits import ScoredSamples

_MAX_DRAWN = 100
_MAX_CURVES_IN_PAGE = 4


def write_cohort_report(
    path: Folder, rows: Sequence[Preservation], samples: ScoredSamples, record: ScoresRecord
) -> None:
    write_page(
        path,
        "cohort.html",
        run=record,
        data=cohort_panels(rows, samples, record.names, _MAX_CURVES_IN_PAGE),
        rows=rows,
        follows=findings_texts(samples),
        p_text=p_text,
    )


def cohort_panels(
    rows: Sequence[Preservation],
    samples: ScoredSamples,
    names: Mapping[int, str],
    n_curves: int = _MAX_DRAWN,
) -> dict[str, Spec]:
    """The figures that have something to show, by name."""
    tested = [row for row in rows if row.q is not None]
    panels = {"preservation": _preservation_panel(tested)} if tested else {}
    if samples.tests:
        panels["traits"] = traits_panel(samples.tests, names)
    if samples.survival and (ratios := samples.survival.ratios):
        panels["survival"] = forest_panel(ratios, names)
        for number, *_ in leading_ratios(ratios, n_curves):
            curves = curves_panel(samples, number, names.get(number, ""))
            panels |= {f"bicluster-{number}-survival": curves} if curves else {}
    return panels


def _preservation_panel(tested: Sequence[Preservation]) -> Spec:
    rows = tested[:_MAX_DRAWN]
    holds = [bool(row.preserved) for row in rows]
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": [x for x, each in enumerate(holds) if each == kind],
            "y": [row.coherence for row, each in zip(rows, holds, strict=True) if each == kind],
            "width": 0.7,
            "marker": {"color": colour},
            "hoverinfo": "y",
        }
        for kind, name, colour in (
            (True, "Preserved", style.BLUE),
            (False, "Not shown to be", style.MISSING),
        )
        if kind in holds
    ]
    chance = {
        "type": "scatter",
        "mode": "markers",
        "name": "Random sets",
        "x": list(range(len(rows))),
        "y": [row.expected for row in rows],
        "marker": {"symbol": "diamond", "size": 6, "color": style.VERMILION},
        "hoverinfo": "y",
    }
    cut = f" (the first {len(rows)} of {len(tested):,})" if len(rows) < len(tested) else ""
    layout = {
        "template": style.TEMPLATE,
        "width": max(520, 80 + 11 * len(rows)),
        "height": 320,
        "barmode": "overlay",
        "legend": style.LEGEND_ABOVE,
        "xaxis": {
            "title": {"text": f"Bicluster{cut}"},
            "range": [-0.7, len(rows) - 0.3],
            "tickvals": list(range(len(rows))),
            "ticktext": [str(row.bicluster) for row in rows],
            "tickangle": 0 if len(rows) <= 25 else -90,
            "tickfont": {"size": 10},
        },
        "yaxis": {"title": {"text": "Mean correlation between genes"}},
    }
    return {"data": [*bars, chance], "layout": layout}

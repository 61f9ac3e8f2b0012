"""The classification figures by name, for the page and as Plotly objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ordomics.errors import OptionError
from ordomics.report.classification import evaluation, evidence, sample_map, training
from ordomics.report.classification.subject import Subject
from ordomics.report.style import TEMPLATE, Spec

if TYPE_CHECKING:
    import plotly.graph_objects as go

# Each gives None where it has nothing to draw.
_PANELS = {
    "map": sample_map.map_panel,
    "confusion": evaluation.confusion_panel,
    "roc": evaluation.roc_panel,
    "calibration": evaluation.calibration_panel,
    "permutations": evaluation.permutations_panel,
    "curves": training.curves_panel,
    "sweep": training.sweep_panel,
    "drivers": evidence.drivers_panel,
    "rules": evidence.rules_panel,
    "firings": evidence.firings_panel,
}


def panels(subject: Subject) -> dict[str, Spec]:
    """Every figure that applies."""
    return {name: panel for name in _PANELS if (panel := _panel(name, subject))}


def figure(name: str, **evidence: Any) -> go.Figure:
    """One of the report's figures. ``evidence`` has the fields of `Subject`.

    ``name`` is "map", "confusion", "roc", "calibration", "permutations", "curves", "sweep",
    "drivers", "rules" or "firings". Not every result has them all.
    """
    import plotly.graph_objects as go  # Slower to import than a report is to write.

    subject = Subject(**evidence)
    panel = _panel(name, subject) if name in _PANELS else None
    if panel is None:
        available = ", ".join(map(repr, panels(subject)))
        raise OptionError(f"This result has no figure {name!r}. Choose one of {available}.")
    return go.Figure(panel).update_layout(width=720)


def _panel(name: str, subject: Subject) -> Spec | None:
    panel = _PANELS[name](subject)
    return panel and panel | {"layout": {"template": TEMPLATE} | panel["layout"]}

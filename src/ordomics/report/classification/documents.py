"""A model and its calls as a page, and as a summary for notebooks."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ordomics.report.classification import wording
from ordomics.report.classification.figures import panels
from ordomics.report.classification.payload import calls_payload
from ordomics.report.classification.sample_map import n_placed
from ordomics.report.classification.subject import Subject
from ordomics.report.page import p_text, render_fragment, write_page
from ordomics.results.calls import Calls

_MOST_IN_SUMMARY = 10


def write_classification_report(
    path: str | os.PathLike[str], *, run: Mapping[str, Any], **evidence: Any
) -> None:
    """The offline report of ``train`` or ``predict``. ``evidence`` has the fields of `Subject`."""
    write_page(path, "classification.html", **page_context(run, Subject(**evidence)))


def page_context(run: Mapping[str, Any], subject: Subject) -> dict[str, Any]:
    """What classification.html needs, and so any template that extends it."""
    return {
        "run": run,
        "data": {"figures": panels(subject), "calls": calls_payload(subject)},
        "insight": subject.insight,
        "calls": subject.calls,
        "metrics": subject.metrics,
        "feature": subject.feature,
        "statuses": Counter(subject.calls.statuses if subject.calls else ()),
        "n_unplaced": 0 if subject.points is None else len(subject.points) - n_placed(subject),
        "wording": wording,
        "p_text": p_text,
    }


def summary_html(
    run: Mapping[str, Any], calls: Calls | None, metrics: Mapping[str, Any] | None
) -> str:
    """The scores and the first calls, for a notebook's ``_repr_html_``."""
    return render_fragment(
        "classification_summary.html",
        run=run,
        calls=calls,
        metrics=metrics,
        most=_MOST_IN_SUMMARY,
        wording=wording,
    )

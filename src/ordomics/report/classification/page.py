"""A model and its calls as a page, and as a summary for notebooks."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordomics.report.classification import wording
from ordomics.report.classification.figures import least_width, n_placed, panels
from ordomics.report.page import p_text, pack, render_fragment, write_page
from ordomics.report.style import Spec
from ordomics.results.calls import UNKNOWN_SHARE, Calls, Evidence
from ordomics.results.records import RunRecord

_MAX_IN_SUMMARY = 10
_FIRINGS_PER_WORD = 10  # Each has three outcomes, and 3**10 fits 16 bits.


def write_classification_report(
    path: str | os.PathLike[str], record: RunRecord, evidence: Evidence
) -> None:
    """The offline report of ``train`` or ``predict``."""
    write_page(path, "classification.html", **page_context(record, evidence))


def page_context(record: RunRecord, evidence: Evidence) -> dict[str, Any]:
    """What classification.html needs, and so any template that extends it."""
    return {
        "run": record,
        "least_width": least_width,
        "data": {"figures": panels(evidence), "calls": _calls_payload(evidence)},
        "model": evidence.model,
        "calls": evidence.calls,
        "metrics": evidence.metrics,
        "feature": evidence.model.feature,
        "statuses": Counter(evidence.calls.statuses if evidence.calls else ()),
        "n_unplaced": 0 if evidence.points is None else len(evidence.points) - n_placed(evidence),
        "unknown_share": UNKNOWN_SHARE,
        "wording": wording,
        "p_text": p_text,
    }


def summary_html(record: RunRecord, calls: Calls | None, metrics: Mapping[str, Any] | None) -> str:
    """The scores and the first calls, for a notebook's ``_repr_html_``."""
    return render_fragment(
        "classification_summary.html",
        run=record,
        calls=calls,
        metrics=metrics,
        most=_MAX_IN_SUMMARY,
        wording=wording,
    )


def _calls_payload(evidence: Evidence) -> Spec | None:
    """The calls as the page's script reads them: by column, with repeated text stored once."""
    calls = evidence.calls
    if calls is None:
        return None
    second = np.argsort(-calls.probabilities, axis=1, kind="stable")[:, 1]
    has_firings = evidence.firings is not None and evidence.model.rules
    return {
        "samples": calls.samples,
        "statuses": _coded(calls.statuses),
        "bestLabels": _coded(calls.best_labels),
        "confidences": pack(calls.confidences),
        "secondLabels": _coded([calls.classes[index] for index in second]),
        "novelty": pack(calls.novelty.astype(float)),
        "remarks": _coded(calls.remarks),
        "truth": None if evidence.truth is None else _coded(evidence.truth),
        "firings": _packed_firings(np.asarray(evidence.firings)) if has_firings else None,
    }


def _coded(texts: Sequence[str]) -> Spec:
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return {"texts": list(codes), "codes": pack(np.array([codes[text] for text in texts]))}


def _packed_firings(firings: NDArray[np.int8]) -> Spec:
    """Sample after sample, as digits in base 3, the lowest first."""
    digits = np.pad(firings.ravel() + 1, (0, -firings.size % _FIRINGS_PER_WORD))
    words = digits.reshape(-1, _FIRINGS_PER_WORD) @ 3 ** np.arange(_FIRINGS_PER_WORD)
    return {"perWord": _FIRINGS_PER_WORD, "words": pack(words)}

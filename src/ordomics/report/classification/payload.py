"""The table of calls as the page's script reads it: by column, with repeated text stored once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ordomics.report.classification.subject import Subject
from ordomics.report.page import pack
from ordomics.report.style import Spec

_FIRINGS_PER_WORD = 10  # Three outcomes each, and 3**10 fits 16 bits.


def calls_payload(subject: Subject) -> Spec | None:
    calls = subject.calls
    if calls is None:
        return None
    second = np.argsort(-calls.probabilities, axis=1, kind="stable")[:, 1]
    has_firings = subject.firings is not None and subject.insight.rules
    return {
        "samples": calls.samples,
        "statuses": _coded(calls.statuses),
        "bestLabels": _coded(calls.best_labels),
        "confidences": pack(calls.confidences),
        "secondLabels": _coded([calls.classes[index] for index in second]),
        "novelty": pack(calls.novelty.astype(float)),
        "remarks": _coded(calls.remarks),
        "truth": None if subject.truth is None else _coded(subject.truth),
        "firings": _packed_firings(np.asarray(subject.firings)) if has_firings else None,
    }


def _coded(texts: Sequence[str]) -> Spec:
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return {"texts": list(codes), "codes": pack(np.array([codes[text] for text in texts]))}


def _packed_firings(firings: NDArray[np.int8]) -> Spec:
    """Sample after sample, as digits in base 3, the lowest first."""
    digits = np.pad(firings.ravel() + 1, (0, -firings.size % _FIRINGS_PER_WORD))
    words = digits.reshape(-1, _FIRINGS_PER_WORD) @ 3 ** np.arange(_FIRINGS_PER_WORD)
    return {"perWord": _FIRINGS_PER_WORD, "words": pack(words)}

"""How near estimates come to the known levels, and what is said of that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import stats

from ordomics.arrays import Floats
from ordomics.report.calibration import figure_text, r2_text
from ordomics.report.page import counted
from ordomics.results.concentrations import ACCEPTED, STATUSES, LevelEstimates
from ordomics.sensor.calibration.levels import Range
from ordomics.sensor.calibration.quantifier import Member, Quantifier
from ordomics.sensor.calibration.regressions import Regression, SignalCurve

Scores = dict[str, Any]

_MIN_R2 = 0.1
_MAX_TERMS = 6
_MODELS = {
    "mean": "the mean",
    "line": "a line",
    "langmuir": "a Langmuir curve",
    "logistic": "a four-parameter logistic curve",
    "summed": "a saturating curve of a weighted sum of the features",
    "pls": "PLS",
    "kernel": "kernel ridge regression",
}


def score_levels(known: Floats, bounds: Floats, statuses: np.ndarray, gases: np.ndarray) -> Scores:
    """``bounds`` has the estimates and their bounds in rows. Refused samples count too.

    R2 is against each gas's own mean. Gases differ in their levels, and that is no calibration.
    """
    (estimates, low, high), gases = bounds, np.unique(gases, return_inverse=True)[1]
    errors, means = estimates - known, np.bincount(gases, known) / np.bincount(gases)
    varies = any(np.ptp(known[gases == gas]) > 0 for gas in range(len(means)))
    relative = np.abs(errors[known > 0]) / known[known > 0]
    return {
        "n": len(known),
        "r2": float(1 - errors @ errors / ((known - means[gases]) ** 2).sum()) if varies else None,
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "median_relative_error": float(np.median(relative)) if len(relative) else None,
        "coverage": float(np.mean((low <= known) & (known <= high))),
        "accepted": float(np.mean(statuses == ACCEPTED)),
    }


def is_useless(known: Floats, estimates: Floats, span: Range, n_independent: int) -> bool:
    """Whether held-out estimates beat the mean by little, or by no more than chance might."""
    truth, free = span.position(known), max(n_independent - 2, 1)
    r2 = 1 - np.mean((span.position(estimates) - truth) ** 2) / truth.var()
    t = stats.t.ppf(0.95, free)
    return bool(r2 <= max(_MIN_R2, t**2 / (t**2 + free)))


def describe(quantifier: Quantifier, target: str, features: list[str]) -> Scores:
    """The model, its equation, its range and its limits, for ``metrics.json``."""
    span, limits, members = quantifier.span, quantifier.limits, quantifier.members
    found: Scores = {
        "model": quantifier.family,
        "description": _model_words(members[0], features)
        if len(members) == 1
        else _average_words(members),
        "equation": _equation(members[0], target, features) if len(members) == 1 else None,
        "range": [span.low, span.high],
    }
    if quantifier.ceiling() < span.high:
        found["saturates_at"] = max(quantifier.ceiling(), span.low)
    if limits:
        sigma = "blanks" if limits.from_blanks else "residuals"
        found |= {"lod": limits.lod, "loq": limits.loq, "sigma_from": sigma}
    return found


def _average_words(members: list[Member]) -> str:
    shares: dict[str, float] = defaultdict(float)
    for method, fit, share in members:
        shares["curves" if isinstance(fit, SignalCurve) else _MODELS[method.family]] += share
    return "an average of " + ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())


def _model_words(member: Member, features: list[str]) -> str:
    method, fit, _ = member
    words = _MODELS[method.family]
    if isinstance(fit, SignalCurve):
        words += "" if fit.feature is None else f" through {features[fit.feature]}"
        return words + " with weights" * bool(method.settings[-1])
    if method.family == "pls":
        words += f" with {counted(int(method.settings[0]), 'component')}"
    return words + {"logs": " on logs", "standardised": " on standardised features"}.get(
        method.view, ""
    )


def _equation(member: Member, target: str, features: list[str]) -> str | None:
    fit = member.fit
    if isinstance(fit, SignalCurve) and fit.feature is not None:
        shape = target
        if fit.half is not None and fit.power == 1:
            shape = f"{target} / ({fit.half:.5g} + {target})"
        elif fit.half is not None:
            shape = f"{target}^{fit.power:.5g}"
            shape = f"{shape} / ({fit.half:.5g}^{fit.power:.5g} + {shape})"
        return f"{features[fit.feature]} = {fit.offset:.5g}{_term(fit.gain, shape)}"
    is_linear = isinstance(fit, Regression) and member.method.family == "pls" and fit.units is None
    if not (isinstance(fit, Regression) and is_linear) or len(features) > _MAX_TERMS:
        return None
    slopes = fit.slopes / fit.spreads
    terms = "".join(map(_term, slopes, features))
    return f"{target} = {fit.intercept - slopes @ fit.centres:.5g}{terms}"


def _term(factor: float, name: str) -> str:
    return f" {'-' if factor < 0 else '+'} {abs(factor):.5g} * {name}"


def calibration_lines(name: str, found: Mapping[str, Any]) -> Iterator[str]:
    """What a chemist wants to know of one calibration."""
    low, high = (f"{each:g}" for each in found["range"])
    if found["useless"]:
        yield (
            f"{name}: the calibration is useless. Held out, it does little or no better than the "
            f"mean (R2 {r2_text(found['r2'])}), so it accepts no sample."
        )
        return
    yield f"{name}, from {low} to {high}: {found['description']}."
    if found["equation"]:
        yield f"  {found['equation']}"
    yield f"  Held out: {score_text(found)}"
    if found.get("lod") is not None:
        yield (
            f"  LOD {figure_text(found['lod'])} and LOQ {figure_text(found['loq'])}, from the "
            f"scatter of the {found['sigma_from']}."
        )
    if "saturates_at" in found:
        yield f"  The signal saturates, so the range ends at {figure_text(found['saturates_at'])}."


def score_text(found: Mapping[str, Any]) -> str:
    r2 = "" if found["r2"] is None else f"R2 {r2_text(found['r2'])}, "
    relative = found["median_relative_error"]
    median = "" if relative is None else f" (median {relative:.1%} of the level)"
    return (
        f"{r2}mean error {figure_text(found['mae'])}{median}; the 95% intervals cover "
        f"{found['coverage']:.0%}."
    )


def status_text(estimates: LevelEstimates, rows: np.ndarray | slice = slice(None)) -> str:
    statuses = estimates.sample_statuses[rows].tolist()
    counts = [f"{statuses.count(s):,} {s.replace('_', ' ')}" for s in STATUSES if s in statuses]
    return ", ".join(counts)

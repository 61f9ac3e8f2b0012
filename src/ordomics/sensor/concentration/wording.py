"""What is said of a calibration: its equation, its summary, its notes and its methods."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import stats

from ordomics.io.names import listed
from ordomics.notes import Note
from ordomics.report.concentration import figure_text, r2_text, scores_by_name
from ordomics.report.page import counted
from ordomics.results.concentrations import STATUSES, LevelEstimates
from ordomics.sensor.concentration.levels import COVERAGE, MIN_LEVELS_HELD_OUT, Scores
from ordomics.sensor.concentration.model import CalibrationModel
from ordomics.sensor.concentration.quantifier import Member, Quantifier
from ordomics.sensor.concentration.regressions import Regression, SignalCurve
from ordomics.sensor.concentration.standards import Standards
from ordomics.version import __version__

_OUTLIER_REACH, _MAX_OUTLIERS = 3, 0.1
_MAX_TERMS = 6
_WELL_ABOVE = 1.5
_MODELS = {
    "mean": "the mean",
    "line": "a line",
    "logarithm": "a line against the logarithm of the level",
    "langmuir": "a Langmuir curve",
    "logistic": "a four-parameter logistic curve",
    "summed": "a saturating curve of a weighted sum of the features",
    "pls": "PLS",
    "kernel": "kernel ridge regression",
}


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
        found["accepted_from"] = float(span.level_within(np.array(quantifier.working_range()[0])))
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
        words += (
            ""
            if fit.feature is None
            else f"{',' * (not fit.power)} through {features[fit.feature]}"
        )
        return words + " with weights" * bool(method.settings[-1])
    if method.family == "pls":
        words += f" with {counted(int(method.settings[0]), 'component')}"
    return words + {"logs": " on logs", "standardised": " on standardised features"}.get(
        method.view, ""
    )


def _equation(member: Member, target: str, features: list[str]) -> str | None:
    fit = member.fit
    if isinstance(fit, SignalCurve) and fit.feature is not None:
        shape = target if fit.power else f"log10({target})"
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


def _calibration_lines(name: str, found: Mapping[str, Any]) -> Iterator[str]:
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
        if found["accepted_from"] > _WELL_ABOVE * found["lod"]:
            yield (
                f"  The fit is less sure than that, so an estimate under "
                f"{figure_text(found['accepted_from'])} is below the limit."
            )
    if "saturates_at" in found:
        yield f"  The signal saturates, so the range ends at {figure_text(found['saturates_at'])}."


def score_text(found: Mapping[str, Any]) -> str:
    r2 = "" if found["r2"] is None else f"R2 {r2_text(found['r2'])}, "
    if found.get("r2_log") is not None:
        r2 += f"or {r2_text(found['r2_log'])} on a log scale, "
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


def summary_lines(model: CalibrationModel, standards: Standards, metrics: Scores) -> Iterator[str]:
    n_standards, n_blanks = int(standards.is_standard.sum()), int(standards.is_blank.sum())
    blanks = f" ({counted(n_blanks, 'blank')})" if n_blanks else ""
    yield (
        f"Calibrated with {counted(n_standards, 'standard')}{blanks} and "
        f"{counted(len(model.used), 'feature')}, and tested in {metrics['folds']} folds."
    )
    for target, found in metrics["targets"].items():
        for name, own in scores_by_name({"targets": {target: found}}).items():
            yield from _calibration_lines(name, own)
        if "gases" in found:
            yield f"{target} of all gases, held out: {score_text(found)}"
    if named := metrics.get("recognition"):
        right = f", {named['accuracy']:.1%} of them as the right gas" if named["accepted"] else ""
        yield f"Without their labels, {named['accepted']:.0%} of the standards are accepted{right}."


def coverage_notes(metrics: Scores) -> Iterator[Note]:
    for name, own in scores_by_name(metrics).items():
        if own["useless"]:
            continue
        chance = stats.binom.cdf(round(own["coverage"] * own["n"]), own["n"], COVERAGE)
        if own["coverage"] < 0.9 and chance < 0.01:
            text = (
                f"The intervals of {name} covered only {own['coverage']:.0%} of the held-out "
                "standards. More levels or batches would make them surer."
            )
            yield Note("low_coverage", text)
        if own["n_levels"] < MIN_LEVELS_HELD_OUT:
            text = (
                f"The errors of {name} are those at its {own['n_levels']} levels. Between them "
                f"the curve is untested, which takes {MIN_LEVELS_HELD_OUT} levels."
            )
            yield Note("few_levels", text)


def outlier_notes(estimates: LevelEstimates, standards: Standards) -> Iterator[Note]:
    """One slip of the pipette can bend a curve. Only the user can know that it was one."""
    estimate, low, high = estimates.bounds
    reach = _OUTLIER_REACH * np.maximum(high - estimate, estimate - low)
    rows = np.flatnonzero(
        (np.abs(estimate - estimates.known) > reach).any(axis=1) & standards.is_standard
    )
    if 0 < len(rows) <= max(1, _MAX_OUTLIERS * standards.is_standard.sum()):
        text = (
            "These standards lie far outside their intervals, and were kept: "
            f"{listed([standards.samples[n] for n in rows.tolist()])}. If one was a slip, empty "
            "its level and calibrate again."
        )
        yield Note("outlying_standards", text)


def methods_text(metrics: Scores, groups: str | None) -> str:
    calibrations = scores_by_name(metrics).items()
    models = "; ".join(f"for {name}, {own['description']}" for name, own in calibrations)
    held = f"each {groups}" if groups else "the replicates of each inner level (of five or more)"
    limits = (
        " The limits of detection and quantification are 3.3 and 10 standard deviations of the "
        "blanks (or of the residuals, with under three blanks that differ) over the slope at the "
        "blank, as in ICH Q2."
    )
    return (
        f"Responses were calibrated with ordomics {__version__}. Inner cross-validation chose "
        "among lines, saturating curves, PLS, kernel ridge regression and their average: "
        f"{models}. "
        "The 95% intervals come from the inner held-out errors, as a function of the level. R2, "
        f"errors and coverage are from an outer {metrics['folds']}-fold cross-validation that "
        f"repeated all of this and held {held} out together. Estimates were kept within the "
        "calibrated range." + limits * any(own.get("lod") is not None for _, own in calibrations)
    )

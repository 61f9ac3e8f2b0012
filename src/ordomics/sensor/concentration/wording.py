"""What is said of a calibration: its equation, its summary, its notes and its methods."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import bdtr

from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.report.concentration import figure_text, r2_text, scores_by_name
from ordomics.report.page import counted
from ordomics.results.concentrations import STATUSES, LevelEstimates
from ordomics.sensor.concentration.curves import SignalCurve
from ordomics.sensor.concentration.levels import COVERAGE, MIN_LEVELS_HELD_OUT, Scores
from ordomics.sensor.concentration.model import CalibrationModel
from ordomics.sensor.concentration.quantifier import Member, Quantifier
from ordomics.sensor.concentration.regressions import Regression
from ordomics.sensor.concentration.standards import Standards
from ordomics.version import __version__

_OUTLIER_REACH, _MAX_OUTLIERS = 3, 0.1
_MAX_TERMS = 6
_MODELS = {
    "mean": "the mean",
    "line": "a line",
    "log-line": "a line against the logarithm of the level",
    "langmuir": "a Langmuir curve",
    "4pl": "a four-parameter logistic curve",
    "5pl": "a five-parameter logistic curve",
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
    if quantifier.hook is not None:
        found["hook_at"] = quantifier.hook
    if limits:
        found |= {"lod": limits.lod, "loq": limits.loq, "accepted_from": limits.lod}
        found |= {"sigma_from": limits.sigma_from, "blank_added": limits.is_raised}
    return found


def _average_words(members: list[Member]) -> str:
    shares: dict[str, float] = defaultdict(float)
    for method, fit, share in members:
        shares["curves" if isinstance(fit, SignalCurve) else _MODELS[method.family]] += share
    return "an average of " + ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())


def _model_words(member: Member, features: list[str]) -> str:
    method, fit, _ = member
    if isinstance(fit, SignalCurve):
        signal = "a weighted sum of the features" if fit.feature is None else features[fit.feature]
        weights = ", with weights for noise that grows with the signal" * bool(fit.growth)
        return f"{_MODELS[fit.form.name]}{',' * (not fit.form.power)} through {signal}{weights}"
    words = _MODELS[method.family]
    if method.family == "pls":
        words += f" with {counted(int(method.settings[0]), 'component')}"
    return words + {"logs": " on logs", "standardised": " on standardised features"}.get(
        method.view, ""
    )


def _equation(member: Member, target: str, features: list[str]) -> str | None:
    fit = member.fit
    if isinstance(fit, SignalCurve) and fit.feature is not None:
        half, power, asymmetry = fit.form
        shape = target if power else f"log10({target})"
        if fit.form.name == "langmuir":
            shape = f"{target} / ({half:.5g} + {target})"
        elif fit.form.name == "4pl":
            shape = f"{target}^{power:.5g} / ({half:.5g}^{power:.5g} + {target}^{power:.5g})"
        elif fit.form.name == "5pl":
            shape = f"(1 - 1 / (1 + ({target} / {half:.5g})^{power:.5g})^{asymmetry:.5g})"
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
    if "saturates_at" in found and "hook_at" not in found:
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


def dilution_lines(factors: np.ndarray, column: str | None) -> list[str]:
    count = int((factors != 1).sum())
    text = (
        f"The estimates of {counted(count, 'sample')} were multiplied by the factors under "
        f"{quoted(str(column))}. The range and the limits are those of a sample as it is measured."
    )
    return [text] * bool(count)


def hook_notes(metrics: Scores) -> Iterator[Note]:
    for name, own in scores_by_name(metrics).items():
        if "hook_at" in own:
            text = (
                f"The signal of {name} has a hook: it peaks at {own['hook_at']:g} and then falls. "
                "The standards beyond that were not fitted. A sample that reads over "
                f"{figure_text(own.get('saturates_at', own['hook_at']))} could be on either side, "
                "so it is not accepted: dilute it. A far stronger one may read lower still."
            )
            yield Note("hook", text)


def coverage_notes(metrics: Scores) -> Iterator[Note]:
    for name, own in scores_by_name(metrics).items():
        if own["useless"]:
            continue
        chance = bdtr(round(own["coverage"] * own["n"]), own["n"], COVERAGE)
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


def methods_text(metrics: Scores, groups: str | None, model: str) -> str:
    calibrations = scores_by_name(metrics).items()
    models = "; ".join(f"for {name}, {own['description']}" for name, own in calibrations)
    held = f"each {groups}" if groups else "the replicates of each inner level (of five or more)"
    choice = (
        " A curve's form was the simplest that F-tests allowed. With several features, inner "
        "cross-validation chose among curves, PLS, kernel ridge regression and their average."
    )
    return (
        f"Responses were calibrated with ordomics {__version__}: {models}."
        f"{choice * (model == 'auto')} "
        "The 95% intervals come from inner held-out errors, as a function of the level. R2, "
        f"errors and coverage are from an outer {metrics['folds']}-fold cross-validation that "
        f"repeated all of this and held {held} out together. Estimates were kept within the "
        "calibrated range, but errors were measured before that."
    ) + "".join(dict.fromkeys(_limits_text(own) for _, own in calibrations if own.get("lod")))


def _limits_text(found: Mapping[str, Any]) -> str:
    """ICH Q2 speaks of a line, and of the scatter of its blanks or residuals."""
    sigmas = f"3.3 and 10 standard deviations of the {found['sigma_from']}"
    opening = " The limits of detection and quantification are"
    if found["model"] == "line" and not found["blank_added"]:
        is_ich = found["sigma_from"] == "blanks" or (
            found["sigma_from"] == "residuals" and "weights" not in found["description"]
        )
        return f"{opening} {sigmas} over the slope{', as in ICH Q2' * is_ich}."
    origin = "the blanks' own mean" if found["blank_added"] else "zero"
    return f"{opening} the levels that read {sigmas} above {origin}."

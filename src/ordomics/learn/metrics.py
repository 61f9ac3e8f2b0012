"""Scores of calls against the truth, with 95% intervals. Every sample counts by its best label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit, ndtri, stdtrit

from ordomics.arrays import Floats
from ordomics.learn.recipe import Diagnosis
from ordomics.report.classification.wording import score_text, share_text
from ordomics.results.calls import Calls, Evidence

_Z = 1.959963984540054

Interval = list[float]


def score_calls(
    calls: Calls, truth: Sequence[str], groups: np.ndarray | None = None
) -> dict[str, Any]:
    """Samples whose truth is empty are left out. A class that the model lacks is always wrong."""
    known = np.flatnonzero(np.array(truth, object) != "")
    true, best = np.array(truth, object)[known], np.array(calls.best_labels, object)[known]
    statuses = np.array(calls.statuses)[known]
    units = known if groups is None else groups[known]
    classes = [*calls.classes, *sorted(set(true) - set(calls.classes))]
    is_right = true == best
    recalls = {name: _share(is_right[true == name], units[true == name]) for name in classes}
    spares = {name: _share(best[true != name] != name, units[true != name]) for name in classes}
    present = [recall for recall in recalls.values() if recall[0] is not None]
    accuracy, balanced = _share(is_right, units), _mean_of_shares(present)
    auc = _mean_auc(calls, known, true, units)
    accepted = _share(is_right[statuses == "accepted"], units[statuses == "accepted"])
    return {
        "n_samples": len(known),
        "classes": classes,
        "balanced_accuracy": balanced[0],
        "accuracy": accuracy[0],
        "auc": auc[0],
        "chance": len(set(true) & set(calls.classes)) / len(present) / len(calls.classes),
        "intervals": {
            "balanced_accuracy": balanced[1],
            "accuracy": accuracy[1],
            "auc": auc[1],
            "accuracy_accepted": accepted[1],
        },
        "accuracy_accepted": accepted[0],
        "share_rejected": float((statuses != "accepted").mean()),
        "share_uncertain": float((statuses == "uncertain").mean()),
        "share_unknown": float((statuses == "unknown").mean()),
        "per_class": {
            name: {
                "n": int((true == name).sum()),
                "sensitivity": recalls[name][0],
                "specificity": spares[name][0],
                "intervals": {"sensitivity": recalls[name][1], "specificity": spares[name][1]},
            }
            for name in classes
        },
        "confusion": [[int(((true == a) & (best == b)).sum()) for b in classes] for a in classes],
    }


def score_diagnosis(
    evidence: Evidence, diagnosis: Diagnosis, groups: np.ndarray | None
) -> list[str]:
    """Add to the metrics what a diagnostic study reports of each class against the rest.

    Gives a sentence for each class's predictive values, if those were asked for.
    """
    calls, metrics = evidence.calls, evidence.metrics
    assert calls is not None
    assert metrics is not None
    known = np.flatnonzero(np.array(evidence.truth, object) != "")
    true, units = (
        np.array(evidence.truth, object)[known],
        known if groups is None else groups[known],
    )
    sentences = []
    metrics |= {"fixed_specificity": diagnosis.specificity, "prevalence": diagnosis.prevalence}
    for name, scores in zip(calls.classes, calls.probabilities[known].T, strict=True):
        own = metrics["per_class"][name]
        found = {
            "sensitivity_at_specificity": _sensitivity_at(
                diagnosis.specificity, scores, true == name, units
            )
        }
        if (prevalence := diagnosis.prevalence) is not None:
            hits, spares = ((own[k], own["intervals"][k]) for k in ("sensitivity", "specificity"))
            found["ppv"] = _predictive_value(prevalence, hits, spares)
            found["npv"] = _predictive_value(1 - prevalence, spares, hits)
            sentences.append(
                f"At a prevalence of {100 * prevalence:g}%, {name} has a positive predictive value "
                f"of {score_text(found['ppv'][0])}, and a negative one of "
                f"{score_text(found['npv'][0])}."
            )
        for key, (value, interval) in found.items():
            own[key], own["intervals"][key] = value, interval
    return sentences


def calls_summary(calls: Calls) -> list[str]:
    statuses = Counter(calls.statuses)
    counts = ", ".join(
        f"{statuses[name]:,} {name}" for name in ("accepted", "uncertain", "unknown")
    )
    lines = [f"Calls: {counts}."]
    for status, total in sorted(statuses.items()):
        own = Counter(
            text for text, each in zip(calls.remarks, calls.statuses, strict=True) if each == status
        )
        if any(own):
            lines += [
                f"{count:,} of the {total:,} {status}: {text or 'No remark.'}"
                for text, count in own.most_common()
            ]
    return lines


def metrics_summary(metrics: dict[str, Any], how: str) -> list[str]:
    low, high = map(score_text, metrics["intervals"]["balanced_accuracy"])
    score, chance = score_text(metrics["balanced_accuracy"]), score_text(metrics["chance"])
    lines = [
        f"Balanced accuracy {how}: {score} (95% interval {low} to {high}; guessing gives "
        f"{chance}), counting every sample by its best label."
    ]
    if metrics["accuracy_accepted"] is not None:
        rejected, right = (
            share_text(metrics[key]) for key in ("share_rejected", "accuracy_accepted")
        )
        lines.append(
            f"{rejected} of the calls were not accepted; of the others, {right} were right."
        )
    if shuffles := metrics.get("permutations"):
        lines.append(f"Against {shuffles['n']:,} shuffles of the labels, p = {shuffles['p']:.3g}.")
    return lines


def _share(hits: np.ndarray, units: np.ndarray) -> tuple[Any, Any]:
    """The share of hits, with Wilson's interval."""
    if not len(hits):
        return None, None
    return float(hits.mean()), _wilson(float(hits.mean()), _effective_size(hits, units))


def _wilson(share: float, size: float) -> Interval:
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * np.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return [min(max(float(centre - half), 0), share), max(min(float(centre + half), 1), share)]


def _sensitivity_at(
    specificity: float, scores: Floats, is_own: np.ndarray, units: np.ndarray
) -> tuple[Any, Any]:
    """With the lowest cut-off that keeps that specificity in new samples, if the others show one.

    The interval joins Wilson's with the doubt about the cut-off itself.
    """
    scores = logit(scores.clip(1e-300, 1 - 1e-16))
    others, own = np.sort(scores[~is_own]), scores[is_own]
    place = int(np.ceil(specificity * (len(others) + 1) - 1e-9))
    if place > len(others) or not len(own):
        return None, None
    share, (low, high) = _share(own > others[place - 1], units[is_own])
    size = _effective_size(scores[~is_own] <= others[place - 1], units[~is_own])
    bounds = np.array(_wilson(specificity, size)[::-1])
    # Past the highest of a few others, their tail is continued as a normal one.
    beyond = (ndtri(bounds) - ndtri(len(others) / (len(others) + 1))).clip(0)
    cuts = np.quantile(others, bounds, method="weibull") + others.std() * beyond
    worst, best = (own > cuts[:, None]).mean(axis=1)
    below, above = np.hypot([share - low, high - share], [share - worst, best - share]).tolist()
    return share, [max(share - below, 0), min(share + above, 1)]


def _predictive_value(
    prevalence: float, hits: tuple[Any, Any], spares: tuple[Any, Any]
) -> tuple[Any, Any]:
    """The share of calls that are right, by Bayes' rule, with the interval of a ratio (MOVER)."""
    if hits[0] is None or spares[0] is None:
        return None, None
    true, true_low, true_high = prevalence * np.array([hits[0], *hits[1]])
    false, false_high, false_low = (1 - prevalence) * (1 - np.array([spares[0], *spares[1]]))
    if not true + false:
        return None, None
    values, share = np.linspace(0, 1, 100_001), float(true / (true + false))
    excess = (1 - values) * true - values * false
    below = np.hypot((1 - values) * (true - true_low), values * (false_high - false))
    above = np.hypot((1 - values) * (true_high - true), values * (false - false_low))
    fitting = np.append(values[(-above <= excess) & (excess <= below)], share)
    return share, [float(fitting.min()), float(fitting.max())]


def _effective_size(hits: np.ndarray, units: np.ndarray) -> float:
    """Samples of one group count for less, as far as they agree (Korn and Graubard)."""
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    share, size = hits.mean(), len(hits)
    least = size**2 / (sizes**2).sum()  # This size holds if a group's samples are copies.
    excess = np.bincount(unit, hits - share)
    if np.allclose(excess, 0):
        return float(least)
    # Each group is left out in turn, since a large one pulls the share towards its own.
    variance = ((excess / (size - sizes)) ** 2).sum() * (1 - 1 / len(sizes))
    # A variance from a few groups is itself uncertain.
    effective = share * (1 - share) / variance * (_Z / stdtrit(max(least - 1, 1), 0.975)) ** 2
    return float(np.clip(effective, least, size))


def _mean_of_shares(shares: list[tuple[float, Interval]]) -> tuple[float, Interval]:
    """The classes' intervals are combined by recovering their variances (MOVER)."""
    values, bounds = np.array([each[0] for each in shares]), np.array([each[1] for each in shares])
    below, above = np.sqrt(((bounds - values[:, None]) ** 2).sum(axis=0)) / len(values)
    mean = float(values.mean())
    return mean, [mean - float(below), mean + float(above)]


def _mean_auc(
    calls: Calls, known: np.ndarray, true: np.ndarray, units: np.ndarray
) -> tuple[Any, Any]:
    """The mean AUC of each class against the rest."""
    from sklearn.metrics import roc_auc_score

    found = []
    for name, scores in zip(calls.classes, calls.probabilities[known].T, strict=True):
        if (is_own := true == name).any() and not is_own.all():
            auc = roc_auc_score(is_own, scores)
            sizes = len(set(units[is_own])), len(set(units[~is_own]))
            found.append([auc, *_auc_interval(auc, *sizes)])
    if not found:
        return None, None
    auc, *interval = np.mean(found, axis=0).tolist()
    return auc, interval


def _auc_interval(auc: float, n_own: int, n_other: int) -> Interval:
    """Newcombe's: the values whose Hanley-McNeil variance could give ``auc``."""
    values = np.linspace(0, 1, 2001)
    shape = (1 - values) / (2 - values) + values / (1 + values)
    variance = values * (1 - values) * (1 + ((n_own + n_other) / 2 - 1) * shape) / (n_own * n_other)
    fitting = [auc, *values[(values - auc) ** 2 <= _Z**2 * variance]]
    return [min(fitting), max(fitting)]

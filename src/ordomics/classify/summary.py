"""Calls and metrics in sentences."""

from collections import Counter
from typing import Any

from ordomics.report.classification.wording import score_text, share_text
from ordomics.results.calls import Calls


def calls_summary(calls: Calls) -> list[str]:
    statuses = Counter(calls.statuses)
    counts = ", ".join(
        f"{statuses[name]:,} {name}" for name in ("accepted", "uncertain", "unknown")
    )
    remarks = Counter(filter(None, calls.remarks))
    return [f"Calls: {counts}.", *(f"{count:,} of them: {text}" for text, count in remarks.items())]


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

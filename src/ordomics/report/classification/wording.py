"""Scores and rules as text. Rounding never makes a result perfect, or crosses a threshold."""

import math
from collections.abc import Sequence

from ordomics.results.calls import Rule

ABSENT = "\N{EN DASH}"


def score_text(score: float | None) -> str:
    """
    >>> score_text(0.9126), score_text(0.9999), score_text(1.0), score_text(1e-5)
    ('0.913', '0.999', '1.000', '0.001')
    """
    return ABSENT if score is None else f"{_off_the_ends(score):.3f}"


def share_text(share: float) -> str:
    """
    >>> share_text(0.25), share_text(0.9126), share_text(0.9999), share_text(0.0)
    ('25%', '91.3%', '99.9%', '0%')
    """
    return f"{round(100 * _off_the_ends(share), 1):g}%"


def interval_text(interval: Sequence[float | None] | None) -> str:
    """
    >>> interval_text([0.8, 1.0]), interval_text(None)
    ('0.800 to 1.000', '')
    """
    if not interval or None in interval:
        return ""
    return " to ".join(map(score_text, interval))


def rounded_down(probability: float) -> float:
    """To three decimals, so that a call just short of the threshold does not seem to reach it.

    >>> rounded_down(0.89996), rounded_down(0.9)
    (0.899, 0.9)
    """
    return math.floor(probability * 1000) / 1000


def feature_name(gene: str, symbol: str) -> str:
    """
    >>> feature_name("2099", "ESR1"), feature_name("ESR1", "ESR1"), feature_name("2099", "")
    ('ESR1 (2099)', 'ESR1', '2099')
    """
    return f"{symbol} ({gene})" if symbol and symbol != gene else gene


def order_text(rule: Rule) -> str:
    """
    >>> order_text(Rule(["2099", "2625"], ["ESR1", ""], "ER+", [0.1, 0.9]))
    'ESR1 < 2625'
    """
    symbols = rule.symbols or rule.genes
    return " < ".join(symbol or gene for gene, symbol in zip(rule.genes, symbols, strict=True))


def _off_the_ends(share: float) -> float:
    return min(max(share, 0.001), 0.999) if 0 < share < 1 else share

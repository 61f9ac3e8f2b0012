"""A finding's numbers and names as text. Rounding never makes a result look stronger."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

SMALLEST_P = 1e-300
"""Not far below this, floating point turns a p-value into zero."""

_GO_NAMESPACES = {
    "biological_process": "BP",
    "cellular_component": "CC",
    "molecular_function": "MF",
}


def p_text(p: float) -> str:
    """Rounded up to two digits.

    >>> p_text(0.05), p_text(0.0501), p_text(1.21e-30), p_text(1.0), p_text(0.0)
    ('0.05', '0.051', '1.3e-30', '1', '<1e-300')
    """
    if p < SMALLEST_P:
        return f"<{SMALLEST_P}"
    rounded = float(_rounded(p, 2, ROUND_CEILING))
    return f"{rounded:.1e}" if rounded < 0.001 else f"{rounded:g}"


def fold_text(fold: float) -> str:
    """Rounded down to three digits.

    >>> fold_text(1.999), fold_text(2.3), fold_text(1234.5)
    ('1.99', '2.3', '1230')
    """
    return f"{float(_rounded(fold, 3, ROUND_FLOOR)):g}"


def short_namespace(namespace: str) -> str:
    """Empty for gene sets that are not GO's."""
    return _GO_NAMESPACES.get(namespace, "")


def _rounded(number: float, digits: int, rounding: str) -> Decimal:
    # Twelve digits first, or binary noise would round an exact 0.05 up to 0.051.
    return Context(prec=digits, rounding=rounding).create_decimal(f"{number:.12g}")

"""The settings of the exact searches, checked as they are made."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from ordomics.errors import OptionError
from ordomics.options import check_choice, option, whole_number

Kind = Literal["closed", "maximal", "all"]
Ties = Literal["strict", "break"]
Missing = Literal["skip", "zero"]

MAX_RESULTS = 10_000_000
MAX_HOURS = 12.0
MAX_GROUP_ROWS = 16
MAX_BEST = 10_000
TOP = 100


@dataclass
class Steps:
    """When a row counts as following an order."""

    mirror: bool = False
    min_gap: float = 0.0
    ties: Ties = "strict"
    missing: Missing = "skip"

    def __post_init__(self) -> None:
        check_choice("ties", self.ties, Ties)
        check_choice("missing", self.missing, Missing)
        if not (isinstance(self.min_gap, Real) and 0 <= self.min_gap < math.inf):
            raise OptionError(
                f"{option('min_gap')} must be a number of 0 or more, not {self.min_gap!r}."
            )
        # A float32 means its decimals, here as in the matrix.
        self.mirror, self.min_gap = bool(self.mirror), float(str(self.min_gap))
        if self.min_gap and self.ties == "break":
            raise OptionError(
                f"{option('min_gap')} does not go with {option('ties', 'break')}, which lets equal "
                "values rise. Leave out one of them."
            )


@dataclass
class Thresholds:
    """Which biclusters ``mine`` reports."""

    min_rows: int
    min_cols: int
    max_cols: int | None = None
    kind: Kind = "closed"

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, Kind)
        self.min_rows = whole_number("min_rows", self.min_rows, 1)
        self.min_cols = whole_number("min_cols", self.min_cols, 2)
        if self.max_cols is not None:
            self.max_cols = whole_number("max_cols", self.max_cols, self.min_cols)

    def as_options(self) -> str:
        """The thresholds as the user would type them."""
        return f"{option('min_rows', self.min_rows)} {option('min_cols', self.min_cols)}"


@dataclass
class Best:
    """Which biclusters ``mine`` reports with ``top``."""

    top: int
    min_cols: int = 2
    max_cols: int | None = None
    effort: float = 1.0

    def __post_init__(self) -> None:
        self.top = whole_number("top", self.top, 1)
        self.min_cols = whole_number("min_cols", self.min_cols, 2)
        if self.max_cols is not None:
            self.max_cols = whole_number("max_cols", self.max_cols, self.min_cols)
        if self.top > MAX_BEST:
            raise OptionError(
                f"{option('top')} must be at most {MAX_BEST:,}, not {self.top:,}. For more, give "
                f"{option('min_rows')} and {option('min_cols')} in its place."
            )
        if not (isinstance(self.effort, Real) and 0 < self.effort < math.inf):
            raise OptionError(f"{option('effort')} must be a number above 0, not {self.effort!r}.")
        self.effort = float(self.effort)


def mining_query(
    min_rows: int | None,
    min_cols: int | None,
    max_cols: int | None,
    kind: Kind,
    count: bool,
    top: int | None,
    effort: float,
) -> Thresholds | Best:
    """Tell from the options of ``mine`` which of its two questions is asked."""
    if top is None:
        if min_rows is None or min_cols is None:
            raise OptionError(
                f"give {option('min_rows')} and {option('min_cols')} for every bicluster of that "
                f"size, or {option('top')} for the best of each length."
            )
        if effort != 1:
            raise OptionError(f"{option('effort')} goes only with {option('top')}.")
        return Thresholds(min_rows, min_cols, max_cols, kind)
    check_choice("kind", kind, Kind)
    others = {
        option("min_rows"): min_rows is not None,
        option("count"): count,
        option("kind", "maximal"): kind == "maximal",
    }
    for name, is_given in others.items():
        if is_given:
            raise OptionError(f"{option('top')} does not go with {name}. Leave out one of them.")
    return Best(top, 2 if min_cols is None else min_cols, max_cols, effort)


@dataclass
class Groups:
    """Which groups ``deep`` reports."""

    rows: int = 2
    top: int | None = None
    min_cols: int | None = None

    def __post_init__(self) -> None:
        self.rows = whole_number("rows", self.rows, 2)
        if self.rows > MAX_GROUP_ROWS:
            raise OptionError(
                f"{option('rows')} must be at most {MAX_GROUP_ROWS}, not {self.rows}. "
                f"For more rows use mine, with {option('min_rows')}."
            )
        if self.min_cols is None:
            self.top = whole_number("top", TOP if self.top is None else self.top, 1)
        elif self.top is None:
            self.min_cols = whole_number("min_cols", self.min_cols, 2)
        else:
            raise OptionError(f"give {option('top')} or {option('min_cols')}, not both.")

    def as_options(self) -> str:
        """The thresholds as the user would type them."""
        return f"{option('rows', self.rows)} {option('min_cols', self.min_cols)}"


Query = Thresholds | Groups
"""What an exact search is asked for."""


@dataclass
class SearchLimits:
    """What a search may cost."""

    max_results: float = MAX_RESULTS
    max_hours: float = MAX_HOURS

    def __post_init__(self) -> None:
        if self.max_results != math.inf:
            self.max_results = whole_number("max_results", self.max_results, 1)
        if not (isinstance(self.max_hours, Real) and 0 < self.max_hours < math.inf):
            raise OptionError(
                f"{option('max_hours')} must be a number above 0, not {self.max_hours!r}."
            )

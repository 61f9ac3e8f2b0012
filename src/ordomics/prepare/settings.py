"""How a matrix is to be prepared, checked as it is set."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ordomics.errors import OptionError
from ordomics.options import check_choice, whole_number

if TYPE_CHECKING:
    from ordomics.io.samples import SamplesLike

Normalize = Literal["auto", "none", "counts"]


@dataclass
class Preparation:
    """The steps to take. `samples` is the path of a sample table, or a DataFrame.

    Without `samples`, `average_by` names a sample annotation of the matrix.
    """

    normalize: Normalize = "auto"
    samples: SamplesLike | None = None
    average_by: str | None = None
    top_variable: int | None = None

    def __post_init__(self) -> None:
        check_choice("normalize", self.normalize, Normalize)
        if self.samples is not None and self.average_by is None:
            raise OptionError(
                "--samples needs --average-by, the column of that table that replicates share."
            )
        if not isinstance(self.average_by, str | None):
            raise OptionError(f"--average-by must be a column's name, not {self.average_by!r}.")
        if self.top_variable is not None:
            self.top_variable = whole_number("top_variable", self.top_variable, 1)

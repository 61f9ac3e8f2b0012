"""How a matrix is to be prepared, checked as it is set."""

from __future__ import annotations

from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING, Any, Literal

from ordomics.errors import OptionError
from ordomics.options import check_choice, option, whole_number

if TYPE_CHECKING:
    from ordomics.io.samples import SamplesLike

Normalize = Literal["auto", "none", "counts"]


@dataclass
class Preparation:
    """The steps that `prepare` takes.

    Parameters
    ----------
    normalize : {'auto', 'none', 'counts'}
        With 'auto', raw counts are normalised for library size and other values are left alone.
    samples : path or DataFrame, optional
        A table with one sample a row, whose columns become sample annotations.
    average_by : str, optional
        The column of `samples` that replicates share or, without `samples`, a sample annotation.
    top_variable : int, optional
        How many of the most variable genes to keep.
    uses_annotations : bool
        Whether the analysis reads the annotations. If not, `samples` serves `average_by` only.
    """

    normalize: Normalize = "auto"
    samples: SamplesLike | None = None
    average_by: str | None = None
    top_variable: int | None = None
    uses_annotations: InitVar[bool] = False

    def __post_init__(self, uses_annotations: bool) -> None:
        check_choice("normalize", self.normalize, Normalize)
        if self.samples is not None and self.average_by is None and not uses_annotations:
            raise OptionError(
                f"{option('samples')} needs {option('average_by')}, the column of that table that "
                "replicates share."
            )
        if not isinstance(self.average_by, str | None):
            raise OptionError(
                f"{option('average_by')} must be a column's name, not {self.average_by!r}."
            )
        if self.top_variable is not None:
            self.top_variable = whole_number("top_variable", self.top_variable, 1)

    def given(self) -> dict[str, Any]:
        """The options that are set, for the record of a run."""
        return {name: value for name, value in vars(self).items() if value is not None}

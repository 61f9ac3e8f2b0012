"""What the user says about a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Protocol, Self, TypeAlias

from ordomics.errors import OptionError
from ordomics.options import option


class Shaped(Protocol):
    """A DataFrame, an AnnData or a sparse matrix, whose libraries are slow to import."""

    @property
    def shape(self) -> tuple[int, ...]: ...


IdMapLike: TypeAlias = str | PathLike[str] | Shaped | Mapping[Any, Any]


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_matrix`. None leaves the matter to the file."""

    samples_in_rows: bool = False
    sheet: str | None = None
    id_map: IdMapLike | None = None
    encoding: str | None = None
    ignore_columns: Sequence[str] = ()
    decimal: str | None = None
    header: bool | None = None
    ids: bool | None = None
    layer: str | None = None
    columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("ignore_columns", "columns"):
            globs = getattr(self, name)
            globs = (globs,) if isinstance(globs, str) else () if globs is None else globs
            object.__setattr__(self, name, tuple(map(str, globs)))
        object.__setattr__(self, "samples_in_rows", bool(self.samples_in_rows))
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.sheet, str | None):
            raise OptionError(f"{option('sheet')} must be a sheet's name, not {self.sheet!r}.")
        if not isinstance(self.layer, str | None):
            raise OptionError(f"{option('layer')} must be a layer's name, not {self.layer!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(
                    f"{option('encoding')} {self.encoding!r} is no known text encoding. "
                    "Try utf-8, utf-16, cp1252 or gb18030."
                ) from None

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """Pick them by name from a public function's ``locals()``. It need not take them all."""
        names = {field.name for field in fields(cls)}
        return cls(**{name: value for name, value in keywords.items() if name in names})

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, for the record of a run."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value
            for field, value in values
            if (value is not None if field.default is None else value != field.default)
        }

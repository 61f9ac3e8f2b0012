"""What the user says about a table."""

from dataclasses import dataclass

from ordomics.errors import OptionError


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_matrix`. None leaves the matter to the file."""

    samples_in_rows: bool
    encoding: str | None
    ignore_columns: tuple[str, ...]
    decimal: str | None
    header: bool | None
    ids: bool | None
    sheet: str | None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.sheet, str | None):
            raise OptionError(f"--sheet must be a sheet's name, not {self.sheet!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(
                    f"--encoding {self.encoding!r} is no known text encoding. "
                    "Try utf-8, utf-16, cp1252 or gb18030."
                ) from None

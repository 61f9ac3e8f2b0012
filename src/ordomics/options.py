"""Options: how messages name them, checks of their values, and the help for the shared ones."""

import inspect
import operator
import re
import shlex
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, get_args

from ordomics.errors import OptionError

Function = TypeVar("Function", bound=Callable[..., Any])

_is_command_line = ContextVar("is_command_line", default=False)
_IRREGULAR_FLAGS = {"out": "-o", "ignore_columns": "--ignore-column"}


@contextmanager
def command_line_spelling() -> Iterator[None]:
    """Within this context, messages name flags and not keywords."""
    token = _is_command_line.set(True)
    try:
        yield
    finally:
        _is_command_line.reset(token)


def option(keyword: str, value: object = ...) -> str:
    """An option for a message, spelt as the user would type it.

    >>> option("min_rows"), option("normalize", "none"), option("force", True)
    ('`min_rows`', "`normalize='none'`", '`force=True`')
    >>> with command_line_spelling():
    ...     option("min_rows"), option("normalize", "none"), option("header", False)
    ('--min-rows', '--normalize none', '--no-header')
    """
    if not _is_command_line.get():
        return f"`{keyword}`" if value is ... else f"`{keyword}={value!r}`"
    flag = _IRREGULAR_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))
    if isinstance(value, list):
        return " ".join(f"{flag} {shlex.quote(each)}" for each in value)
    if value is False:
        return "--no-" + flag.removeprefix("--")
    return flag if value is ... or value is True else f"{flag} {value}"


def whole_number(keyword: str, value: Any, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise OptionError(f"{option(keyword)} must be a whole number, not {value!r}.") from None
    if number < least:
        raise OptionError(f"{option(keyword)} must be at least {least}, not {number}.")
    return number


def check_choice(keyword: str, value: Any, choices: Any) -> None:
    """``choices`` is a Literal type."""
    if value not in get_args(choices):
        allowed = " or ".join(get_args(choices))
        raise OptionError(f"{option(keyword)} must be {allowed}, not {value!r}.")


_SHARED_OPTIONS = {
    "normalize": (
        "{'auto', 'none', 'counts'}",
        "With 'auto', raw counts are normalised for library size and other values are left as "
        "they are. 'counts' normalises any matrix, and 'none' takes the numbers as given.",
    ),
    "samples": ("path or DataFrame, optional", "A sample sheet: a table with one sample a row."),
    "average_by": (
        "str, optional",
        "Average the samples that share a value in this column of the sample sheet, or in this "
        "annotation of the matrix.",
    ),
    "subject": (
        "str, optional",
        "The column whose samples are not independent, such as a patient's. By default its heading "
        "tells. With 'none', all samples are independent.",
    ),
    "block_by": (
        "str or list of str, optional",
        "Batches or other columns that tests allow for, and that `discover` removes before it "
        "searches. 'age:number' fits a slope. 'none' ignores the batches that headings name.",
    ),
    "survival": (
        "pair of str, optional",
        "The columns of the time and of the event, where their headings do not tell.",
    ),
    "only": (
        "str, list of str or mapping, optional",
        "Use only the samples or cells with these values, such as 'cell_type=B cells'.",
    ),
    "top_variable": ("int, optional", "Use only this many of the most variable genes."),
    "samples_in_rows": ("bool", "The table has one sample a row. An AnnData always has."),
    "sheet": ("str, optional", "The name of the workbook's sheet, where several hold a table."),
    "id_map": (
        "path, DataFrame or mapping, optional",
        "Probe ids and their gene ids. The rows are then genes and not probes.",
    ),
    "encoding": ("str, optional", "The file's text encoding, where the detected one is wrong."),
    "ignore_columns": ("list of str", "Names or globs of columns that hold no measurements."),
    "decimal": (
        "{'.', ','}, optional",
        "The decimal mark, where numbers such as 1,234 leave it in doubt.",
    ),
    "header": (
        "bool, optional",
        "Whether the file has a header, where its first line looks like values.",
    ),
    "ids": (
        "bool, optional",
        "Whether the file's first column holds ids, where it looks like values.",
    ),
    "layer": (
        "str, optional",
        "The layer of an h5ad file or an AnnData to read in place of X, or 'raw' for its `raw`.",
    ),
    "columns": (
        "list of str",
        "Names or globs of the only columns that are samples, or features with one sample a row.",
    ),
    "scheduler": ("str, optional", "The address of a Dask scheduler whose workers do the search."),
    "client": ("distributed.Client, optional", "A Dask client, in place of `scheduler`."),
    "resume": ("bool", "Continue the unfinished run in `out`."),
    "out": (
        "path, optional",
        "The result folder. Without it, the result is temporary until it is saved.",
    ),
    "force": ("bool", "Replace an earlier result in `out`."),
    "report": ("bool", "Write ``report.html``."),
    "threads": ("int, optional", "All cores by default. The result does not depend on it."),
    "seed": ("int", "The seed of whatever is drawn at random."),
    "progress": ("Progress, optional", "An object that is told how the work advances."),
}


def with_shared_options(function: Function) -> Function:
    """Add the shared keywords that a function takes to the Parameters of its docstring."""
    text = inspect.getdoc(function)
    if text is None:  # Python's -OO strips docstrings.
        return function
    entries = ""
    for name in inspect.signature(function).parameters:
        if name in _SHARED_OPTIONS and f"\n{name} : " not in text:
            kind, description = _SHARED_OPTIONS[name]
            entries += f"\n{name} : {kind}\n" + textwrap.indent(
                textwrap.fill(description, 84), " " * 4
            )
    function.__doc__ = re.sub(r"(?=\n\nReturns\n-)", lambda _: entries, text, count=1)
    return function

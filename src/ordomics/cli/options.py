"""Groups of options that several commands take. Field names are those of the Python functions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, echo

from ordomics.cli.command import terminal_progress
from ordomics.errors import OptionError
from ordomics.prepare.settings import Normalize

MatrixPath = Annotated[
    Path,
    Argument(
        metavar="MATRIX",
        readable=False,
        help="Genes in rows: TSV, CSV, Excel, GCT, PCL, CDT, GEO, Parquet, h5ad, 10x's .h5 or "
        "folder, or a folder with a count file for each sample.",
    ),
]


def file_option(metavar: str, text: str) -> Any:
    """An option that names a file.

    The readers, not Typer, say what is wrong with a file: that is status 1, not 2.
    """
    return Option(metavar=metavar, readable=False, help=text)


@dataclass
class TableFlags:
    """How to read a table. The fields are keywords of `read_matrix`."""

    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    id_map: Annotated[Path | None, file_option("FILE", "A table from probe to gene.")] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's text encoding, such as cp1252.")
    ] = None
    ignore_columns: Annotated[
        list[str] | None,
        Option("--ignore-column", metavar="GLOB", help="Leave out these columns. Repeatable."),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, Option(help="The decimal mark, where it is in doubt.")
    ] = None
    header: Annotated[
        bool | None, Option(help="Whether the file has a header, where that is in doubt.")
    ] = None
    ids: Annotated[
        bool | None, Option(help="Whether the first column holds ids, where that is in doubt.")
    ] = None
    layer: Annotated[
        str | None, Option(metavar="NAME", help="The layer of an h5ad file, or raw, in place of X.")
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Only these columns hold measurements. Repeatable."),
    ] = None


@dataclass
class ReadFlags(TableFlags):
    """How to read a matrix, which may lie either way."""

    samples_in_rows: Annotated[
        bool | None, Option("--samples-in-rows", help="The table has one sample a row.")
    ] = None


@dataclass
class Averaging:
    """The sample sheet, and which samples are taken as one."""

    samples: Annotated[Path | None, file_option("FILE", "A table with one sample a row.")] = None
    average_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Average samples by this column or annotation.")
    ] = None


@dataclass
class Preparing(Averaging):
    """How to prepare a matrix for an analysis."""

    normalize: Annotated[
        Normalize | None,
        Option(help="auto (the default in analyses) evens out raw counts; counts always does."),
    ] = None


def given(*groups: Any) -> dict[str, Any]:
    """The options that were set, as keywords."""
    pairs = (pair for group in groups for pair in asdict(group).items())
    return {name: value for name, value in pairs if value is not None}


@dataclass
class Output:
    """Where the result goes, and how the run that makes it behaves."""

    folder: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="The result folder.  [required]")
    ] = None
    force: Annotated[bool, Option("--force", help="Replace an earlier result there.")] = False
    no_report: Annotated[bool, Option("--no-report", help="Skip report.html.")] = False
    threads: Annotated[int | None, Option(metavar="N", help="All cores by default.")] = None
    seed: Annotated[int, Option(metavar="N", help="For whatever is drawn at random.")] = 0
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print nothing but errors.")] = False

    @property
    def out(self) -> Path:
        """The result folder. It is checked only when used, since --estimate needs none."""
        if self.folder is None:
            raise OptionError("name the result folder with -o DIR.")
        return self.folder

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """The keywords for a Python function, whose progress shows while the context lasts."""
        with terminal_progress(self.quiet) as progress:
            yield {
                "out": self.out,
                "force": self.force,
                "report": not self.no_report,
                "threads": self.threads,
                "seed": self.seed,
                "progress": progress,
            }

    def summarise(self, *lines: str) -> None:
        """Print the lines, and then where the result is."""
        where = f"Result: {self.out}" if self.no_report else f"Report: {self.out / 'report.html'}"
        if not self.quiet:
            echo("\n".join([*lines, where]))

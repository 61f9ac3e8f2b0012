"""The formats of single cells: h5ad, and the HDF5 files and Matrix Market folders of 10x."""

import csv
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ordomics.errors import InputError
from ordomics.io.cells import is_running
from ordomics.io.files import Kind, decoding, open_bytes, open_text, reading
from ordomics.io.headings import split_words
from ordomics.io.limits import check_shape, check_size
from ordomics.io.memory import (
    MemoryReader,
    Unloaded,
    anndata_reader,
    annotated_reader,
    choose_layer,
)
from ordomics.io.names import listed
from ordomics.options import option

_FEATURES, _BARCODES = ("features", "genes"), ("barcodes", "cells")
_BLOCK_BYTES = 2**20
_TEXT_ENDINGS = (".tsv", ".txt", ".csv")
_ROLES = {*_FEATURES, *_BARCODES, "matrix", "counts", "mtx", "tsv", "txt", "csv", "gz"}


@contextmanager
def open_hdf5(path: Path, layer: str | None, origin: str) -> Iterator[MemoryReader]:
    """HDF5 holds plain arrays, so reading AnnData's files runs no code."""
    try:
        import anndata  # type: ignore[import-untyped]
        import h5py  # type: ignore[import-untyped]
        import hdf5plugin  # noqa: F401  (Importing it lets HDF5 unpack zstd and the like.)
    except ImportError as error:
        raise InputError(
            f"{origin} is an HDF5 file such as h5ad, which needs the package {error.name}. "
            'In a clone of ordomics: pip install ".[h5ad]"'
        ) from error
    with ExitStack() as files:
        # anndata warns of old layouts, which it reads, and of repeated names, which get a note.
        with decoding(origin, Kind.HDF5), warnings.catch_warnings(action="ignore"):
            # Given a path, HDF5 refuses a file that a notebook still has open.
            file = files.enter_context(h5py.File(files.enter_context(path.open("rb"))))
            if "obs" not in file or "var" not in file:
                reader = _cell_ranger_reader(file, layer, origin)
            elif isinstance(file["obs"], h5py.Group):
                reader = _h5ad_reader(file, layer, origin)
            else:  # Before anndata 0.7, the categories of obs and var lay elsewhere in the file.
                _check_parts([file], origin)
                data = anndata.read_h5ad(path, backed="r")
                files.enter_context(closing(data.file))
                reader = anndata_reader(data, layer, origin)
        yield replace(reader, format=reader.format or "h5ad")


def _check_parts(parts: Sequence[Any], origin: str) -> None:
    def size(part: Any) -> int:
        return part.nbytes if hasattr(part, "nbytes") else sum(map(size, part.values()))

    check_size(origin, sum(map(size, parts)))


def _h5ad_reader(file: Any, layer: str | None, origin: str) -> MemoryReader:
    """Only the parts that are needed are read, so the others may be large or of a newer kind."""
    from anndata.io import read_elem, sparse_dataset  # type: ignore[import-untyped]

    places = {"X": "X", **{name: f"layers/{name}" for name in file.get("layers", ())}}
    places |= {"raw": "raw/X"} if "raw/X" in file else {}
    present = [name for name, place in places.items() if place in file]
    name, notes = choose_layer(present, layer, origin)
    stored, var = file[places[name]], file["raw/var" if places[name] == "raw/X" else "var"]
    _check_parts([stored, file["obs"], var], origin)
    stored = stored if hasattr(stored, "shape") else sparse_dataset(stored)
    return annotated_reader(origin, stored, read_elem(file["obs"]), read_elem(var), notes)


def _cell_ranger_reader(file: Any, layer: str | None, origin: str) -> MemoryReader:
    """Since version 3, the file has one group, "matrix". Before, it had one for each genome."""
    groups = [name for name in file if f"{name}/indptr" in file and f"{name}/barcodes" in file]
    if not groups:
        raise InputError(
            f"{origin} is an HDF5 file, but no h5ad and none of Cell Ranger's: it holds "
            f"{listed(list(file)) or 'nothing'}. Convert it to h5ad, with scanpy for instance."
        )
    if groups[1:] and layer is None:
        raise InputError(
            f"{origin} has several genomes. Give {option('layer')} one of {listed(groups)}."
        )
    name, notes = choose_layer(groups, layer or groups[0], origin)
    _check_parts([group := file[name]], origin)
    places = ("features/id", "features/name", "features/feature_type", "genes", "gene_names")
    features = [group[place].asstr("utf-8")[:].tolist() for place in places if place in group]
    barcodes = group["barcodes"].asstr("utf-8")[:].tolist()

    def load() -> Any:
        from scipy.sparse import csc_array

        with decoding(origin, Kind.HDF5):
            parts = tuple(group[part][:] for part in ("data", "indices", "indptr"))
            values = csc_array(parts, shape=(len(features[0]), len(barcodes)))
            values.check_format()  # SciPy would follow a damaged file's indices out of bounds.
            return values

    reader = _tenx_reader(origin, Unloaded(load, len(group["data"])), features, barcodes)
    return replace(reader, notes=notes, format="Cell Ranger HDF5")


def _tenx_reader(
    origin: str, values: Unloaded, features: Sequence[Sequence[str]], barcodes: Sequence[str]
) -> MemoryReader:
    named = zip(("symbol", "feature_type"), features[1:], strict=False)
    annotations = {name: tuple(cells) for name, cells in named if len(set(cells) - {""}) > 1}
    return MemoryReader(origin, values, features[0], barcodes, row_annotations=annotations)


def matrix_file_in(folder: Path) -> Path | None:
    """The Matrix Market file of a 10x folder, or of its genome's. None for any other path."""
    found = sorted(folder.glob("*.mtx*")) or sorted(folder.glob("*/*.mtx*"))
    found = [e for e in found if e.name.endswith((".mtx", ".mtx.gz")) and e.name[0] != "."]
    # A file that was unpacked beside its gzip is the same matrix.
    if len({str(path).removesuffix(".gz") for path in found}) > 1:
        names = listed([path.relative_to(folder).as_posix() for path in found])
        raise InputError(f"{folder} holds several matrices: {names}. Name one of these files.")
    return found[0] if found else None


def tenx_reader(path: Path, encoding: str | None) -> tuple[MemoryReader, list[Path]]:
    """The reader of a Matrix Market file, and the files of its names."""
    origin = str(path)
    with open_bytes(path) as file, decoding(origin, Kind.MATRIX_MARKET):
        sizes = next(line for line in file if line.strip() and not line.startswith(b"%"))
        n_rows, n_columns, *n_listed = map(int, sizes.split())
    check_shape(origin, n_rows, n_columns, n_stored := next(iter(n_listed), n_rows * n_columns))
    side_files = [_beside(path, _FEATURES), _beside(path, _BARCODES)]
    features, (barcodes, *_) = (_columns(each, encoding, n_rows, n_columns) for each in side_files)
    shape = len(features[0]), len(barcodes)
    if shape not in ((n_rows, n_columns), (n_columns, n_rows)):
        raise InputError(
            f"{path} has {n_rows:,} rows and {n_columns:,} columns, but {side_files[0].name} lists "
            f"{shape[0]:,} genes and {side_files[1].name} {shape[1]:,} cells. Check that the three "
            "files belong together."
        )

    def load() -> Any:
        from scipy.io import mmread
        from scipy.sparse import csr_array

        # Given a path, SciPy trusts its ending, and cannot open all letters on Windows.
        with open_bytes(path) as file, decoding(origin, Kind.MATRIX_MARKET):
            # It ends the process if a stream that can seek is closed, or lacks a last line end.
            blocks = chain(iter(lambda: file.read(_BLOCK_BYTES), b""), [b"\n"])
            values = csr_array(mmread(SimpleNamespace(read=lambda _: next(blocks, b""))))
        return values if values.shape == shape else values.T

    reader = _tenx_reader(origin, Unloaded(load, n_stored), features, barcodes)
    return replace(reader, format="10x Matrix Market"), side_files


def _beside(matrix: Path, roles: tuple[str, str]) -> Path:
    """GEO puts the sample's name in that of each file, but all samples may share their features."""

    def sample_of(path: Path) -> list[str]:
        return [word for word in split_words(path.name).split() if word not in _ROLES]

    texts = [e for e in matrix.parent.iterdir() if e.name.removesuffix(".gz")[-4:] in _TEXT_ENDINGS]
    for role in roles:
        found = sorted(e for e in texts if role in e.name.lower() and e.name[0] != ".")
        own = [path for path in found if sample_of(path) == sample_of(matrix)]
        is_alone = len({path.name.removesuffix(".gz") for path in found}) == 1
        is_shared = roles is _FEATURES or not any(map(sample_of, found))
        if own or (is_alone and is_shared):
            return (own or found)[0]
    raise InputError(
        f"{matrix} holds no names, and there is no {roles[0]}.tsv for it beside it, plain or "
        "gzipped. Put the three files of a 10x matrix in one folder, with names that start alike."
    )


def _columns(path: Path, encoding: str | None, *lengths: int) -> list[Sequence[str]]:
    """R quotes the names, and may add a header and number the rows."""
    with reading(path), open_text(path, encoding) as text:
        lines = [line.strip("\ufeff \r\n") for line in text if not line.isspace()]
    last = "".join(lines[-1:])
    is_split = "\t" not in last and (last.startswith('"') or ".csv" in path.suffixes)
    delimiter = ("," if "," in last else " ") if is_split else "\t"
    rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    has_header = len(rows) not in lengths and len(rows) - 1 in lengths
    columns: list[Sequence[str]] = list(zip_longest(*rows[has_header:], fillvalue="")) or [()]
    return columns[1:] if columns[1:] and is_running(columns[0]) else columns

"""The formats of single cells: h5ad, and the Matrix Market folders of 10x Genomics."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ordomics.errors import InputError
from ordomics.io.files import Kind, check_shape, check_size, decoding, open_text, reading
from ordomics.io.memory import (
    MemoryReader,
    Unloaded,
    anndata_reader,
    annotated_reader,
    choose_layer,
)
from ordomics.io.names import listed
from ordomics.notes import Note

_GENE_EXPRESSION = "Gene Expression"
_MATRIX_NAME = re.compile(r"(matrix)?\.mtx(\.gz)?$")


@contextmanager
def open_h5ad(path: Path, layer: str | None, origin: str) -> Iterator[MemoryReader]:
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
        with decoding(origin, Kind.H5AD), warnings.catch_warnings(action="ignore"):
            file = files.enter_context(h5py.File(path))
            _check_h5ad(file, origin)
            if isinstance(file["obs"], h5py.Group):
                reader = _h5ad_reader(file, layer, origin)
            else:  # Before anndata 0.7, the categories of obs and var lay elsewhere in the file.
                data = anndata.read_h5ad(path, backed="r")
                files.enter_context(closing(data.file))
                reader = anndata_reader(data, layer, origin)
        yield replace(reader, format="h5ad")


def _check_h5ad(file: Any, origin: str) -> None:
    if "obs" not in file or "var" not in file:
        raise InputError(
            f"{origin} is an HDF5 file, but no h5ad: it holds {listed(list(file)) or 'nothing'}. "
            "Convert it to h5ad, with scanpy for instance."
        )
    sizes: list[int] = []
    file.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
    check_size(origin, sum(sizes))


def _h5ad_reader(file: Any, layer: str | None, origin: str) -> MemoryReader:
    """Only the parts that are needed are read, so the others may be large or of a newer kind."""
    from anndata.io import read_elem, sparse_dataset  # type: ignore[import-untyped]

    places = {"X": "X", **{name: f"layers/{name}" for name in file.get("layers", ())}}
    places |= {"raw": "raw/X"} if "raw/X" in file else {}
    present = [name for name, place in places.items() if place in file]
    name, notes = choose_layer(present, layer, origin)
    stored = file[places[name]]
    stored = stored if hasattr(stored, "shape") else sparse_dataset(stored)
    var = file["raw/var" if places[name] == "raw/X" else "var"]
    return annotated_reader(origin, stored, read_elem(file["obs"]), read_elem(var), notes)


def matrix_file_in(folder: Path) -> Path | None:
    """The Matrix Market file of a 10x folder. None for any other path."""
    found = sorted([*folder.glob("*.mtx"), *folder.glob("*.mtx.gz")])
    # A file that was unpacked beside its gzip is the same matrix.
    if len({path.name.removesuffix(".gz") for path in found}) > 1:
        raise InputError(
            f"{folder} holds several matrices: {listed([path.name for path in found])}. "
            "Name one of these files."
        )
    return found[0] if found else None


def tenx_reader(path: Path, plain: Path, encoding: str | None) -> tuple[MemoryReader, list[Path]]:
    """The reader of the matrix at ``path``, unpacked at ``plain``, and the files of its names."""
    from scipy.io import mminfo, mmread

    origin = str(path)
    with decoding(origin, Kind.MATRIX_MARKET):
        n_rows, n_columns, n_stored, *_ = mminfo(plain)
    check_shape(origin, n_rows, n_columns, n_stored)
    side_files = [_beside(path, "features", "genes"), _beside(path, "barcodes")]
    features, barcodes = (_lines(each, encoding) for each in side_files)
    is_turned = (n_rows, n_columns) != (len(features), len(barcodes))
    if is_turned and (n_columns, n_rows) != (len(features), len(barcodes)):
        raise InputError(
            f"{path} has {n_rows:,} rows and {n_columns:,} columns, but {side_files[0].name} lists "
            f"{len(features):,} genes and {side_files[1].name} {len(barcodes):,} cells. Check that "
            "the three files belong together, and that the lists have no header."
        )
    kept, notes = _genes_among(features)

    def load() -> Any:
        from scipy.sparse import csr_array

        with decoding(origin, Kind.MATRIX_MARKET):
            values = csr_array(mmread(plain))
        values = values.T if is_turned else values
        return values if len(kept) == len(features) else values[kept]

    symbols = tuple(features[row][1] if len(features[row]) > 1 else "" for row in kept)
    reader = MemoryReader(
        origin,
        Unloaded(load, n_stored),
        [features[row][0] for row in kept],
        [line[0] for line in barcodes],
        row_annotations={"symbol": symbols} if any(symbols) else {},
        notes=notes,
        format="10x Matrix Market",
    )
    return reader, side_files


def _beside(matrix: Path, *stems: str) -> Path:
    """GEO puts the sample's name before that of each file."""
    prefix = _MATRIX_NAME.sub("", matrix.name)
    names = [f"{prefix}{stem}.tsv" for stem in stems]
    for path in (matrix.with_name(name + end) for name in names for end in ("", ".gz")):
        if path.is_file():
            return path
    raise InputError(
        f"{matrix} holds no names, and there is no {' or '.join(names)} beside it, plain or "
        "gzipped. Put the three files of a 10x matrix in one folder."
    )


def _lines(path: Path, encoding: str | None) -> list[list[str]]:
    with reading(path), open_text(path, encoding) as text:
        return [[cell.strip() for cell in line.split("\t")] for line in text if line.strip()]


def _genes_among(features: list[list[str]]) -> tuple[list[int], list[Note]]:
    """Antibodies, guides and peaks are counted on scales of their own, which would upset depths."""
    types = [line[2] if len(line) > 2 else _GENE_EXPRESSION for line in features]
    kept = [row for row, kind in enumerate(types) if kind == _GENE_EXPRESSION]
    if len(kept) in (0, len(types)):
        return list(range(len(types))), []
    others = sorted(set(types) - {_GENE_EXPRESSION})
    text = f"{len(types) - len(kept):,} features were left out as no genes: {listed(others)}."
    return kept, [Note("features_left_out", text)]

"""The reader of AnnData's files. HDF5 holds plain arrays, so reading one runs no code."""

import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ordomics.errors import InputError
from ordomics.io.files import Kind, decoding
from ordomics.io.limits import check_shape, check_size
from ordomics.io.memory import read_anndata
from ordomics.io.names import listed
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table


def read_h5ad(path: Path, options: ReadOptions, origin: str) -> Table:
    try:
        import anndata  # type: ignore[import-untyped]
        import h5py  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError(
            f"{origin} is an HDF5 file such as h5ad, which needs the package anndata. "
            'In a clone of ordomics: pip install ".[h5ad]"'
        ) from error
    # anndata warns of old layouts, which it reads, and of repeated names, which get a note.
    with decoding(origin, Kind.H5AD), warnings.catch_warnings(action="ignore"):
        with h5py.File(path) as file:
            _check_parts(file, origin)
            _check_limits(file, origin)
        data = anndata.read_h5ad(path, backed="r")
        with closing(data.file):
            return replace(read_anndata(data, options, origin), format="h5ad")


def _check_parts(file: Any, origin: str) -> None:
    if "obs" not in file or "var" not in file:
        raise InputError(
            f"{origin} is an HDF5 file, but no h5ad: it holds {listed(list(file)) or 'nothing'}. "
            "Convert it to h5ad, with scanpy for instance."
        )
    if "X" not in file:
        raise InputError(f"{origin} has no X. Set X to the layer that holds the measurements.")


def _check_limits(file: Any, origin: str) -> None:
    stored = file["X"]
    sparse_shape = stored.attrs.get("shape", stored.attrs.get("h5sparse_shape"))
    check_shape(origin, *map(int, stored.shape if sparse_shape is None else sparse_shape))
    sizes: list[int] = []
    file.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
    check_size(origin, sum(sizes))

"""Writes a result into an AnnData, where scanpy looks for such things."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.memory import is_anndata
from ordomics.io.names import listed, tell_apart
from ordomics.results.bicluster import Bicluster
from ordomics.results.records import RunRecord
from ordomics.scores.ranks import member_signs


def annotate_anndata(
    adata: Any,
    key: str,
    matrix: Matrix,
    biclusters: Sequence[Bicluster],
    eigengenes: pd.DataFrame,
    membership: pd.DataFrame,
    record: RunRecord,
) -> None:
    """See `Biclusters.annotate`. Nothing is changed unless both the cells and the genes match."""
    if not is_anndata(adata):
        raise InputError(f"annotate takes an AnnData, not a {type(adata).__name__}.")
    cells, genes = _match_cells(adata, matrix), _match_genes(adata, matrix)
    names = list(eigengenes.columns)
    values = np.where((cells >= 0)[:, None], eigengenes.to_numpy()[cells], np.nan)
    signs = member_signs(matrix.rows, biclusters)[genes] * (genes >= 0)[:, None]

    ours = re.compile(rf"{re.escape(key)}_B\d+(_on)?")
    stale = [name for name in adata.obs if ours.fullmatch(str(name))]
    columns = pd.DataFrame(values, adata.obs_names, [f"{key}_{name}" for name in names])
    switches = {
        f"{key}_{name}_on": pd.Categorical.from_codes(
            np.where(np.isnan(own), -1, pd.Index(matrix.columns).isin(each.on)[cells]),
            pd.Index(["off", "on"], dtype=object),
        )
        for name, each, own in zip(names, biclusters, values.T, strict=True)
        if each.on
    }
    added = [columns, pd.DataFrame(switches, adata.obs_names)]
    adata.obs = pd.concat([adata.obs.drop(columns=stale), *added], axis=1)
    adata.obsm[f"X_{key}"] = values
    adata.varm[key] = pd.DataFrame(signs, adata.var_names, pd.Index(names, dtype=object))
    adata.varm[f"{key}_membership"] = pd.DataFrame(
        np.where((genes >= 0)[:, None], membership.to_numpy()[genes], np.nan),
        adata.var_names,
        pd.Index(names, dtype=object),
    )
    firsts = np.where(signs.any(axis=1), np.abs(signs).argmax(axis=1) if names else -1, -1)
    adata.var[key] = pd.Categorical.from_codes(firsts, pd.Index(names, dtype=object))
    options = {name: value for name, value in record.options.items() if value is not None}
    adata.uns[key] = {
        # An h5ad file cannot hold nested lists or records.
        "params": {
            name: json.dumps(value) if isinstance(value, list | dict) else value
            for name, value in options.items()
        },
        "methods": record.methods,
        "biclusters": pd.DataFrame(
            {
                "name": np.array([each.name for each in biclusters], str),
                "kind": np.array([each.kind or "" for each in biclusters], str),
                "parent": np.array([f"B{e.parent}" if e.parent else "" for e in biclusters], str),
                "variance_explained": np.array([e.variance_explained for e in biclusters], float),
                "n_genes": np.array([len(each.genes) for each in biclusters], np.int64),
                "log10_p": np.array([each.log10_p for each in biclusters], np.float64),
                "stability": np.array([each.stability for each in biclusters], np.float64),
            },
            pd.Index(names, dtype=object),
        ),
    }


def _match_cells(adata: Any, matrix: Matrix) -> np.ndarray:
    names = tell_apart([str(name) for name in adata.obs_names])
    positions = _positions(names, matrix.columns)
    if not (positions >= 0).any():
        raise _no_match("obs_names", names, "samples", matrix.columns)
    return positions


def _match_genes(adata: Any, matrix: Matrix) -> np.ndarray:
    """scanpy names a 10x folder's genes by their symbols, and keeps their ids in a column."""
    texts = [column for _, column in adata.var.items() if column.dtype.kind == "O"]
    theirs = [tell_apart([str(name) for name in names]) for names in (adata.var_names, *texts)]
    symbols = tell_apart([s or row for s, row in zip(matrix.symbols, matrix.rows, strict=True)])
    tried = (_positions(names, ours) for ours in (matrix.rows, symbols) for names in theirs)
    positions = max(tried, key=lambda each: np.count_nonzero(each >= 0))
    if not (positions >= 0).any():
        raise _no_match("var_names", theirs[0], "genes", matrix.rows)
    return positions


def _positions(names: Sequence[str], among: Sequence[str]) -> np.ndarray:
    return pd.Index(among).get_indexer(pd.Index(names))


def _no_match(axis: str, theirs: Sequence[str], kind: str, ours: Sequence[str]) -> InputError:
    return InputError(
        f"none of the AnnData's {axis} ({listed(theirs[:3])}) is among the result's {kind} "
        f"({listed(ours[:3])}). Annotate the data that was searched, or a part of it."
    )

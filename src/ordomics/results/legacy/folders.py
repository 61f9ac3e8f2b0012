"""Brings the records and tables of result folders in formats 1 and 2 up to date."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ordomics.arrays import Floats, Sparse, row_blocks
from ordomics.stats import ranked

if TYPE_CHECKING:
    import pyarrow as pa

LAST_RANKED_FORMAT = 2
"""Up to this format there were no eigengenes, and traits were tested on `ranked_scores`."""

_KINDS = {
    "mine": "mining",
    "deep": "mining",
    "discover": "discovery",
    "score": "scores",
    "enrich": "enrichment",
    "cluster": "clustering",
    "figures": "figures",
    "train": "training",
    "predict": "predictions",
    "sensor locate": "spots",
    "sensor simulate": "simulation",
    "sensor read": "array",
    "sensor train": "recognition",
    "sensor predict": "predictions",
    "sensor calibrate": "calibration",
}
# Where a command had a second kind of result, only a key of its own told so.
_SECOND_KINDS = {
    "discover": ("groups", "groups"),
    "sensor read": ("blanks", "plate"),
    "sensor predict": ("targets", "concentrations"),
}


def migrate_run(run: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that ``run.json`` lacked. Its ``format`` stays, as the files do."""
    key, second = _SECOND_KINDS.get(run["command"], (None, None))
    kind = second if key in run else _KINDS.get(run["command"])
    return {"kind": kind, "n_pairs": run.get("n_samples")} | run


def migrate_discovered(table: pa.Table) -> pa.Table:
    """Give a table that `discover` stored in an earlier format the columns that it lacks."""
    import pyarrow as pa

    n, names = len(table), pa.list_(pa.string())
    if "genes" not in table.column_names:
        members = zip(table["rows"].to_pylist(), table["near"].to_pylist(), strict=True)
        genes = [rows + near for rows, near in members]
        table = (
            table.add_column(1, "n_genes", pa.array(map(len, genes), pa.int64()))
            .add_column(4, "genes", pa.array(genes, names))
            .add_column(5, "conditions", table["columns"])
        )
    empty = {
        "stability": pa.nulls(n, pa.float64()),
        "kind": pa.nulls(n, pa.string()),
        "name": pa.array([""] * n, pa.string()),
        "parent": pa.nulls(n, pa.int64()),
        "on": pa.array([[]] * n, names),
        "variance_explained": pa.nulls(n, pa.float64()),
    }
    for heading, column in empty.items():
        if heading not in table.column_names:
            table = table.append_column(heading, column)
    return table


def ranked_scores(values: Floats | Sparse, signs: np.ndarray) -> Floats:
    """The scores of formats 1 and 2, in which a sample's lowest genes tied like any others."""
    scores = np.full((values.shape[1], signs.shape[1]), np.nan)
    members = np.flatnonzero(signs.any(axis=1))
    weights = signs[members].astype(np.float64)
    samples = (sample for block in row_blocks(values.T, 2**22) for sample in block)
    for own, sample in zip(scores, samples, strict=True):
        is_known, leads = ~np.isnan(sample), np.zeros(len(sample))
        leads[is_known] = ranked(sample[is_known]).leads
        most = is_known[members] @ np.abs(weights) * max(is_known.sum() - 1, 1)
        np.divide(leads[members] @ weights, most, own, where=most > 0)
    return scores.round(5) + 0.0


def migrate_preservation(row: dict[str, str]) -> dict[str, str]:
    """Format 2 called a bicluster preserved by its q alone, and its summary still says so."""
    return {"preserved": row["q"] and str(float(row["q"]) <= 0.05)} | row

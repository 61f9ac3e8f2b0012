"""Brings the records and tables of result folders in formats 1 and 2 up to date."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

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
    """Give a table that `discover` stored in format 1 the columns of format 2."""
    import pyarrow as pa

    members = zip(table["rows"].to_pylist(), table["near"].to_pylist(), strict=True)
    genes = [rows + near for rows, near in members]
    return (
        table.add_column(1, "n_genes", pa.array(map(len, genes), pa.int64()))
        .add_column(4, "genes", pa.array(genes, pa.list_(pa.string())))
        .add_column(5, "conditions", table["columns"])
        .append_column("stability", pa.nulls(len(table), pa.float64()))
    )

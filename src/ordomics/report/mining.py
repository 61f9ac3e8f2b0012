"""The report of `discover`, `mine` and `deep`, and their summary table for notebooks."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ordomics.io.matrix import Matrix
from ordomics.options import option
from ordomics.report.bicluster_panels import LOOK, Excerpt, Positions, RowSampler, counts_panel
from ordomics.report.page import pack, render_fragment, script_json, write_page
from ordomics.results.bicluster import Bicluster

MAX_SHOWN = 500
"""The most biclusters that a report lists."""

_MAX_IN_SUMMARY = 10


def write_mining_report(
    path: str | os.PathLike[str],
    *,
    matrix: Matrix,
    leading: Sequence[Bicluster],
    counts: Mapping[tuple[int, int], int],
    record: Mapping[str, Any],
) -> None:
    """Write the offline report of a mining run.

    ``leading`` holds the best biclusters, best first; the page shows as many as fit. ``counts``
    maps (rows, columns) to the number of biclusters in the whole result. ``record`` is the
    content of run.json.
    """
    data = bicluster_payload(matrix, leading[:MAX_SHOWN])
    data["look"] = LOOK
    data["counts"] = counts_panel(counts) if any(counts.values()) else None
    shown = leading[: len(data["biclusters"])]
    write_page(
        path,
        "mining.html",
        run=record,
        data=data,
        shape=matrix.shape,
        option=lambda *given: option(*given).strip("`"),
        n_shown=len(shown),
        cut_for_size=len(shown) < min(len(leading), MAX_SHOWN),
        **_parts_present(shown),
    )


def summary_html(*, leading: Sequence[Bicluster], record: Mapping[str, Any]) -> str:
    """The first few biclusters as a small table, for a notebook's ``_repr_html_``."""
    shown = leading[:_MAX_IN_SUMMARY]
    return render_fragment(
        "mining_summary.html",
        run=record,
        shown=shown,
        log10_p_text=log10_p_text,
        **_parts_present(shown),
    )


def _parts_present(biclusters: Sequence[Bicluster]) -> dict[str, bool]:
    return {
        "has_mirrored": any(each.mirrored or each.near_mirrored for each in biclusters),
        "has_near": any(each.near for each in biclusters),
        "has_group": any(each.group for each in biclusters),
    }


# A page may have 15 MB, of which Plotly takes about 5.
MAX_BYTES = 8_000_000
# These sizes are upper bounds, in base64.
_BYTES_PER_POSITION = 6
_BYTES_PER_NUMBER = 11
_BYTES_PER_ENTRY = 500


def bicluster_payload(
    matrix: Matrix, leading: Sequence[Bicluster], max_bytes: int = MAX_BYTES
) -> dict[str, Any]:
    """As many of the first biclusters as fit, each with its whole gene list."""
    sampler = RowSampler(matrix)
    genes, conditions, cells = _Names(matrix.rows), _Names(matrix.columns), _Cells(matrix)
    symbols = _Names(matrix.symbols)
    has_symbol = np.array(matrix.symbols, object) != ""
    entries: list[dict[str, Any]] = []
    size = 0
    for bicluster in leading:
        excerpt = sampler.excerpt(bicluster)
        listed = np.concatenate([*(block.rows for block in excerpt.blocks), excerpt.others])
        drawn = np.concatenate([*(block.drawn for block in excerpt.blocks), excerpt.others])
        size += _BYTES_PER_ENTRY
        size += _BYTES_PER_POSITION * (len(listed) + len(drawn) + len(excerpt.columns))
        size += genes.add(listed) + conditions.add(excerpt.columns)
        size += symbols.add(listed[has_symbol[listed]])
        size += cells.add(drawn, excerpt.columns)
        if size > max_bytes:
            break
        entries.append(_entry(bicluster, excerpt))
    return {
        "biclusters": entries,
        "shape": matrix.shape,
        "genes": genes.of_first(len(entries)),
        "symbols": symbols.of_first(len(entries)),
        "conditions": conditions.of_first(len(entries)),
        "cells": cells.of_first(len(entries)),
    }


def log10_p_text(log10_p: float) -> str:
    """Round up, so that no p-value looks smaller than it is.

    >>> log10_p_text(-1.299), log10_p_text(-12.3), log10_p_text(-0.001)
    ('-1.29', '-12.30', '0.00')
    """
    if not math.isfinite(log10_p):
        return json.dumps(log10_p)  # The table can sort it in JavaScript's spelling.
    return f"{math.ceil(round(log10_p * 100, 6)) / 100:.2f}"


def _entry(bicluster: Bicluster, excerpt: Excerpt) -> dict[str, Any]:
    return {
        "id": int(bicluster.id),
        "log10p": log10_p_text(bicluster.log10_p),
        "columns": excerpt.columns.tolist(),
        "blocks": [
            {"role": block.role, "rows": pack(block.rows), "drawn": pack(block.drawn)}
            for block in excerpt.blocks
        ],
        "others": excerpt.others.tolist(),
    }


class _Pool:
    """Remembers which positions each bicluster was the first to need."""

    def __init__(self, size: int) -> None:
        self._held = np.zeros(size, dtype=bool)
        self._additions: list[Positions] = []

    def add(self, positions: Positions) -> Positions:
        new = positions[~self._held[positions]]
        self._held[new] = True
        self._additions.append(new)
        return new

    def of_first(self, n_biclusters: int) -> Positions:
        return np.concatenate([np.empty(0, np.intp), *self._additions[:n_biclusters]])


class _Names:
    """The names that a page carries, each once."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._pool = _Pool(len(names))

    def add(self, positions: Positions) -> int:
        """Return the bytes that this adds to the page."""
        new = self._pool.add(positions)
        if not len(new):
            return 0
        return len(script_json(self._at(new))) + _BYTES_PER_POSITION * len(new)

    def of_first(self, n_biclusters: int) -> dict[str, Any]:
        positions = self._pool.of_first(n_biclusters)
        return {"keys": pack(positions), "values": self._at(positions)}

    def _at(self, positions: Positions) -> list[str]:
        return [self._names[position] for position in positions.tolist()]


class _Cells:
    """Cells by row x width + column. They keep all 64 bits: rounding would make false ties."""

    def __init__(self, matrix: Matrix) -> None:
        self._values = matrix.values
        self._width = matrix.shape[1]
        self._pool = _Pool(matrix.values.size)
        key_bytes = _BYTES_PER_POSITION if matrix.values.size < 2**32 else _BYTES_PER_NUMBER
        self._cell_bytes = key_bytes + _BYTES_PER_NUMBER

    def add(self, rows: Positions, columns: Positions) -> int:
        """Return the bytes that this adds to the page."""
        keys = (rows[:, None] * self._width + columns).ravel()
        return self._cell_bytes * len(self._pool.add(keys))

    def of_first(self, n_biclusters: int) -> dict[str, Any]:
        keys = self._pool.of_first(n_biclusters)
        return {"keys": pack(keys), "values": pack(self._values[np.divmod(keys, self._width)])}

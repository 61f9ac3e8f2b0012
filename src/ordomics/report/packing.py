"""Puts ready-made figures into a page, for ``figureOf`` in mining.js."""

import base64
import json
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from ordomics.arrays import Floats
from ordomics.report.box_plot import box_panel
from ordomics.report.drawn_matrix import DrawnMatrix, Positions, name_of
from ordomics.report.heat_map import MAX_COLUMNS, MAX_GENES, Z_LIMIT, HeatMaps
from ordomics.report.network import has_network, network_panel
from ordomics.report.page import pack, script_json
from ordomics.report.style import TEMPLATE, Spec
from ordomics.report.survival import curves_panel
from ordomics.report.traits import ClosestTraits
from ordomics.results.bicluster import Bicluster
from ordomics.results.traits import ScoredSamples

_MIN_GENES, _MIN_COLUMNS = 30, 150
_MAX_BOX_PLOTS = 4
_BYTES_PER_POSITION = 6
_MAX_POOLED = 20_000_000
"""The most values to pool for genes that nobody may search for. More would take seconds."""

# The standard library is far slower. It is left with NumPy's floats and texts, which msgspec lacks.
_as_json = msgspec.json.Encoder(enc_hook=lambda value: json.loads(json.dumps(value))).encode
_TEMPLATE_JSON = _as_json(TEMPLATE)


def figures_payload(
    drawn: DrawnMatrix,
    shown: Sequence[Bicluster],
    samples: ScoredSamples,
    max_bytes: int,
    *,
    networks: bool,
) -> dict[str, Any]:
    """The figures of the first biclusters that fit. Before any is left out, heat maps shrink."""
    heat_maps, closest = HeatMaps(drawn, samples), ClosestTraits(samples)
    n_samples = drawn.matrix.shape[1]
    # About a third of the bytes are left for cells, after base64, labels and the other figures.
    n_cells = max_bytes // 3 // max(len(shown), 1)
    max_genes = min(max(n_cells // n_samples, _MIN_GENES), MAX_GENES)
    # Where samples are pooled, the bars take about as many bytes as the genes.
    n_rows = max_genes if n_samples <= min(n_cells // max_genes, MAX_COLUMNS) else 2 * max_genes
    max_columns = min(max(n_cells // n_rows, _MIN_COLUMNS), MAX_COLUMNS)
    is_pooled = n_samples > max_columns
    names = () if is_pooled or not shown else drawn.matrix.columns
    parts: dict[bytes, int] = {}
    genes: dict[int, None] = {}

    def stored(part: Any) -> int:
        """What figures have in common is stored once."""
        return parts.setdefault(_TEMPLATE_JSON if part is TEMPLATE else _as_json(part), len(parts))

    entries: list[dict[str, Any]] = []
    drawn_rows = []
    size, gene_size = len(script_json(names)), 4 * n_samples / 3 + _BYTES_PER_POSITION
    for bicluster in shown:
        n_parts, n_genes = len(parts), len(genes)
        heat_map = heat_maps.draw(bicluster, max_genes, max_columns)
        entry = {
            "heatMap": _packed(heat_map.figure, stored, own_cells=is_pooled),
            "rows": pack(heat_map.rows),
            "order": None if is_pooled else pack(heat_map.order),
            "boxPlots": [
                [trait.heading, _packed(box_panel(drawn, bicluster, scores, trait), stored)]
                for trait in closest.classes(bicluster)[:_MAX_BOX_PLOTS]
                for scores in [samples.scores[bicluster.id]]
            ],
        }
        if curves := curves_panel(samples, bicluster.id, name_of(bicluster)):
            entry["survival"] = _packed(curves, stored)
        if networks and has_network(bicluster):
            entry["network"] = _packed(network_panel(drawn, bicluster), stored)
        genes |= dict.fromkeys([] if is_pooled else heat_map.rows.tolist())
        added = len(script_json([entry, *map(bytes.decode, islice(parts, n_parts, None))]))
        if size + added + gene_size * len(genes) > max_bytes:
            parts, genes = dict(islice(parts.items(), n_parts)), dict.fromkeys([*genes][:n_genes])
            break
        size += added
        entries.append(entry)
        drawn_rows.append(heat_map.rows)
    # The room that is left goes to other members, so that a search can add them to a heat map.
    room = max_bytes - size
    if is_pooled:
        n_left = min(
            int(room / (4 * max_columns / 3 + _BYTES_PER_POSITION)), _MAX_POOLED // n_samples
        )
        for bicluster, entry, seen in zip(shown, entries, drawn_rows, strict=False):
            members = drawn.rows(bicluster.genes)
            if len(others := members[~np.isin(members, seen)][:n_left]):
                cells = heat_maps.cells(others, *heat_maps.columns(bicluster, max_columns))
                entry["others"] = _profiles(others, cells)
                n_left -= len(others)
    else:
        n_kept = max(len(genes), min(int(room / gene_size), drawn.matrix.shape[0]))
        for bicluster in shown[: len(entries)]:
            if len(genes) < n_kept:
                genes |= dict.fromkeys(drawn.rows(bicluster.genes).tolist())
        genes = dict.fromkeys(islice(genes, n_kept))
    rows: Positions = np.fromiter(genes, np.intp, len(genes))
    return {
        "figures": entries,
        "parts": list(map(bytes.decode, parts)),
        "samples": names if entries else (),
        "profiles": _profiles(rows, drawn.z_scores(rows)),
    }


def _profiles(rows: Positions, z_scores: Floats) -> dict[str, str]:
    return {"rows": pack(rows), "z": _as_bytes(z_scores, -Z_LIMIT, Z_LIMIT)}


def _packed(figure: Spec, stored: Callable[[Any], int], own_cells: bool = True) -> dict[str, Any]:
    """Without ``own_cells``, the page takes the genes' cells from the profiles that all share."""
    traces = []
    for trace in figure["data"]:
        own: dict[str, Any] = {}
        for key, value in trace.items():
            if key == "z":
                has_own = own_cells or "meta" not in trace
                own[key] = _as_bytes(value, trace["zmin"], trace["zmax"]) if has_own else ""
            elif isinstance(value, list):
                own[key] = stored(value)
        traces.append([stored({key: trace[key] for key in trace if key not in own}), own])
    layout = figure["layout"]
    return {"traces": traces, "layout": [stored([*layout]), *map(stored, layout.values())]}


def _as_bytes(cells: Floats, low: float, high: float) -> str:
    """A byte holds a cell's place on the colour scale, and 255 is a missing cell."""
    places = np.rint(254 * np.clip((cells - low) / (high - low), 0, 1))
    return base64.b64encode(np.fmin(places, 255).astype(np.uint8).tobytes()).decode()

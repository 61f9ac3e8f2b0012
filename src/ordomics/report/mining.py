"""The report of `discover`, `mine` and `deep`, and their summary table for notebooks."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ordomics.arrays import dense, is_sparse
from ordomics.io.matrix import Matrix
from ordomics.options import option
from ordomics.report.bicluster_panels import FULL_DETAIL, LOOK, Detail, Excerpt, Sampler
from ordomics.report.contrasts import contrasts_payload
from ordomics.report.counts import counts_panel
from ordomics.report.drawn_matrix import DrawnMatrix, Positions, name_of
from ordomics.report.frontier import frontier_panel, most_telling
from ordomics.report.packing import figures_payload
from ordomics.report.page import pack, render_fragment, script_json, write_page
from ordomics.report.story import outliers_by_sample, story_of, variance_text
from ordomics.report.survival import findings_texts, forest_panel
from ordomics.report.traits import followed, traits_panel
from ordomics.results.bicluster import Bicluster
from ordomics.results.contrasts import Contrast
from ordomics.results.frontier import Length
from ordomics.results.records import DiscoveryRecord, GroupsRecord, MiningRecord
from ordomics.results.traits import MAX_Q, ScoredSamples, TraitTest

MAX_SHOWN = 500
"""The most biclusters that a report lists."""

_MAX_IN_SUMMARY = 10
_MAX_LISTED = 2000


def write_mining_report(
    path: str | os.PathLike[str],
    *,
    matrix: Matrix,
    leading: Sequence[Bicluster],
    samples: ScoredSamples,
    counts: Mapping[tuple[int, int], int],
    record: MiningRecord,
    frontier: Sequence[Length] = (),
    contrasts: Sequence[Contrast] = (),
) -> None:
    """Write the offline report of a mining run.

    ``leading`` holds the best biclusters, best first; the page shows as many as fit. ``counts``
    maps (rows, columns) to the number of biclusters in the whole result.
    """
    drawn = DrawnMatrix(matrix, record.options.get("gene"))
    data = bicluster_payload(drawn, leading[:MAX_SHOWN], _LINE_CHART_BYTES)
    data["look"], has_groups = LOOK, isinstance(record, GroupsRecord)
    # The counts of `discover` are those of the exact cores, and its table has every size.
    has_counts = not isinstance(record, DiscoveryRecord) and any(counts.values()) and not frontier
    data["frontier"] = frontier_panel(frontier) if frontier else None
    data["counts"] = counts_panel(counts) if has_counts else None
    shown = leading[: len(data["biclusters"])]
    data["opening"] = int(most_telling(frontier, shown).id) if frontier and shown else None
    names = {each.id: name_of(each) for each in shown}
    tests = [test for test in samples.tests if test.bicluster in names]
    findings = followed(tests)
    data["traits"] = traits_panel(tests, names) if tests else None
    data["follows"] = {
        n: text for n, text in findings_texts(samples, has_groups=has_groups).items() if n in names
    }
    ratios = samples.survival.ratios if samples.survival else ()
    data["forest"] = forest_panel(ratios, names) if ratios else None
    data["contrasts"] = contrasts_payload(contrasts, matrix, record.options.get("fdr", MAX_Q))
    data["nBiclusters"] = record.n_biclusters
    for entry, each in zip(data["biclusters"], shown, strict=True):
        if each.name:
            entry |= story_of(drawn, each, samples.traits, findings.get(each.id, ()))
    room = _DATA_BYTES - len(script_json(data))
    data |= figures_payload(
        drawn, shown, samples, room, networks=isinstance(record, DiscoveryRecord)
    )
    write_page(
        path,
        "mining.html",
        run=record,
        data=data,
        shape=matrix.shape,
        has_groups=has_groups,
        option=lambda *given: option(*given).strip("`"),
        n_shown=len(shown),
        followers=_followers(findings),
        names=names,
        outliers=outliers_by_sample(leading),
        has_axes=any(each.kind == "axis" for each in shown),
        max_q=MAX_Q,
        cut_for_size=len(shown) < min(len(leading), MAX_SHOWN),
        **_parts_present(shown),
    )


def _followers(findings: Mapping[int, Sequence[TraitTest]]) -> dict[str | None, list[int]]:
    """By trait, the biclusters that follow it most. Those that follow none come last."""
    followers: dict[str | None, list[int]] = {}
    for number, each in findings.items():
        followers.setdefault(each[0].trait if each else None, []).append(number)
    return dict(sorted(followers.items(), key=lambda item: (item[0] is None, -len(item[1]))))


def summary_html(*, leading: Sequence[Bicluster], record: MiningRecord) -> str:
    """The first few biclusters as a small table, for a notebook's ``_repr_html_``."""
    shown = leading[:_MAX_IN_SUMMARY]
    return render_fragment(
        "mining_summary.html",
        run=record,
        shown=shown,
        log10_p_text=log10_p_text,
        stability_text=stability_text,
        variance_text=variance_text,
        **_parts_present(shown),
    )


def _parts_present(biclusters: Sequence[Bicluster]) -> dict[str, bool]:
    return {
        "has_names": any(each.name for each in biclusters),
        "has_mirrored": any(each.mirrored or each.near_mirrored for each in biclusters),
        "has_core": not all(each.is_exact for each in biclusters),
        "has_stability": any(each.stability is not None for each in biclusters),
        "has_group": any(each.group for each in biclusters),
        "has_proof": any(each.proven is not None for each in biclusters),
        "has_levels": any(each.levels for each in biclusters),
    }


# A page may have 15 MB, of which Plotly takes about 5.
MAX_BYTES = 8_000_000
_DATA_BYTES, _LINE_CHART_BYTES = 9_500_000, 4_500_000
# These sizes are upper bounds, in base64.
_BYTES_PER_POSITION = 6
_BYTES_PER_NUMBER = 11

_DETAILS = (FULL_DETAIL, Detail(8000, 300), Detail(4000, 150), Detail(1500, 150), Detail(600, 50))


def bicluster_payload(
    drawn: DrawnMatrix, leading: Sequence[Bicluster], max_bytes: int
) -> dict[str, Any]:
    """As many of the first biclusters as fit, each with all its genes and conditions.

    Before any is left out, the figures of those with noise draw fewer cells.
    """
    sampler = Sampler(drawn)
    for detail in _DETAILS:
        payload = _payload(drawn.matrix, sampler, leading, detail, max_bytes)
        n_fitted = len(payload["biclusters"])
        if n_fitted == len(leading) or all(each.is_exact for each in leading[: n_fitted + 1]):
            break
    return payload


def _payload(
    matrix: Matrix, sampler: Sampler, leading: Sequence[Bicluster], detail: Detail, max_bytes: int
) -> dict[str, Any]:
    genes, conditions, cells = _Names(matrix.rows), _Names(matrix.columns), _Cells(matrix)
    symbols = _Names(matrix.symbols)
    has_symbol = np.array(matrix.symbols, object) != ""
    entries: list[dict[str, Any]] = []
    size = 0
    for bicluster in leading:
        excerpt = sampler.excerpt(bicluster, detail=detail)
        listed = np.concatenate([block.rows for block in excerpt.blocks])
        drawn = np.concatenate([block.drawn for block in excerpt.blocks])
        entry = _entry(bicluster, excerpt)
        size += (
            len(script_json(entry))
            + genes.add(listed)
            + conditions.add(_listed_conditions(excerpt))
        )
        size += symbols.add(listed[has_symbol[listed]])
        size += cells.add(drawn, excerpt.drawn)
        if size > max_bytes:
            break
        entries.append(entry)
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


def stability_text(stability: float | None) -> str:
    """Round down, so that only a bicluster that always came back shows 1.00.

    >>> stability_text(0.999), stability_text(0.29), stability_text(None)
    ('0.99', '0.29', '')
    """
    if stability is None or math.isnan(stability):
        return ""
    return f"{math.floor(round(stability * 100, 4)) / 100:.2f}"


def _listed_conditions(excerpt: Excerpt) -> Positions:
    """Thousands of cells a bicluster would fill the page, so it names those that it draws."""
    return excerpt.conditions if len(excerpt.conditions) <= _MAX_LISTED else excerpt.drawn


def _entry(bicluster: Bicluster, excerpt: Excerpt) -> dict[str, Any]:
    entry = {
        "id": int(bicluster.id),
        "log10p": log10_p_text(bicluster.log10_p),
        "stability": stability_text(bicluster.stability),
        "conditions": pack(_listed_conditions(excerpt)),
        "nConditions": len(excerpt.conditions),
        "blocks": [
            {"role": block.role, "rows": pack(block.rows), "drawn": pack(block.drawn)}
            for block in excerpt.blocks
        ],
    }
    if bicluster.stability is not None or not bicluster.is_exact:
        entry["genes"] = pack(excerpt.genes)  # They are ranked by their fit.
    if len(excerpt.on):
        entry["on"] = pack(excerpt.on)
    if len(excerpt.marked):
        entry["marked"] = excerpt.marked.tolist()
    if excerpt.log_unit:
        entry["logUnit"] = excerpt.log_unit
    if bicluster.proven is not None:
        entry["proven"] = bicluster.proven
    if excerpt.groups:
        entry |= {"order": bicluster.order, "groups": [each._asdict() for each in excerpt.groups]}
    if not bicluster.is_exact:
        entry |= {"drawn": pack(excerpt.drawn), "core": pack(excerpt.core)}
    return entry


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
    """The cells' values, in the order in which ``readCells`` in biclusters.js first meets them.

    They keep all 64 bits, because rounding would make false ties.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._values = matrix.data
        self._width = matrix.shape[1]
        self._pool = _Pool(math.prod(matrix.shape))

    def add(self, rows: Positions, columns: Positions) -> int:
        """Return the bytes that this adds to the page."""
        keys = (rows[:, None] * self._width + columns).ravel()
        return _BYTES_PER_NUMBER * len(self._pool.add(keys))

    def of_first(self, n_biclusters: int) -> str:
        rows, columns = np.divmod(self._pool.of_first(n_biclusters), self._width)
        values = self._values
        if is_sparse(values):  # SciPy scans a whole row for each cell, so the rows are cut short.
            needed, columns = np.unique(columns, return_inverse=True)
            values = values[:, needed]
        return pack(dense(values[rows, columns]) if len(rows) else np.empty(0))

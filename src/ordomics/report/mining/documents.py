"""A mining result as a page, and as a table for notebooks."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ordomics.io.matrix import Matrix
from ordomics.report.mining.counts import counts_panel
from ordomics.report.mining.look import LOOK
from ordomics.report.mining.payload import bicluster_payload, log10_p_text
from ordomics.report.page import render_fragment, write_page
from ordomics.results.bicluster import Bicluster

MOST_SHOWN = 500
"""The most biclusters that a report lists."""

_MOST_IN_SUMMARY = 10


def write_mining_report(
    path: str | os.PathLike[str],
    *,
    matrix: Matrix,
    leading: Sequence[Bicluster],
    counts: Mapping[tuple[int, int], int],
    run: Mapping[str, Any],
) -> None:
    """Write the offline report of a mining run.

    ``leading`` holds the best biclusters, best first; the page shows as many as fit. ``counts``
    maps (rows, columns) to the number of biclusters in the whole result. ``run`` is run.json.
    """
    data = bicluster_payload(matrix, leading[:MOST_SHOWN])
    data["look"] = LOOK
    data["counts"] = counts_panel(counts) if any(counts.values()) else None
    shown = leading[: len(data["biclusters"])]
    write_page(
        path,
        "mining.html",
        run=run,
        data=data,
        shape=matrix.shape,
        n_shown=len(shown),
        cut_for_size=len(shown) < min(len(leading), MOST_SHOWN),
        **_parts_present(shown),
    )


def summary_html(*, leading: Sequence[Bicluster], run: Mapping[str, Any]) -> str:
    """The first few biclusters as a small table, for a notebook's ``_repr_html_``."""
    shown = leading[:_MOST_IN_SUMMARY]
    return render_fragment(
        "mining_summary.html",
        run=run,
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

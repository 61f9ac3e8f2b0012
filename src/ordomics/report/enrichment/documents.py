"""An enrichment result as a page, and as a table for notebooks."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ordomics.io.matrix import Matrix
from ordomics.report.bicluster_panels import LOOK
from ordomics.report.enrichment.lists import list_noun, term_lists
from ordomics.report.enrichment.panels import USUAL_FDR, overview_panel
from ordomics.report.enrichment.payload import terms_payload
from ordomics.report.enrichment.wording import fold_text, p_text
from ordomics.report.mining import MAX_BYTES, MAX_SHOWN, bicluster_payload
from ordomics.report.page import render_fragment, script_json, write_page
from ordomics.results.bicluster import Bicluster
from ordomics.results.finding import Finding

_MOST_CHART_BYTES = 3_000_000
_MOST_IN_SUMMARY = 10


def write_enrichment_report(
    path: str | os.PathLike[str],
    *,
    findings: Sequence[Finding],
    biclusters: Sequence[Bicluster],
    matrix: Matrix | None,
    run: Mapping[str, Any],
) -> None:
    """Write the offline report of an enrichment run.

    ``biclusters`` are the tested ones, best first, or none for plain gene lists. Without
    ``matrix`` there are no line charts. ``run`` is run.json.
    """
    noun = list_noun(plain_lists=not biclusters)
    lists = term_lists(findings)
    # A gene list that could not be tested keeps its number, so the last may exceed the count.
    last_list = max([run["n_lists"], *(each.bicluster for each in lists)])
    ids = [int(each.id) for each in biclusters] or range(1, last_list + 1)
    data: dict[str, Any] = {"noun": noun, "look": LOOK}
    data["overview"] = overview_panel(lists, noun) if lists else None
    symbols = {}
    if matrix is not None and biclusters:
        data |= bicluster_payload(matrix, biclusters[:MAX_SHOWN], _MOST_CHART_BYTES)
        symbols = dict(zip(matrix.rows, matrix.symbols, strict=True))
    room = MAX_BYTES - len(script_json(data))
    data |= terms_payload(ids[:MAX_SHOWN], lists, noun, symbols, room)
    write_page(
        path,
        "enrichment.html",
        run=run,
        data=data,
        noun=noun.lower(),
        usual_fdr=USUAL_FDR,
        n_shown=sum(len(each["rows"]) for entry in data["entries"] for each in entry["lists"]),
        n_without_hits=sum(not finding.hits for finding in findings),
    )


def summary_html(findings: Sequence[Finding], run: Mapping[str, Any]) -> str:
    """The best unfolded terms of the first lists, for a notebook's ``_repr_html_``."""
    lists = term_lists(findings)[:_MOST_IN_SUMMARY]
    shown = [
        finding for each in lists for finding in each.leaders[: _MOST_IN_SUMMARY // len(lists)]
    ]
    return render_fragment(
        "enrichment_summary.html", run=run, shown=shown, p_text=p_text, fold_text=fold_text
    )

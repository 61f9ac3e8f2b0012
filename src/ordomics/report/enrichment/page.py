"""An enrichment result as a page within its size limit, and as a table for notebooks."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ordomics.io.matrix import Matrix
from ordomics.report.bicluster_panels import LOOK
from ordomics.report.drawn_matrix import DrawnMatrix
from ordomics.report.enrichment.figures import (
    MAX_DOTS,
    USUAL_FDR,
    TermList,
    dot_panel,
    list_noun,
    overview_panel,
    short_namespace,
    term_lists,
)
from ordomics.report.mining import MAX_BYTES, MAX_SHOWN, bicluster_payload
from ordomics.report.page import fold_text, p_text, render_fragment, script_json, write_page
from ordomics.results.bicluster import Bicluster
from ordomics.results.finding import Finding
from ordomics.results.records import EnrichmentRecord

_MAX_CHART_BYTES = 3_000_000
_MAX_IN_SUMMARY = 10

_MAX_FINDINGS = 40_000
_MAX_PER_LIST = 2_000


def write_enrichment_report(
    path: str | os.PathLike[str],
    *,
    findings: Sequence[Finding],
    biclusters: Sequence[Bicluster],
    matrix: Matrix | None,
    record: EnrichmentRecord,
) -> None:
    """Write the offline report of an enrichment run.

    ``biclusters`` are the tested ones, best first, or none for plain gene lists. Without
    ``matrix`` there are no line charts.
    """
    noun = list_noun(plain_lists=not biclusters)
    lists = term_lists(findings)
    names = record.list_names
    # A gene list that could not be tested keeps its number, so the last may exceed the count.
    last_list = max([record.n_lists, len(names), *(each.bicluster for each in lists)])
    ids = [int(each.id) for each in biclusters] or range(1, last_list + 1)
    data: dict[str, Any] = {"noun": noun, "look": LOOK, "listNames": names}
    data["overview"] = overview_panel(lists, noun) if lists else None
    symbols = {
        gene: symbol
        for each in findings
        for gene, symbol in zip(each.genes, each.symbols, strict=False)
        if symbol != gene
    }
    if matrix is not None and biclusters:
        data |= bicluster_payload(DrawnMatrix(matrix), biclusters[:MAX_SHOWN], _MAX_CHART_BYTES)
        symbols = dict(zip(matrix.rows, matrix.symbols, strict=True)) | symbols
    room = MAX_BYTES - len(script_json(data))
    data |= _terms_payload(ids[:MAX_SHOWN], lists, noun, symbols, room)
    write_page(
        path,
        "enrichment.html",
        run=record,
        data=data,
        noun=noun.lower(),
        usual_fdr=USUAL_FDR,
        n_shown=sum(len(each["rows"]) for entry in data["entries"] for each in entry["lists"]),
        n_without_hits=sum(not finding.hits for finding in findings),
    )


def summary_html(findings: Sequence[Finding], record: EnrichmentRecord) -> str:
    """The best unfolded terms of the first lists, for a notebook's ``_repr_html_``."""
    lists = term_lists(findings)[:_MAX_IN_SUMMARY]
    shown = [finding for each in lists for finding in each.leaders[: _MAX_IN_SUMMARY // len(lists)]]
    return render_fragment(
        "enrichment_summary.html", run=record, shown=shown, p_text=p_text, fold_text=fold_text
    )


def _terms_payload(
    ids: Sequence[int],
    lists: Sequence[TermList],
    noun: str,
    symbols: Mapping[str, str],
    max_bytes: int,
) -> dict[str, Any]:
    """An entry for each bicluster of ``ids``, with its terms, hit genes and dot plot.

    To fit ``max_bytes``, lists lose their last terms, and then the last biclusters go. A term that
    stays keeps all its hits.
    """
    lists_of = defaultdict(list)
    for each in sorted(lists, key=lambda each: each.direction != "rising"):
        lists_of[each.bicluster].append(each)
    dots = {id_: dot_panel(lists_of[id_], noun) for id_ in ids if lists_of[id_]}
    n_lists = sum(len(lists_of[id_]) for id_ in ids)
    per_list = min(_MAX_PER_LIST, _MAX_FINDINGS // max(n_lists, 1))
    while True:
        packer = _Packer(per_list)
        entries = [
            {"id": id_, "lists": list(map(packer.pack, lists_of[id_])), "dots": dots.get(id_)}
            | {"bestTerm": _best_term(lists_of[id_])}
            for id_ in ids
        ]
        genes = [[gene, symbols.get(gene, "")] for gene in packer.genes]
        payload = {"entries": entries, "terms": list(packer.terms), "hitGenes": genes}
        if len(script_json(payload)) <= max_bytes:
            return payload
        if per_list > MAX_DOTS:
            per_list = max(per_list // 2, MAX_DOTS)
        else:
            ids = ids[: len(ids) * 3 // 4]


def _best_term(lists: Sequence[TermList]) -> str | None:
    """The name of the term with the smallest p. One that is not significant names nothing."""
    significant = (each for terms in lists for each in terms.findings if each.q <= USUAL_FDR)
    best = min(significant, key=lambda finding: finding.p, default=None)
    return best.name or best.term if best else None


class _Packer:
    """Numbers terms and genes, so that the page holds each name once."""

    def __init__(self, per_list: int) -> None:
        self._per_list = per_list
        self.terms: dict[tuple[str, ...], int] = {}
        self.genes: dict[str, int] = {}

    def pack(self, terms: TermList) -> dict[str, Any]:
        # The terms of the dot plot come first, so that the table always explains it.
        plotted = {finding.term for finding in terms.leaders[:MAX_DOTS]}
        kept = sorted(terms.findings, key=lambda each: each.term not in plotted)[: self._per_list]
        kept.sort(key=lambda finding: finding.p)
        row_of = {finding.term: row for row, finding in enumerate(kept)}
        return {
            "direction": terms.direction,
            "total": len(terms.findings),
            "rows": [
                self._row(each, row_of.get(terms.leader_of.get(each.term, ""))) for each in kept
            ],
        }

    def _row(self, finding: Finding, leader_row: int | None) -> list[Any]:
        """``readFinding`` in enrichment.js names these fields."""
        term = (finding.term, finding.name, short_namespace(finding.namespace))
        sizes = (finding.list_size, finding.term_size, finding.background_size)
        return [
            self.terms.setdefault(term, len(self.terms)),
            leader_row,
            *map(int, (finding.hits, *sizes)),
            fold_text(finding.fold),
            p_text(finding.p),
            p_text(finding.q),
            int(finding.q > USUAL_FDR),
            [self.genes.setdefault(gene, len(self.genes)) for gene in finding.genes],
        ]

"""The terms, hit genes and dot plots that a page carries, within its size limit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ordomics.report.enrichment.lists import TermList
from ordomics.report.enrichment.panels import MOST_DOTS, USUAL_FDR, dot_panel
from ordomics.report.enrichment.wording import fold_text, p_text, short_namespace
from ordomics.report.page import script_json
from ordomics.results.finding import Finding

_MOST_FINDINGS = 40_000
_MOST_PER_LIST = 2_000


def terms_payload(
    ids: Sequence[int],
    lists: Sequence[TermList],
    noun: str,
    symbols: Mapping[str, str],
    most_bytes: int,
) -> dict[str, Any]:
    """An entry for each bicluster of ``ids``. To fit, lists lose their last terms, and then
    the last biclusters go. A term that stays keeps all its hits.
    """
    lists_of = defaultdict(list)
    for each in sorted(lists, key=lambda each: each.direction != "rising"):
        lists_of[each.bicluster].append(each)
    dots = {id_: dot_panel(lists_of[id_], noun) for id_ in ids if lists_of[id_]}
    n_lists = sum(len(lists_of[id_]) for id_ in ids)
    per_list = min(_MOST_PER_LIST, _MOST_FINDINGS // max(n_lists, 1))
    while True:
        packer = _Packer(per_list)
        entries = [
            {"id": id_, "lists": list(map(packer.pack, lists_of[id_])), "dots": dots.get(id_)}
            for id_ in ids
        ]
        genes = [[gene, symbols.get(gene, "")] for gene in packer.genes]
        payload = {"entries": entries, "terms": list(packer.terms), "hitGenes": genes}
        if len(script_json(payload)) <= most_bytes:
            return payload
        if per_list > MOST_DOTS:
            per_list = max(per_list // 2, MOST_DOTS)
        else:
            ids = ids[: len(ids) * 3 // 4]


class _Packer:
    """Numbers terms and genes, so that the page holds each name once."""

    def __init__(self, per_list: int) -> None:
        self._per_list = per_list
        self.terms: dict[tuple[str, ...], int] = {}
        self.genes: dict[str, int] = {}

    def pack(self, terms: TermList) -> dict[str, Any]:
        # The terms of the dot plot come first, so that the table always explains it.
        plotted = {finding.term for finding in terms.leaders[:MOST_DOTS]}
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

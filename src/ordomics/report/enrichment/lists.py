"""Findings grouped by the gene list that they describe."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ordomics.results.finding import Direction, Finding


class TermList(NamedTuple):
    """The terms that have hits in one direction of one bicluster, best first."""

    bicluster: int
    direction: Direction
    findings: list[Finding]
    leaders: list[Finding]
    """Those that are not folded under another."""
    leader_of: dict[str, str]
    """For each folded term, the leader that it is shown under."""


def list_noun(plain_lists: bool) -> str:
    return "List" if plain_lists else "Bicluster"


def term_lists(findings: Iterable[Finding]) -> list[TermList]:
    """In the order in which the findings first name them."""
    grouped: dict[tuple[int, Direction], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.hits:
            grouped[int(finding.bicluster), finding.direction].append(finding)
    return [_term_list(*key, members) for key, members in grouped.items()]


def _term_list(bicluster: int, direction: Direction, members: Sequence[Finding]) -> TermList:
    findings = sorted(members, key=lambda finding: finding.p)
    terms = {finding.term for finding in findings}
    # A term whose better term was filtered out stands on its own.
    leader_of = {each.term: each.folded_into for each in findings if each.folded_into in terms}
    leaders = [finding for finding in findings if finding.term not in leader_of]
    return TermList(bicluster, direction, findings, leaders, leader_of)

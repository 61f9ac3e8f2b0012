"""The genes from which the lists could have been drawn."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ordomics.enrichment.gene_sets import GeneSets
from ordomics.errors import InputError
from ordomics.io.names import listed

Aliases = Callable[[str], Sequence[str]]
"""For one of the user's names: the names to look up in turn."""

Gene = int | str
"""A gene's number in the gene sets or, if it has none, its name in lower case."""


class Background:
    """Several names of one gene count once. A gene without annotation counts too."""

    def __init__(self, sets: GeneSets, names: Sequence[str], aliases: Aliases) -> None:
        """Without ``names``, it is every gene that has an annotation."""
        self._sets, self._aliases = sets, aliases
        self._gene_of: dict[str, Gene] = {}
        self.notes: list[str] = []
        self.genes: set[Gene] = set(np.flatnonzero(np.diff(sets.members.indptr)).tolist())
        if names:
            self.genes = set(map(self.gene_of, names))
            self.check_match(names, "the background")
        self.annotated = sorted(gene for gene in self.genes if isinstance(gene, int))

    def gene_of(self, name: str) -> Gene:
        if name not in self._gene_of:
            aliases = self._aliases(name) or [name]
            found = (gene for gene in map(self._sets.genes.find, aliases) if gene is not None)
            self._gene_of[name] = next(found, aliases[0].casefold())
        return self._gene_of[name]

    def restrict(self, names: Iterable[str]) -> tuple[dict[Gene, str], list[str]]:
        """A list's genes in the background, each with its first name; and the other names."""
        inside: dict[Gene, str] = {}
        outside = []
        for name in names:
            if (gene := self.gene_of(name)) in self.genes:
                inside.setdefault(gene, name)
            else:
                outside.append(name)
        return inside, outside

    def check_match(self, names: Sequence[str], whose: str) -> None:
        known = self._sets.genes
        genes = {self.gene_of(name): name for name in names}
        matched = [name for gene, name in genes.items() if isinstance(gene, int)]
        if len(matched) < max(self._sets.least_match * min(len(genes), len(known.symbols)), 1):
            unmatched = [name for gene, name in genes.items() if isinstance(gene, str)]
            examples = known.symbols[:: len(known.symbols) // 10 + 1]
            raise InputError(
                f"only {len(matched):,} of the {len(genes):,} genes of {whose} are in the "
                f"annotations. Yours are named like {listed(unmatched)}, and theirs like "
                f"{listed(examples)}. Check the organism, or translate the ids with --id-map."
            )
        n_exact = sum(
            any(known.find(alias, any_case=False) is not None for alias in self._aliases(name))
            for name in matched
        )
        if 2 * n_exact < len(matched):
            self.notes.append(
                f"Most genes of {whose} match only in another letter case, as those of mice and "
                "humans do. Check the organism."
            )

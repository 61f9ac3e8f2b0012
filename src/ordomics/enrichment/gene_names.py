"""Matches the names that users have to the genes of an annotation file."""

from collections.abc import Iterable

_SHARED = -1


class GeneNames:
    """By id, then symbol, then synonym. A name that several genes share matches none."""

    def __init__(self) -> None:
        self.symbols: list[str] = []
        self._tiers: list[dict[str, int]] = [{} for _ in range(6)]

    def add(self, symbol: str, ids: Iterable[str] = (), synonyms: Iterable[str] = ()) -> int:
        """Returns the gene's number. Entries of one symbol, such as isoforms, are one gene."""
        by_id, by_symbol, by_id_folded, by_symbol_folded, by_synonym, by_synonym_folded = (
            self._tiers
        )
        gene = by_symbol.setdefault(symbol, len(self.symbols))
        if gene == len(self.symbols):
            self.symbols.append(symbol)
        for names, exact, folded in (
            (ids, by_id, by_id_folded),
            ([symbol], by_symbol, by_symbol_folded),
            (synonyms, by_synonym, by_synonym_folded),
        ):
            for name in filter(None, names):
                for tier, key in ((exact, name), (folded, name.casefold())):
                    if tier.setdefault(key, gene) != gene:
                        tier[key] = _SHARED
        return gene

    def find(self, name: str, *, any_case: bool = True) -> int | None:
        """Case counts first, since flies have genes that differ in nothing else."""
        folded = name.casefold() if any_case else ""
        for tier, key in zip(self._tiers, (name, name, folded, folded, name, folded), strict=True):
            if key in tier:
                return None if tier[key] == _SHARED else tier[key]
        return None

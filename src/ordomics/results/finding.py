"""One enriched term of one gene list."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["rising", "mirrored"]


@dataclass(frozen=True)
class Finding:
    """The fields are the columns of ``enrichment.tsv``."""

    bicluster: int
    """The bicluster's id. Plain gene lists are numbered from 1, and count as rising."""
    direction: Direction
    term: str
    name: str
    namespace: str
    hits: int
    list_size: int
    term_size: int
    background_size: int
    fold: float
    p: float
    q: float
    genes: tuple[str, ...]
    """The hits, by the names that the user gave them."""
    folded_into: str = ""
    """A better term of this list, above or below this one, that has nearly the same hits."""

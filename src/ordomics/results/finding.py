"""One enriched term of one gene list."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["rising", "mirrored"]


@dataclass(frozen=True)
class Finding:
    """One enriched term of one gene list: a row of ``enrichment.tsv``.

    Attributes
    ----------
    bicluster : int
        The bicluster's id. Plain gene lists are numbered from 1.
    direction : {'rising', 'mirrored'}
        Which of the bicluster's genes make the list. A plain list counts as rising.
    term, name, namespace : str
        The term's id, its name, and its branch of the ontology.
    hits : int
        The number of the list's genes that have the term.
    list_size, term_size, background_size : int
        The numbers of genes, all counted within the background.
    fold : float
        The term's share of the list, over its share of the background.
    p : float
        The p-value of the one-sided hypergeometric test.
    q : float
        `p` after Benjamini and Hochberg's correction, within the list and namespace.
    genes : tuple of str
        The hits, by the names that you gave them.
    folded_into : str
        A better term of this list, above or below this one, that has nearly the same hits. It is
        empty if there is none.
    symbols : tuple of str
        The symbol of each of `genes`, from the annotations or else from the matrix.
    list_name : str
        The list's key, if the lists came in a dictionary.
    """

    bicluster: int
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
    folded_into: str = ""
    symbols: tuple[str, ...] = ()
    list_name: str = ""

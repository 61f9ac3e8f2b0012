"""One bicluster, by the names of its rows and columns."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from itertools import filterfalse
from typing import Literal

from ordomics.io.matrix import Matrix

BiclusterKind = Literal["module", "block", "axis", "outlier"]

GENES = "genes.tsv"
GENE_COLUMNS = ("bicluster", "gene", "symbol", "direction", "exact", "fit")


@dataclass(frozen=True)
class Bicluster:
    """Genes (rows), and the conditions (columns) in which they keep one order.

    From `discover`, the `genes` keep the order of the `conditions` up to noise, and `rows` x
    `columns` is an exact core among them. From `mine` and `deep`, the whole bicluster is exact.
    With `group_by`, the conditions are groups of replicates, some of which may tie.

    Attributes
    ----------
    id : int
        Its number in the result, from 1.
    name : str
        From `discover`: its three most central genes, by symbol where there is one.
    kind : {'module', 'block', 'axis', 'outlier'} or None
        From `discover`. A module holds in all conditions, and a block in some. An axis is a main
        direction of the samples that may be a batch, and an outlier rests on one sample.
    parent : int or None
        From `discover`: the id of the smallest larger bicluster that holds 80% of its genes.
    on : tuple of str
        From `discover`: the samples in which it is switched on. It is empty where it is graded.
    variance_explained : float or None
        From `discover`: the share of the matrix's variance that its eigengene explains.
    genes : tuple of str
        All members: `rows` and `near` together. From `discover`, the best fitting comes first.
    conditions : tuple of str
        Every condition in which the members keep their order, from lowest to highest.
    falling : tuple of str
        The part of `genes` that follows the reversed order: `mirrored` and `near_mirrored`.
    rising : tuple of str
        The other part of `genes`.
    is_exact : bool
        Whether the exact core is the whole bicluster.
    log10_p : float
        The logarithm of its p-value, corrected for the search. 0 means no evidence.
    stability : float or None
        From `discover`: how well it is found again when some samples are left out, from 0 to 1.
    columns : tuple of str
        The part of `conditions` that `rows` follow exactly, in rising order.
    rows : tuple of str
        The members that follow `columns` exactly.
    mirrored : tuple of str
        The part of `rows` that falls.
    near : tuple of str
        From `discover`: the other members, which follow the order only up to noise.
    near_mirrored : tuple of str
        The part of `near` that falls.
    group : tuple of str
        From `deep`: the part of `rows` whose longest shared order this is.
    matrix : Matrix or None
        The values in which it was found, which give `enrich` its background.
    levels : tuple of int
        With `group_by`: the step of each of `conditions`, from 0. Groups that tie share one.
    order : str
        The order in words, such as "control = 1 h < 6 h".
    group_by : str
        With `group_by`: the sample annotation of the matrix that names each sample's group.
    natural_order : tuple of str
        With `group_by`: the groups by time or dose, or else as the sample sheet lists them.
    proven : bool or None
        From `mine` with `top`: whether the listed orders of its length are proven to be the best.
    upper_bound : int or None
        From `mine` with `top`: no order of its length has more rows than this.

    Examples
    --------
    >>> import ordomics
    >>> [found] = ordomics.mine([[1, 3, 2], [9, 4, 6]], min_rows=2, min_cols=3, mirror=True)
    >>> found.columns, found.rows, found.mirrored
    (('0', '2', '1'), ('0', '1'), ('1',))
    """

    id: int
    columns: tuple[str, ...]
    rows: tuple[str, ...]
    mirrored: tuple[str, ...]
    log10_p: float
    group: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    near_mirrored: tuple[str, ...] = ()
    genes: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    stability: float | None = None
    matrix: InitVar[Matrix | None] = None
    levels: tuple[int, ...] = ()
    group_by: str = ""
    natural_order: tuple[str, ...] = ()
    proven: bool | None = None
    upper_bound: int | None = None
    name: str = ""
    kind: BiclusterKind | None = None
    parent: int | None = None
    on: tuple[str, ...] = ()
    variance_explained: float | None = None

    def __post_init__(self, matrix: Matrix | None) -> None:
        # The matrix is no field, so that comparing, printing and asdict leave it out.
        object.__setattr__(self, "matrix", matrix)
        # Exact searches store neither list, and format 1 of `discover` had neither.
        object.__setattr__(self, "genes", self.genes or self.rows + self.near)
        object.__setattr__(self, "conditions", self.conditions or self.columns)

    @property
    def order(self) -> str:
        """The conditions from lowest to highest, in words."""
        return order_text(self.conditions, self.levels or range(len(self.conditions)))

    @property
    def is_exact(self) -> bool:
        """Whether every gene follows the order of all the conditions exactly."""
        return not self.near and self.conditions == self.columns

    @property
    def falling(self) -> tuple[str, ...]:
        """The members that follow the reversed order, in the order of `genes`."""
        falling = {*self.mirrored, *self.near_mirrored}
        return tuple(filter(falling.__contains__, self.genes)) if falling else ()

    @property
    def rising(self) -> tuple[str, ...]:
        """The members that rise along `conditions`, in the order of `genes`."""
        falling = {*self.mirrored, *self.near_mirrored}
        return tuple(filterfalse(falling.__contains__, self.genes)) if falling else self.genes


def order_text(conditions: Sequence[str], levels: Sequence[int]) -> str:
    """Rising conditions, with their ties.

    >>> order_text(["control", "1 h", "6 h"], [0, 0, 1])
    'control = 1 h < 6 h'
    """
    steps = zip(conditions[1:], levels, levels[1:], strict=False)
    return conditions[0] + "".join(f" {'<' if a < b else '='} {name}" for name, a, b in steps)

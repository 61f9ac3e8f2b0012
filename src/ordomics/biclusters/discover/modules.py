"""A module of genes, and how lists of modules are shared out as work units."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from ordomics.arrays import Floats, Singles
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import Ints, offsets
from ordomics.engine.kernels.ranks import Indices
from ordomics.engine.units import Outcome, Search, Unit
from ordomics.results.bicluster import BiclusterKind

Items = TypeVar("Items", bound=Sequence[Any] | Indices)

MIN_GENES = 4
"""Fewer genes that agree everywhere cannot be told from probes of one gene."""

PLAIN, WHITENED, LOCAL, EXACT = range(4)
"""How genes are compared: over all conditions, over all after whitening, over some, or by order."""


class Module(NamedTuple):
    """Genes that follow one profile. They are positions among the `Profiles`."""

    genes: Indices
    signs: Singles
    """1 for a gene that rises with the profile, and -1 for one that falls."""
    conditions: Indices
    view: int
    sharpness: float = 0.0
    """How clearly the members stand apart from the next best genes."""
    log_p: float = 0.0
    stability: float = 0.0
    is_graded: bool = False
    """Whether it fades out, so that its list ends at a level and not at an edge."""
    kind: BiclusterKind = "module"

    @property
    def is_block(self) -> bool:
        """Whether it has chosen its conditions."""
        return self.view >= LOCAL

    def has_genes_of(self, other: "Module") -> bool:
        """Whether the two have the same genes, in any order."""
        is_as_long = len(self.genes) == len(other.genes)
        return is_as_long and np.sort(self.genes).tobytes() == np.sort(other.genes).tobytes()

    def emptied(self) -> "Module":
        return self._replace(genes=self.genes[:0], signs=self.signs[:0])

    def upright(self) -> "Module":
        """The way up that most genes rise. An axis keeps its strong end up, which may be short."""
        is_upright = self.signs[: 1 if self.kind == "axis" else None].sum() >= 0
        return self if is_upright else self._replace(signs=-self.signs)


def jaccard(one: set[int], other: set[int]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


def unlike(modules: Sequence[Module], max_jaccard: float) -> list[Module]:
    """The modules whose genes differ enough from those of all that were kept before them."""
    n_genes = max((each.genes.max(initial=0) for each in modules), default=0) + 1
    is_member = np.zeros((n_genes, len(modules)), bool)
    sizes = np.zeros(len(modules))
    kept: list[Module] = []
    for module in modules:
        shared = is_member[module.genes, : len(kept)].sum(axis=0)
        if (shared < max_jaccard * (sizes[: len(kept)] + len(module.genes) - shared)).all():
            is_member[module.genes, len(kept)], sizes[len(kept)] = True, len(module.genes)
            kept.append(module)
    return kept


def coherence(rows: Singles) -> float:
    """The mean correlation over all pairs of these rows, which have mean 0 and length 1 or 0."""
    pairs = np.square(rows.sum(axis=0)).sum() - np.einsum("ij,ij->i", rows, rows).sum()
    return float(pairs) / max(len(rows) * (len(rows) - 1), 1)


def fisher_z(correlations: np.ndarray) -> np.ndarray:
    """The scale on which the error of a correlation does not depend on its size."""
    return np.arctanh(np.clip(correlations, -1 + 1e-6, 1 - 1e-6))


def closeness_of(correlations: Singles, mirror: bool) -> Singles:
    """With mirror, a gene that falls is as close as one that rises."""
    return np.abs(correlations) if mirror else correlations


def signs_of(correlations: Singles, mirror: bool) -> Singles:
    """The signs of a `Module` whose genes have these correlations with its profile."""
    return 1 - np.float32(2 * mirror) * (correlations < 0)


class GeneLists(NamedTuple):
    """The genes of some modules, laid end to end, so that one step serves them all."""

    genes: Indices
    signs: Singles
    starts: Indices

    @classmethod
    def of(cls, modules: Sequence[Module]) -> "GeneLists":
        return cls(
            np.concatenate([each.genes for each in modules]),
            np.concatenate([each.signs for each in modules], dtype=np.float32),
            offsets(np.array([len(each.genes) for each in modules])),
        )

    @property
    def owners(self) -> Indices:
        """The position of each one's module."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))


def n_shared(modules: Sequence[Module], genes: Indices) -> Indices:
    """How many of these genes each module has."""
    members = GeneLists.of(modules)
    is_shared = np.isin(members.genes, genes, kind="table")
    return np.bincount(members.owners[is_shared], minlength=len(modules))


class _Packed(NamedTuple):
    """Modules as plain arrays, which is what the journal stores."""

    genes: Indices
    signs: Singles
    starts: Indices
    n_conditions: Ints
    conditions: Indices
    figures: Floats


def _packed(work: Callable[[Any], list[Module]], task: Any) -> _Packed:
    modules = work(task)
    return _Packed(
        *GeneLists.of(modules),
        np.array([len(each.conditions) for each in modules], np.int32),
        np.concatenate([each.conditions for each in modules]),
        np.array([each[3:8] for each in modules], np.float64),
    )


def _unpack(packed: _Packed) -> list[Module]:
    ends = packed.starts[1:-1]
    genes, signs = np.split(packed.genes, ends), np.split(packed.signs, ends)
    conditions = np.split(packed.conditions, offsets(packed.n_conditions)[1:-1])
    return [
        Module(genes[n], signs[n], conditions[n], int(view), edge, log_p, stability, bool(graded))
        for n, (view, edge, log_p, stability, graded) in enumerate(packed.figures.tolist())
    ]


class Tasks(Search):
    """Independent calls of one function. It must be picklable, since a cluster may make them."""

    def __init__(self, work: Callable[[Any], Any], tasks: Sequence[Any], result_type: Any) -> None:
        self._work, self._tasks = work, tasks
        self.result_type = result_type  # type: ignore[misc]

    def units(self) -> list[Unit]:
        count = len(self._tasks)
        return [Unit((task,), (task + 1,), 1 / count) for task in range(count)]

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        return Outcome(self._work(self._tasks[unit.start[0]]), rest=[])


def gather(
    work: Callable[[Any], list[Module]], tasks: Sequence[Any], executor: Executor
) -> list[Module]:
    """Do the tasks on the executor, and join their modules in the tasks' order."""
    parts = executor.collect(Tasks(partial(_packed, work), tasks, _Packed))
    return [module for part in parts for module in _unpack(part)]


def batches(modules: Items, size: int = 96) -> list[Items]:
    """Modules are worked on some at a time, so that one matrix product serves them all."""
    return [cast(Items, modules[first : first + size]) for first in range(0, len(modules), size)]


def merit(module: Module) -> float:
    """A sharp edge counts as far as it stays when samples are left out."""
    return module.sharpness * module.stability

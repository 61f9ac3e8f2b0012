"""The samples as the search sees them, and the way back from a module to the matrix."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Singles, centred
from ordomics.biclusters.discover.blocks import aligned_members
from ordomics.biclusters.discover.modules import Module
from ordomics.biclusters.discover.orders import exact_core
from ordomics.biclusters.null.profiles import gene_numbers, make_profiles, unit_rows
from ordomics.biclusters.null.ties import restore_ties
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.notes import Note
from ordomics.prepare.scale import Scale, search_scale
from ordomics.scores.eigengenes import eigengenes

MAX_COMPARED = 50


class Described(NamedTuple):
    """A module in terms of the matrix."""

    genes: Indices
    """Rows, the best fitting first."""
    fits: Floats
    """Each one's correlation with the members' mean, after turning over those that fall."""
    falls: NDArray[np.bool_]
    is_exact: NDArray[np.bool_]
    conditions: Indices
    core: Indices
    module: Module


class SampleSpace:
    """A matrix with its profiles. `Cells` does the same through a stand-in for the matrix."""

    has_dropouts = False
    """Single cells have no local blocks."""

    def __init__(
        self, matrix: Matrix, gene_row: int | None, covariates: Floats | None, seed: int
    ) -> None:
        self.matrix, self._covariates, self._seed = matrix, covariates, seed
        evidence, self.n_disguised = self._evidence()
        self.profiles = make_profiles(evidence, gene_numbers(matrix), keep=gene_row)

    def _evidence(self) -> tuple[Floats, int]:
        """The values to search, and the number of disguised ties that were restored in them."""
        return restore_ties(self.matrix.values)

    @cached_property
    def scale(self) -> Scale:
        """Of the matrix itself."""
        return search_scale(self.matrix.data)

    def notes(self) -> list[Note]:
        """How the search saw the matrix, for the summary and the methods."""
        return []

    def retest(self, module: Module) -> Module:
        """Give a module the p that the real samples bear out."""
        return module

    def bears_out(self, axis: Module) -> bool:
        """Whether an axis of the profiles is one of the real samples."""
        return True

    def aligned(self, module: Module, members: Indices) -> Singles:
        """Some of a module's members in its samples: of mean 0 and length 1, and all rising."""
        part = module._replace(genes=module.genes[members], signs=module.signs[members])
        return aligned_members(self.profiles.values, part)

    def eigengenes(self, modules: Sequence[Module]) -> Floats:
        """Samples x modules."""
        signs = np.zeros((self.matrix.shape[0], len(modules)), np.int8)
        for column, module in zip(signs.T, modules, strict=True):
            column[self.profiles.rows[module.genes]] = module.signs
        return eigengenes(self.matrix.data, signs, self.scale)

    @cached_property
    def _spare_rows(self) -> Indices:
        """The rows for which another row's profile stands."""
        return np.setdiff1d(np.flatnonzero(self.profiles.of_row >= 0), self.profiles.rows)

    def _other_probes(self, module: Module) -> Indices:
        return self._spare_rows[np.isin(self.profiles.of_row[self._spare_rows], module.genes)]

    def describe(self, module: Module, *, mirror: bool) -> Described:
        """Add the rows that the members stood for, order the conditions, and find the core."""
        values, profiles, module = self.matrix.values, self.profiles, module.upright()
        is_measured = ~np.isnan(profiles.values[np.ix_(module.genes, module.conditions)])
        module = module._replace(conditions=module.conditions[is_measured.sum(axis=0) >= 2])
        members = aligned_members(profiles.values, module)
        shape = unit_rows(members.sum(axis=0, keepdims=True))[0]

        # Another probe of a member's gene joins if it fits as well as the worst member does.
        own = profiles.rows[module.genes]
        others = self._other_probes(module)
        cells = profiles.scale.centred(values[np.ix_(others, module.conditions)])
        correlations = np.append(members @ shape * module.signs, unit_rows(centred(cells)) @ shape)
        signs = np.append(module.signs, np.where(mirror & (correlations[len(own) :] < 0), -1, 1))
        fits = (correlations * signs).astype(np.float64).round(5)
        kept = np.flatnonzero(fits >= max(fits[: len(own)].min() - 1e-4, 1e-4))
        genes = np.append(own, others)
        kept = kept[np.lexsort((genes[kept], -fits[kept]))]
        genes, signs, fits = genes[kept], signs[kept], fits[kept]

        conditions = module.conditions[np.argsort(shape, kind="stable")]
        rising = values[np.ix_(genes, conditions)] * signs[:, None]
        return with_core(module, genes, signs, fits, own, conditions, conditions.copy(), rising)


def thinned(members: Indices) -> Indices:
    """Enough of the members to measure their correlations."""
    return members[:: len(members) // MAX_COMPARED + 1]


def with_core(
    module: Module,
    genes: Indices,
    signs: np.ndarray,
    fits: Floats,
    own: Indices,
    conditions: Indices,
    candidates: Indices,
    rising: Floats,
) -> Described:
    """Find the exact core among the ``candidates``, a part of the ordered ``conditions``.

    ``rising`` is genes x candidates, with the genes that fall turned over.
    """
    # Copies would share their whole order, and so tell nothing about the module.
    places = exact_core(rising[np.isin(genes, own)], np.arange(len(candidates)))
    core = candidates[places]
    conditions[np.isin(conditions, core)] = core
    lower, upper = rising[:, places[:-1]], rising[:, places[1:]]
    is_exact = np.all(upper > lower, axis=1)
    # A gene that follows the core the other way round is no member.
    kept = np.flatnonzero(is_exact | ~np.all(upper < lower, axis=1))
    lists = (genes[kept], fits[kept], signs[kept] < 0, is_exact[kept])
    return Described(*lists, conditions, core, module)

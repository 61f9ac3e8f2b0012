"""The one model of noise: genes that are independent of each other, in samples that are not.

    profile = column levels + the gene's noise level x (its stratum's mean + a Gaussian draw)

The draw has the covariance that the samples show over all genes. That covers replicates, pairs,
batches and time courses alike, with no need to know the design.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Singles, median, row_medians
from ordomics.biclusters.null.profiles import NO_PROFILE, make_profiles, unit_rows
from ordomics.engine.kernels.ranks import Indices

N_SURROGATES = 12_000

_ROUNDS = 4
_TYLER_ROUNDS = 10
_GENES_PER_STRATUM = 200
_MAX_STRATA = 16
_MAX_LENGTH = 4
# Single precision cannot tell a smaller eigenvalue from zero.
_MIN_EIGENVALUE = 1e-7


class Surrogates(NamedTuple):
    """Profiles of noise, in two kinds. A finding must stand out against both."""

    dealt: Singles
    """Each has a real gene's values in the order of a draw, so it keeps ties, zeros and spikes."""
    drawn: Singles
    """The draws themselves, which keep the smoothness that dealing can lose."""


class NoiseModel:
    """The model, fitted to profiles.

    Attributes
    ----------
    levels
        What each condition adds to every gene.
    noise
        Each gene's noise level.
    stratum
        Each gene's stratum, from the quietest genes to the noisiest.
    means
        Strata x conditions, in units of a gene's noise. Low counts, for one, follow the depth.
    axes
        Conditions x principal axes of the samples, largest first.
    variances
        Strata x axes, in units of a gene's noise.
    """

    def __init__(self, profiles: Singles) -> None:
        self._profiles = profiles
        # Modules lie along the leading axes, so a gene's noise is measured along the others.
        self._n_leading = max(1, min(profiles.shape) // 4)
        scaled = _capped(self._fit_levels_and_noise())
        self.stratum = _strata(self.noise)
        strata = [self.stratum == each for each in range(self.stratum.max() + 1)]
        self.means = np.array([scaled[genes].mean(axis=0) for genes in strata])
        scaled -= self.means[self.stratum]
        self._eigenvalues, self.axes = principal_axes(scaled)
        # Medians compare the strata, so that a module among quiet genes is not explained away.
        typical = np.array(
            [row_medians(np.square(scaled[genes] @ self.axes).T) for genes in strata]
        )
        sizes = np.bincount(self.stratum)
        typical = _not_rising(typical + 1e-3 * self._eigenvalues, sizes)
        self.variances = typical * self._eigenvalues / np.average(typical, 0, sizes)
        # Marchenko and Pastur's law puts the noise of single samples below about this.
        edge = (1 + np.sqrt(scaled.shape[1] / len(scaled))) ** 3 * 1.1
        n_shared = np.sum(self._eigenvalues > edge * np.quantile(self._eigenvalues, 0.25))
        shared = scaled @ self.axes[:, :n_shared]
        # An axis that all genes feel alike, such as a batch, has the kurtosis of a normal curve.
        self._uneven_axes = np.flatnonzero(len(shared) * _kurtosis(shared.T) > 4)
        self._shared = shared[:, self._uneven_axes]

    def surrogates(self, seed: int, count: int = N_SURROGATES) -> Surrogates:
        """Draw profiles of noise, each in the likeness of a real gene."""
        return self.dealt(*self.draws(seed, count))

    def dealt(self, genes: Indices, drawn: Singles) -> Surrogates:
        """Both kinds of surrogate, from what `draws` gave."""
        dealt = self._profiles[genes]
        _deal(dealt, drawn)
        return Surrogates(dealt, drawn)

    def has_own_axis(self, genes: Indices, signs: Singles) -> bool:
        """Whether all genes that lie far in these genes' direction are quiet in the other ones.

        Donors cannot then explain them: a gene that differs between donors does so in all of the
        donors' dimensions at once.
        """
        shared, squares = self._balanced
        [direction] = unit_rows((signs @ unit_rows(shared[:, genes].T))[None])
        along = np.abs(direction @ shared)
        across = squares - along**2
        is_far = along >= median(along[genes]) / 2
        # The direction itself is known only roughly, which adds a little across it.
        limit = max(2 * median(across), median(along[is_far]) ** 2 / 20)
        return len(direction) < 2 or median(across[is_far]) < limit

    @cached_property
    def _balanced(self) -> tuple[Singles, Singles]:
        """Shared axes x genes, and each gene's sum of squares.

        Strong axes count alike, and those that hardly stand above the noise count less.
        """
        variances = self._eigenvalues[self._uneven_axes] + 4 * np.median(self._eigenvalues)
        shared = np.ascontiguousarray((self._shared / np.sqrt(variances)).T, np.float32)
        return shared, np.square(shared).sum(axis=0)

    def uneven_draws(self, seed: int) -> tuple[Indices, Singles]:
        """Real genes, and draws that lie as far along the shared axes as those do.

        Where only some genes differ between donors, they crowd into the donors' few dimensions.
        These draws crowd likewise, but each in a direction of its own.
        """
        from scipy.ndimage import uniform_filter1d

        origins, scores = self._scores(seed, N_SURROGATES)
        variances = self._eigenvalues[self._uneven_axes]
        squares = np.square(self._shared) / variances
        reaches = squares.sum(axis=1)
        # Far genes use other axes than near ones, so a draw leans as genes of its reach do.
        ranking, leanings = np.argsort(reaches), np.empty_like(squares)
        leanings[ranking] = uniform_filter1d(squares[ranking], _GENES_PER_STRATUM // 2, axis=0)
        directions = np.random.default_rng([seed, 1]).normal(0, np.abs(leanings[origins]) ** 0.5)
        lengths = np.sqrt(np.outer(reaches[origins], variances))
        scores[:, self._uneven_axes] = unit_rows(directions) * lengths
        drawn = self._as_profiles(origins, scores)
        drawn[np.isnan(self._profiles[origins])] = np.nan
        return origins, drawn

    def draws(self, seed: int, count: int) -> tuple[Indices, Singles]:
        """Draw from the model, and give each draw a real gene that is like it."""
        genes, scores = self._scores(seed, count)
        drawn, strata = self._as_profiles(genes, scores), self.stratum[genes]

        # A gene with a large batch effect has two-humped values. Pairing draws and genes by their
        # kurtosis keeps that link between a gene's values and their order.
        drawn = drawn[np.lexsort((_kurtosis(drawn), strata))]
        return genes[np.lexsort((_kurtosis(self._profiles)[genes], strata))], drawn

    def _scores(self, seed: int, count: int) -> tuple[Indices, Singles]:
        """Real genes, and for each a draw along the axes, in units of its noise."""
        random, n_genes = np.random.default_rng(seed), len(self.noise)
        genes = np.resize(random.permutation(n_genes), count)
        strata = self.stratum[genes]
        scores = random.standard_normal((count, self.axes.shape[1]), np.float32)
        scores *= np.sqrt(self.variances).astype(np.float32)[strata]
        # A real gene has exactly its measured noise along the trailing axes, and so must its copy.
        weights = self._noise_weights(self._eigenvalues)
        excess = np.square(scores) @ weights / np.maximum(self.variances @ weights, 1e-30)[strata]
        scores[:, self._n_leading :] /= np.sqrt(np.maximum(excess, 1e-30))[:, None]
        return genes, scores

    def _as_profiles(self, genes: Indices, scores: Singles) -> Singles:
        drawn = scores @ self.axes.T
        drawn += self.means[self.stratum[genes]]
        drawn *= self.noise[genes, None]
        drawn += self.levels
        return drawn

    @cached_property
    def covariance(self) -> Floats:
        """Conditions x conditions, for the average gene and in units of its noise."""
        return (self.axes * self._eigenvalues) @ self.axes.T

    def _fit_levels_and_noise(self) -> Singles:
        """Return the residuals in units of each gene's noise, with missing cells at 0."""
        is_missing = np.isnan(self._profiles)
        cells = np.nan_to_num(self._profiles) if is_missing.any() else self._profiles
        scaled = np.empty_like(cells)
        self.noise = np.sqrt(np.einsum("ij,ij->i", cells, cells))
        eigenvalues = axes = None
        for _ in range(_ROUNDS):
            # Quiet genes show the levels best, but a handful of them must not decide alone.
            floor = np.quantile(self.noise, 0.1)
            precision = (floor / np.maximum(self.noise, floor)) ** 2
            self.levels = precision @ cells / precision.sum()
            np.subtract(cells, self.levels, out=scaled)
            if eigenvalues is None or axes is None:
                scaled[is_missing] = 0
            elif is_missing.any():
                self._fill(scaled, is_missing, eigenvalues, axes)
                np.add(scaled, self.levels, out=cells)
            scaled /= self.noise[:, None]
            eigenvalues, axes = principal_axes(_capped(scaled))
            weights = self._noise_weights(eigenvalues)
            excess = _squared(scaled @ axes) @ weights / np.maximum(weights @ eigenvalues, 1e-30)
            change = np.sqrt(np.maximum(excess, 1e-6), dtype=np.float32)
            noise = np.maximum(self.noise * change, 1e-3 * np.median(self.noise * change))
            scaled *= (self.noise / noise)[:, None]
            self.noise = noise
        return scaled

    def _fill(
        self, cells: Singles, is_missing: NDArray[np.bool_], eigenvalues: Floats, axes: Singles
    ) -> None:
        """Predict missing cells from the leading axes. Zeros would hide how samples relate."""
        kept = np.maximum(1 - np.median(eigenvalues) / eigenvalues[: self._n_leading], 0)
        axes = axes[:, : len(kept)] * np.sqrt(kept, dtype=np.float32)
        for _ in range(_ROUNDS):
            np.copyto(cells, cells @ axes @ axes.T, where=is_missing)
            cells -= cells.mean(axis=1, keepdims=True)

    def _noise_weights(self, eigenvalues: Floats) -> Singles:
        weights = 1 / (eigenvalues + np.quantile(eigenvalues, 0.25))
        weights[: min(self._n_leading, len(weights) - 1)] = 0
        return (weights / weights.max()).astype(np.float32)


def pooled_draws(profiles: Singles, model: NoiseModel, count: int) -> Singles:
    """Draw from the model's axes with one set of variances for all genes, by Tyler's estimator.

    With few conditions a gene's noise level is partly luck. Strata of it then misjudge the orders
    that one minor axis makes, and thousands of genes are enough to show that.
    """
    random, n_missing = np.random.default_rng(0), np.isnan(profiles).sum(axis=1)
    fullest = np.flatnonzero(n_missing <= np.quantile(n_missing, 0.25))
    cells = np.nan_to_num(profiles[random.permutation(fullest)[:count]] - model.levels)
    squares = np.square(cells @ model.axes, dtype=float) + 1e-30
    variances = squares.mean(axis=0)
    for _ in range(_TYLER_ROUNDS):
        scales = squares @ (1 / variances) / len(variances)
        variances = (1 / scales) @ squares / len(squares)
    scores = random.standard_normal((count, len(variances)), np.float32)
    scores *= np.sqrt(np.outer(np.resize(scales, count), variances), dtype=np.float32)
    return scores @ model.axes.T + model.levels


def noises_like(values: Floats) -> Iterator[Floats]:
    """Matrices of independent genes, each with the values of its row. Copies stay copies.

    There is one for each kind of draw that the p-value of an order heeds, since either kind may
    have far more genes in one order than the other.
    """
    profiles = make_profiles(values, np.arange(len(values)))
    kinds = [profiles.values]
    if n_genes := len(profiles.rows):
        model = NoiseModel(profiles.values)
        genes, draws = model.draws(0, n_genes)
        kinds = [draws[np.argsort(genes)], pooled_draws(profiles.values, model, n_genes)]
    has_profile = profiles.of_row != NO_PROFILE
    for draws in kinds:
        drawn = np.random.default_rng(0).standard_normal(values.shape, np.float32)
        drawn[has_profile] = draws[profiles.of_row[has_profile]]
        _deal(noise := values.copy(), drawn)
        yield noise


def _deal(values: Floats | Singles, drawn: Singles) -> None:
    """Put each row's values into the order of its draw, which takes on its missing cells."""
    drawn[np.isnan(values)] = np.nan
    for first in range(0, len(values), 1000):
        part = slice(first, first + 1000)
        np.put_along_axis(values[part], drawn[part].argsort(1), np.sort(values[part], 1), 1)


def principal_axes(rows: Singles) -> tuple[Floats, Singles]:
    """The mean squares of rows along their principal axes, largest first, and those axes."""
    products = np.zeros((rows.shape[1],) * 2)
    for first in range(0, len(rows), 4096):
        block = rows[first : first + 4096]
        products += block.T @ block
    eigenvalues, axes = np.linalg.eigh(products / len(rows))
    eigenvalues, axes = np.maximum(eigenvalues[::-1], 1e-30), axes[:, ::-1]
    rank = min(np.count_nonzero(eigenvalues >= _MIN_EIGENVALUE * eigenvalues[0]), len(rows))
    return eigenvalues[:rank], np.ascontiguousarray(axes[:, :rank], np.float32)


def _squared(cells: Singles) -> Singles:
    return np.square(cells, out=cells)


def _capped(rows: Singles) -> Singles:
    """Shorten the longest rows. Huge spikes, or a tight module, must not decide the model."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.maximum(lengths / max(_MAX_LENGTH * np.median(lengths), 1e-30), 1)[:, None]


def _strata(noise: Singles) -> Indices:
    """Quiet genes feel the samples' effects most, so the strata are finest among them."""
    count = int(np.clip(len(noise) // _GENES_PER_STRATUM, 1, _MAX_STRATA))
    steps = np.linspace(0, 1, count + 1)[1:-1]
    places = np.argsort(np.argsort(noise, kind="stable"))
    return np.searchsorted((steps + steps**2) / 2 * len(noise), places, side="right")


def _not_rising(variances: Floats, sizes: Indices) -> Floats:
    """Let quiet genes have more covariance than noisy ones, but not less.

    An effect of the samples weighs most in quiet genes. Where it weighs most in variable genes,
    those genes are a module, and the model must not explain them away.
    """
    # This is isotonic regression by its min-max formula, for all axes at once.
    totals = np.vstack([np.zeros(variances.shape[1]), np.cumsum(variances * sizes[:, None], 0)])
    ends, count = np.append(0, np.cumsum(sizes)), len(sizes)
    fitted = np.full(variances.shape, np.inf)
    for first in range(count):
        means = (totals[first + 1 :] - totals[first]) / (ends[first + 1 :] - ends[first])[:, None]
        fitted[first:] = np.minimum(fitted[first:], np.maximum.accumulate(means[::-1])[::-1])
    return fitted


def _kurtosis(rows: Singles) -> Singles:
    parts = np.array_split(rows, rows.size // 2**22 + 1)
    return np.concatenate([np.square(np.square(unit_rows(part))).sum(axis=1) for part in parts])

"""A camera's change of tone curve (its gamma or contrast) between two photos.

The background shows a change of light, but not one of tone, which moves a dark spot further than a
pale one. So levels are taken as shares of the background, and one curve for all channels maps the
shares after exposure to those before. Reference spots, which do not react, give that curve. Without
them it can only be noticed, since dyes that all fade alike look just the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.sensor.photos.colour import OVEREXPOSED, SpotColours, magnitudes

_NOISE = 1.5
"""A spot that does not react differs by about this many levels between two photos."""
_PRIOR_SIZES = np.array([0.3, 0.3, 0.8, 0.05, 0.3, 0.3, 0.3])
"""How large each term of the curve may well be. This keeps it tame where few spots hold it."""
_BLACK = 2
_OFF_CURVE = 8
_MAX_DOUBT = 8
_LARGE_MOVE = 20
_MIN_SPOTS = 6
_MIN_SHIFT = 4
_MIN_RANGE = 0.2
_MAX_UNEXPLAINED = 0.5
_MIN_SHARE_ON_CURVE = 0.55


class ToneCorrection(NamedTuple):
    """Each spot's change, with the tone curve of the reference spots undone."""

    differences: Floats
    strays: list[int]
    """The reference spots that moved off the curve, as if they had reacted."""
    unsure: list[int]
    """The spots whose colours lie too far from the references' for the curve to be sure."""


def correct_tone(
    before: SpotColours,
    after: SpotColours,
    differences: Floats,
    is_reference: NDArray[np.bool_],
    *,
    is_light_corrected: bool,
) -> ToneCorrection | None:
    """Returns None if no reference spot can be read."""
    is_known = _is_unclipped(before, after) & is_reference[:, None]
    if not is_known.any():
        return None
    terms = _terms(before, after, differences, is_light_corrected)
    sizes, covariance = _fit(terms, differences, is_known)
    shifts = terms @ sizes
    corrected = differences - shifts
    # A clipped level is only a bound, so it shows no change in a spot that lay beyond it already.
    corrected[(after.spots <= _BLACK) & (corrected > 0)] = 0
    corrected[(after.spots >= OVEREXPOSED) & (corrected < 0)] = 0
    doubts = np.sqrt(np.einsum("sci,ij,scj->s", terms, covariance, terms))
    # Where the references have hardly moved, neither has the tone, however few they are.
    doubts *= min(1, np.abs(differences[is_known]).max() / _LARGE_MOVE)
    return ToneCorrection(
        corrected,
        np.flatnonzero(is_reference & (magnitudes(corrected) > _OFF_CURVE)).tolist(),
        np.flatnonzero(doubts > _MAX_DOUBT).tolist(),
    )


def tone_shift(
    before: SpotColours, after: SpotColours, differences: Floats, *, is_light_corrected: bool
) -> float | None:
    """The median spot's move in levels, if most spots have moved along one tone curve."""
    is_known = _is_unclipped(before, after) & np.isfinite(differences)
    is_read = is_known.any(axis=1)
    # Any common change of spots that are all of one colour would lie on some curve.
    if is_read.sum() < _MIN_SPOTS or np.ptp(before.spots[is_read], axis=0).max() < 255 * _MIN_RANGE:
        return None
    terms = _terms(before, after, differences, is_light_corrected)
    shifts = terms @ _fit(terms, differences, is_known)[0]
    moves, misses = (
        magnitudes(np.where(is_known, each, 0))[is_read] for each in (shifts, differences - shifts)
    )
    shift = float(np.median(moves))
    share = np.mean(misses < _MAX_UNEXPLAINED * shift)
    return shift if shift >= _MIN_SHIFT and share >= _MIN_SHARE_ON_CURVE else None


def _is_unclipped(before: SpotColours, after: SpotColours) -> NDArray[np.bool_]:
    both = np.array([before.spots, after.spots])
    return np.all((both > _BLACK) & (both < OVEREXPOSED), axis=0)


def _terms(
    before: SpotColours, after: SpotColours, differences: Floats, is_light_corrected: bool
) -> Floats:
    """For each spot and channel, the levels by which each term of the curve would move it.

    The terms are contrast, gamma, an S-curve and deep shadows, which all leave the background as it
    is. A channel whose background does not show the light has a gain of its own as well.
    """
    white = before.background if is_light_corrected else np.full_like(differences, 255)
    shares = np.maximum((before.spots + differences) / white, 1e-3)
    shapes = [
        1 - shares,
        shares * np.log(shares),
        shares * (1 - shares) * (shares - 0.5),
        (1 - shares) * np.exp(-6 * shares),
    ]
    brightest = np.maximum(*(np.median(each.background, axis=0) for each in (before, after)))
    has_gain = (brightest >= OVEREXPOSED) | (not is_light_corrected)
    gains = [shares * channel for channel in np.diag(has_gain)]
    return np.stack(shapes + gains, axis=2) * white[..., None]


def _fit(terms: Floats, differences: Floats, is_known: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The sizes of the terms and their covariance. A spot far off the curve counts for little."""
    is_used = is_known.any(axis=1)
    design = np.where(is_known[..., None], terms, 0)[is_used]
    targets = np.where(is_known, differences, 0)[is_used]
    weights = np.ones(len(targets))
    # The three levels of one spot cannot hold an S-curve or the shadows as well.
    priors = _PRIOR_SIZES * np.where(len(targets) > 1, 1, [1, 1, 0.01, 0.01, 1, 1, 1])
    for _ in range(25):
        weighted = design * (weights / _NOISE**2)[:, None, None]
        precision = np.einsum("sci,scj->ij", weighted, design) + np.diag(priors**-2)
        sizes = np.linalg.solve(precision, np.einsum("sci,sc->i", weighted, targets))
        misses = magnitudes(targets - design @ sizes)
        weights = 1 / (1 + (misses / max(3 * _NOISE, np.median(misses))) ** 2) ** 2
    return sizes, np.linalg.inv(precision)

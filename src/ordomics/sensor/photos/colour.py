"""The colour of each spot and of the blank background around it, on a scale of 0 to 255."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ordomics.arrays import Floats
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import Image, levels
from ordomics.sensor.photos.lattice import project
from ordomics.sensor.photos.placement import Placement

OVEREXPOSED = 253

_CENTRE = 0.6
"""Only this share of the radius is read, because dye piles up at the rim as it dries."""
_GAP_RADIUS = 0.15
"""The background is read within this radius, in pitches. Spots that touch leave room for 0.2."""
_WHITE = 250
_GLARE_SHARE = 0.02
_WASHED_OUT_SHARE = 0.3
_KEPT_SHARE = 0.75
_UNEVEN_LEVELS = 30
_MAX_PIXELS_ACROSS = 60
_MIN_BACKGROUND = 20


class SpotColours(NamedTuple):
    """The RGB of each spot and of its background, one spot a row. An unreadable spot is NaN."""

    spots: Floats
    background: Floats
    flags: list[list[str]]

    @property
    def shows_light(self) -> bool:
        """A nearly black background says nothing of the light."""
        return bool((self.background >= _MIN_BACKGROUND).all())

    @property
    def white_balanced(self) -> Floats:
        return 255 * self.spots / self.background if self.shows_light else self.spots


def measure_colours(image: Image, placement: Placement) -> SpotColours:
    radii = _CENTRE * placement.radius * placement.pitches
    readings = [
        _spot_colour(_pixels(image, centre, radius))
        for centre, radius in zip(placement.centres, radii, strict=True)
    ]
    flags = [
        own if is_seen else ["unseen", *own]
        for (_, own), is_seen in zip(readings, placement.is_seen, strict=True)
    ]
    spots = np.array([colour for colour, _ in readings], float)
    return SpotColours(spots, _background(image, placement), flags)


def difference(before: SpotColours, after: SpotColours, *, correct_light: bool) -> Floats:
    """Subtract before from after, in the light of the photo before if that is corrected."""
    gain = before.background / after.background if correct_light else 1.0
    return gain * after.spots - before.spots


def magnitudes(differences: Floats) -> Floats:
    """The Euclidean length of each spot's change in RGB."""
    return np.linalg.norm(differences, axis=-1)


def _pixels(image: Image, centre: Floats, radius: float) -> NDArray | None:
    """The pixels of a disc, or None unless nearly all of it is on the photo."""
    reach = np.arange(0, radius + 1, max(1, int(2 * radius / _MAX_PIXELS_ACROSS)))
    steps = np.union1d(-reach, reach)
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) + np.rint(centre)
    points = points[np.hypot(*(points - centre).T) <= max(radius, 1)].astype(int)
    is_on_photo = ((points >= 0) & (points < image.shape[1::-1])).all(axis=1)
    x, y = points[is_on_photo].T
    return levels(image[y, x]) if is_on_photo.mean() > 0.9 else None


def _spot_colour(pixels: NDArray | None) -> tuple[NDArray, list[str]]:
    if pixels is None:
        return np.full(3, np.nan), ["cut"]
    white_share = np.mean(pixels.min(axis=1) >= _WHITE)
    if white_share > _WASHED_OUT_SHARE:
        return np.full(3, np.nan), ["washed_out"]
    if white_share > _GLARE_SHARE:  # A highlight has a halo that is short of white.
        brightness = pixels.sum(axis=1)
        return pixels[brightness <= np.quantile(brightness, 0.3)].mean(axis=0), ["glare"]
    colour, spread = _trimmed_mean(pixels)
    return colour, ["uneven"] if spread > _UNEVEN_LEVELS else []


def _trimmed_mean(pixels: NDArray) -> tuple[NDArray, float]:
    """The mean of the pixels nearest the median colour, and how far those reach from it."""
    distances = np.linalg.norm(pixels - np.median(pixels, axis=0), axis=1)
    limit = np.sort(distances)[int(_KEPT_SHARE * len(distances))]
    return pixels[distances <= limit].mean(axis=0), float(limit)


def _gaps(grid: Grid) -> Floats:
    """The points between the spots. None lies outside, as the card may end near its spots."""
    columns, rows = (np.arange(n - 1) + 0.5 if n > 1 else [0.0] for n in grid[::-1])
    return np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)


def _background(image: Image, placement: Placement) -> Floats:
    """Estimate it at each spot from a smooth surface through the gaps and its local residuals."""
    gaps, nodes = _gaps(placement.grid), placement.grid.nodes
    radius = _GAP_RADIUS * float(np.median(placement.pitches))
    if min(placement.grid) == 1:  # A strip's gaps lie in line with its spots, and are narrow.
        radius /= 2
    patches = [_pixels(image, centre, radius) for centre in project(placement.homography, gaps)]
    gaps = gaps[[each is not None for each in patches]]
    if not len(gaps):
        return np.full((len(nodes), 3), np.nan)
    logs = np.log(np.maximum([_trimmed_mean(each)[0] for each in patches if each is not None], 1))
    at_gaps, at_nodes = _polynomial_terms(gaps, gaps), _polynomial_terms(nodes, gaps)
    surface = _robust_fit(at_gaps, logs)
    nearest = KDTree(gaps).query(nodes, k=range(1, min(4, len(gaps)) + 1))[1]
    return np.exp(at_nodes @ surface + np.median((logs - at_gaps @ surface)[nearest], axis=1))


def _polynomial_terms(points: NDArray, gaps: Floats) -> Floats:
    """The terms of a polynomial of degree 2, or less where there are few lines of gaps."""
    x, y = (points - gaps.mean(axis=0)).T
    degree_x, degree_y = (min(2, len(np.unique(axis)) // 2) for axis in gaps.T)
    powers = [(i, j) for i in range(degree_x + 1) for j in range(degree_y + 1) if i + j <= 2]
    return np.column_stack([x**i * y**j for i, j in powers])


def _robust_fit(terms: Floats, values: Floats) -> NDArray:
    """Fit by least absolute deviations, so that a hair or a stain in a gap counts for little."""
    weights = np.ones((len(terms), 1))
    for _ in range(8):
        fit = np.linalg.lstsq(weights * terms, weights * values)[0]
        errors = np.linalg.norm(values - terms @ fit, axis=1, keepdims=True)
        weights = np.maximum(errors, 0.005) ** -0.5
    return fit

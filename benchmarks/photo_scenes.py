"""Hard photos with known centres, and the real photos altered. The tests use them too."""

import json
from typing import NamedTuple

import cv2
import numpy as np

from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.placement import NumberingError, place_grid
from ordomics.sensor.photos.simulate import PAPER, Shot, dye_colours, photograph

GRIDS = [(6, 6), (6, 6), (4, 4), (3, 5), (5, 8), (8, 12), (7, 4), (2, 6), (3, 3)]
LIT_BY_AMMONIA = {10, 11, *range(13, 22)}


class Scene(NamedTuple):
    """A simulated photo, with its grid and the true centres of its spots."""

    image: np.ndarray
    grid: Grid
    centres: np.ndarray


def hard_scene(seed, hidden_line=False):
    """Turned, tilted, shaded and cluttered, with pale, missing and glaring spots."""
    random = np.random.default_rng(seed)
    grid = Grid(*GRIDS[seed % len(GRIDS)])
    colours = dye_colours(grid.size, random)
    fate = random.random(grid.size)
    colours[fate < 0.25] = PAPER + 0.12 * (colours[fate < 0.25] - PAPER)
    colours[fate < 0.08] = PAPER
    if hidden_line:
        axis = random.integers(2)
        colours[grid.nodes[:, axis] == random.choice([0, grid[1 - axis] - 1])] = PAPER
    tilt, shading = random.uniform(-0.25, 0.25, 2), random.uniform(-0.4, 0.4, 2)
    shot = Shot(random.uniform(-40, 40), tilt, random.uniform(0.5, 0.85), shading, noise=2.5)
    photo, centres = photograph(colours, grid, shot, random)
    for centre in centres[fate > 0.9]:
        cv2.circle(photo, (centre + random.normal(0, 2, 2)).astype(int), 3, (255, 255, 255), -1)
    photo = cv2.copyMakeBorder(photo.astype(np.uint8), 40, 40, 40, 40, cv2.BORDER_REPLICATE)
    _add_clutter(photo, centres + 40, random)
    zoom = random.uniform(0.8, 1.5)
    photo = cv2.resize(photo, None, fx=zoom, fy=zoom)
    return Scene(photo, grid, (centres + 40.5) * zoom - 0.5)


def _add_clutter(photo, centres, random):
    """Writing, scratches, and drops as round as the spots and of their size."""
    outline = cv2.convexHull(centres.astype(np.float32))
    for _ in range(25):
        point = random.uniform(0, photo.shape[1::-1]).astype(int).tolist()
        colour = random.uniform(0, 200, 3).tolist()
        kind = random.integers(3)
        if cv2.pointPolygonTest(outline, point, True) > -22:
            cv2.circle(photo, point, 1, colour, -1)
        elif kind == 0:
            cv2.circle(photo, point, int(random.integers(4, 13)), colour, -1)
        elif kind == 1:
            cv2.putText(photo, "No 08", point, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour)
        else:
            cv2.line(photo, point, (point + random.normal(0, 30, 2)).astype(int), colour)


def wrong_grid(grid, seed):
    rows, cols = grid
    choices = [(rows + 1, cols), (rows - 1, cols), (rows, cols + 1), (rows, cols - 1)]
    choices += [(rows - 1, cols - 1), (rows + 1, cols + 1), (2 * rows - 1, 2 * cols - 1)]
    choices += [(cols, rows)] * (rows != cols)
    return Grid(*choices[seed // len(GRIDS) % len(choices)])


def verdict(image, grid, centres, spots=slice(None)):
    """Right if these spots all lie within a quarter of the pitch of their true centres."""
    try:
        placement = place_grid(image, grid)
    except NumberingError:
        return "refused"
    found = placement.centres[spots]
    if found.shape != np.shape(centres):
        return "misnumbered"
    errors = np.hypot(*(found - centres).T) / placement.pitches[spots]
    return "right" if errors.max() < 0.25 else "misnumbered"


def real_photos(folder):
    """Each with its grid and its model-labelled corners."""
    for name, known in json.loads((folder / "grids.json").read_text()).items():
        yield folder / name, Grid(known["rows"], known["cols"]), np.array(known["corners"])


def altered(image):
    """The photo as it is, turned by 7 degrees, in perspective, and 15% darker."""
    padded = cv2.copyMakeBorder(image, 50, 50, 50, 50, cv2.BORDER_REPLICATE)
    size = padded.shape[1::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 7, 1)
    tilt = np.array([[1, 0.04, 0], [0.02, 1, 0], [2e-4, 3e-4, 1]])
    return {
        "as it is": image,
        "turned": cv2.warpAffine(padded, turn, size, borderMode=cv2.BORDER_REPLICATE),
        "in perspective": cv2.warpPerspective(padded, tilt, size, borderMode=cv2.BORDER_REPLICATE),
        "darker": np.rint(0.85 * image).astype(np.uint8),
    }


def ammonia_scores(result, folder):
    """Whether the lit spots are the largest, and r against the plain means."""
    reference = np.loadtxt(folder / "csa_ammonia_delta.tsv", skiprows=1)[:, 1:].ravel()
    changes = result.to_frame().filter(regex=r"^s\d").to_numpy()[0]
    largest = np.argsort(-result.magnitudes().filter(regex=r"^s\d").to_numpy()[0])[:11] + 1
    return set(largest) == LIT_BY_AMMONIA, np.corrcoef(changes, reference)[0, 1]


TONES = {
    "gamma 0.8": lambda shares: shares**0.8,
    "gamma 1.3": lambda shares: shares**1.3,
    "contrast 0.8": lambda shares: 0.5 + 0.8 * (shares - 0.5),
    "contrast 1.2": lambda shares: 0.5 + 1.2 * (shares - 0.5),
    "S-curve": lambda shares: shares - 0.06 * np.sin(2 * np.pi * shares),
}


def toned(image, tone):
    """The photo as a camera with another tone curve would store it."""
    return np.rint(255 * TONES[tone](image / 255).clip(0, 1)).astype(np.uint8)

"""`sensor simulate`: invented photos of an invented array, to try the other commands on."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ordomics.arrays import Floats
from ordomics.notes import Note
from ordomics.options import with_shared_options
from ordomics.progress import Progress
from ordomics.report.sensor_photos import write_simulation_report
from ordomics.results.folder import Folder
from ordomics.results.records import SimulationRecord
from ordomics.results.run import Run
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import encode
from ordomics.sensor.photos.lattice import project
from ordomics.sensor.photos.result import Simulation
from ordomics.sensor.photos.sheet import PhotoPair, write_sheet
from ordomics.version import __version__

GRID = Grid(6, 6)
GASES = ("styrene", "ethylenediamine", "p-xylene")
N_TRAINING, N_TEST = 8, 4
PAPER = np.array([232.0, 230.0, 224.0])

_PITCH = 32
_DYE_SEED = 2017
# The aromatics share half of their spots, as similar gases do.
_RESPONSIVE = (
    (2, 7, 9, 14, 20, 23, 28, 33),
    (0, 4, 5, 11, 12, 16, 18, 21, 26, 31),
    (2, 9, 15, 20, 25, 28, 30, 35),
)
_STRENGTHS = (30, 60, 24)


@with_shared_options
def simulate_sensor(
    *,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Simulation:
    """Write simulated photos of a 6x6 array before and after three gases, with sample sheets.

    The dyes and their responses are invented, and are the same for every seed. The photos are for
    trying the other functions on, and support no claim of accuracy.

    Parameters
    ----------
    seed : int
        The seed of the doses, the cameras' angles, the light and the noise.

    Returns
    -------
    Simulation
        In its folder, ``train.tsv`` lists 8 pairs of photos for each gas, ``test.tsv`` another 4,
        and ``samples.tsv`` all 36.

    Raises
    ------
    InputError
        `out` holds other files, or an earlier result that may not be replaced.

    Examples
    --------
    >>> import ordomics
    >>> photos = ordomics.simulate_sensor()
    >>> photos.to_frame()["label"].unique().tolist()
    ['styrene', 'ethylenediamine', 'p-xylene']
    """
    with Run("sensor simulate", out, force, report, threads, seed, progress) as run:
        random = np.random.default_rng(run.seed)
        folder = run.files / "photos"
        folder.mkdir()
        sheets: dict[str, list[PhotoPair]] = {"samples": [], "train": [], "test": []}
        with run.stage("simulate"):
            for each in _exposures(random):
                before, after = (folder / f"{each.sample}_{m}.jpg" for m in ("before", "after"))
                for path, colours in ((before, each.before), (after, each.after)):
                    photo, _ = photograph(colours, GRID, _random_shot(random), random)
                    path.write_bytes(encode(photo, ".jpg"))
                for name in ("samples", "train" if each.is_training else "test"):
                    sheets[name].append(PhotoPair(each.sample, before, after, each.gas))
        for name, pairs in sheets.items():
            write_sheet(run.files / f"{name}.tsv", pairs, home=run.files)
        record = SimulationRecord(
            **run.describe({"grid": str(GRID)}, []),
            summary=[
                f"Simulated {len(sheets['samples'])} pairs of photos of a {GRID} array: "
                f"{', '.join(GASES)}.",
                f"samples.tsv lists them all, train.tsv {len(sheets['train'])} and test.tsv the "
                f"other {len(sheets['test'])}.",
            ],
            notes=[
                Note(
                    "simulated", "The dyes and their responses are invented. Rest no claim on them."
                )
            ],
            methods=f"The photos were simulated with ordomics {__version__}, each with its own "
            "angle, perspective, light and noise. Nothing in them was measured.",
        )
        if run.wants_report:
            write_simulation_report(run.files, record)
        return run.publish(Simulation, record)


class Shot(NamedTuple):
    """The camera's angle, the light and the noise of one simulated photo."""

    degrees: float = 0.0
    tilt: tuple[float, float] = (0.0, 0.0)
    """The distance to the card changes by these shares across the frame and down it."""
    light: float = 1.0
    shading: tuple[float, float] = (0.0, 0.0)
    """The light changes by these shares across the frame and down it."""
    noise: float = 1.5


class Exposure(NamedTuple):
    """One simulated sample, with its spots' true colours before and after the gas."""

    sample: str
    gas: str
    is_training: bool
    before: Floats
    after: Floats


def dye_colours(n_spots: int, random: np.random.Generator) -> Floats:
    colours = random.uniform(70, 200, (n_spots, 3))
    colours[np.arange(n_spots), random.integers(3, size=n_spots)] -= 30
    return colours


def _exposures(random: np.random.Generator) -> Iterator[Exposure]:
    """The chemistry is the same for every seed, so a model of one set applies to another."""
    chemistry = np.random.default_rng(_DYE_SEED)
    dyes = dye_colours(GRID.size, chemistry)
    directions = chemistry.normal(size=dyes.shape)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for gas, spots, strength in zip(GASES, _RESPONSIVE, _STRENGTHS, strict=True):
        reactions = np.isin(np.arange(GRID.size), spots) * chemistry.uniform(0.7, 1.3, GRID.size)
        change = strength * reactions[:, None] * directions
        for number in range(1, N_TRAINING + N_TEST + 1):
            before = dyes + random.normal(0, 3, dyes.shape)
            doses = random.uniform(0.85, 1.15) * random.normal(1, 0.08, (GRID.size, 1))
            after = before + doses * change + random.normal(0, 1.2, dyes.shape)
            name = f"simulated_{gas}_{number:02}"
            yield Exposure(name, gas, number <= N_TRAINING, before, after.clip(5, 225))


def _random_shot(random: np.random.Generator) -> Shot:
    tilt, shading = random.uniform(-0.08, 0.08, (2, 2))
    return Shot(random.uniform(-6, 6), tuple(tilt), random.uniform(0.92, 1), tuple(shading))


def photograph(
    colours: Floats, grid: Grid, shot: Shot, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw the array. Returns the photo in levels of 0 to 255, and each spot's true centre."""
    homography, size = _camera(grid, shot)
    nodes = grid.nodes + random.normal(0, 0.02, (grid.size, 2))
    card = np.full(((grid.rows + 1) * _PITCH, (grid.cols + 1) * _PITCH, 3), PAPER, np.float32)
    offsets = np.indices((_PITCH, _PITCH))[::-1].transpose(1, 2, 0) - _PITCH // 2
    for colour, node, place in zip(colours, grid.nodes, nodes, strict=True):
        distances = np.linalg.norm(offsets - (place - node) * _PITCH, axis=2, keepdims=True)
        cover = (random.uniform(0.25, 0.3) * _PITCH - distances + 0.5).clip(0, 1)
        x, y = node * _PITCH + _PITCH // 2
        card[y : y + _PITCH, x : x + _PITCH] = PAPER + cover * (colour - PAPER)
    to_nodes = np.array([[1 / _PITCH, 0, -1], [0, 1 / _PITCH, -1], [0, 0, 1]])
    photo = cv2.warpPerspective(card, homography @ to_nodes, size, borderMode=cv2.BORDER_REPLICATE)
    across, down = (
        share * np.linspace(-0.5, 0.5, n) for share, n in zip(shot.shading, size, strict=True)
    )
    photo = photo * (shot.light * (1 + across + down[:, None]))[..., None].astype(np.float32)
    photo = photo + shot.noise * random.standard_normal(photo.shape, np.float32)
    return photo.clip(0, 255), project(homography, nodes)


def _camera(grid: Grid, shot: Shot) -> tuple[Floats, tuple[int, int]]:
    """The homography from nodes to pixels, and a frame that holds the array with a margin."""
    homography = np.eye(3)
    homography[:2] = cv2.getRotationMatrix2D((0, 0), -shot.degrees, _PITCH)
    homography[2, :2] = np.divide(shot.tilt, max(grid))
    homography[:, 2] -= homography[:, :2] @ grid.nodes[-1] / 2
    centres = project(homography, grid.nodes)
    homography[:2] -= np.outer(centres.min(axis=0) - 1.5 * _PITCH, homography[2])
    width, height = (np.ptp(centres, axis=0) + 3 * _PITCH).astype(int).tolist()
    return homography, (width, height)

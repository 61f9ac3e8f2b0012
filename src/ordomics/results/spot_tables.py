"""The tables and pictures of a result from sensor photos, which its class and its report read."""

import re
from typing import NamedTuple

from ordomics.arrays import Floats

SAMPLES = "samples.tsv"
SPOTS = "spots.tsv"
RESPONSES = "responses.tsv"
MAGNITUDES = "magnitudes.tsv"
CHANGES = "changes.tsv"
MAPS = "maps"
ABSORBANCES = ("absorbance_R", "absorbance_G", "absorbance_B")
"""The columns that hold a plate's responses."""

FLAGS = {
    "unseen": "no outline shows, so it was read where the grid puts it",
    "glare": "part of it is pure white, and it was read from its darker pixels",
    "uneven": "a blemish covers much of its centre",
    "washed_out": "too much of it is pure white to read",
    "cut": "its centre runs off the photo, and it cannot be read",
    "left_out": "the layout or the plate's map leaves it out",
}
"""The meaning of each word in the ``flags`` column of ``spots.tsv``."""


class Thumbnail(NamedTuple):
    """A small copy of a photo, for the report. All sizes are in pixels of the original."""

    jpeg: bytes
    width: int
    height: int
    pitch: float
    radii: Floats


def map_file(number: int, sample: str, time: object = None) -> str:
    """The path of a pair's difference map in the result. Pairs are numbered from 1."""
    # The number keeps apart names that differ only in what a file's name cannot hold.
    name = re.sub(r"[^\w-]+", "_", sample)[:50] + ("" if time is None else f"_{time}")
    return f"{MAPS}/{number:03}_{name}.png"

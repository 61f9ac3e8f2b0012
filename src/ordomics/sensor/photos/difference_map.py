"""Difference maps: each spot on black, in the colour of its absolute change."""

from collections.abc import Sequence

import cv2
import numpy as np

from ordomics.arrays import Floats
from ordomics.report.style import short_labels
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import Image

_GREY, _PALE = (150, 150, 150), (220, 220, 220)
_CAPTION_HEIGHT = 30
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_KEY_LINE, _KEY_COLUMN, _KEY_LETTERS = 15, 190, 24


def difference_map(
    differences: Floats, grid: Grid, map_range: Sequence[float], dyes: Sequence[str], zoom: int = 1
) -> Image:
    """Draw the numbered map, with its range and its dyes below. A spot with no value is a cross."""
    pitch = zoom * int(np.clip(1500 // max(grid), 32, 64))
    low, high = map_range
    colours = 255 * ((np.abs(differences) - low) / (high - low)).clip(0, 1)
    size = grid.rows * pitch + zoom * _CAPTION_HEIGHT, max(grid.cols * pitch, zoom * 300), 3
    image = np.zeros(size, np.uint8)
    centres = (grid.nodes * pitch + pitch // 2).tolist()
    for colour, (x, y) in zip(colours, centres, strict=True):
        if np.isnan(colour).any():
            cv2.drawMarker(image, (x, y), _GREY, cv2.MARKER_TILTED_CROSS, pitch // 3, zoom)
        else:
            cv2.circle(image, (x, y), pitch * 3 // 8, np.rint(colour).tolist(), -1, cv2.LINE_AA)
    for number, (x, y) in enumerate(centres, 1):
        # The number stands in the corner, so that the spot's colour shows.
        corner, scale = (x - pitch * 15 // 32, y - pitch * 10 // 32), max(pitch / 170, zoom / 4)
        cv2.putText(image, str(number), corner, _FONT, scale, _PALE, 1, cv2.LINE_AA)
    caption = f"|change| {low:g}-{high:g} shown as 0-255"
    cv2.putText(image, caption, (8 * zoom, size[0] - 10 * zoom), _FONT, zoom / 2, _GREY, 1)
    return np.vstack([image, _key(dyes, size[1], zoom)]) if any(dyes) else image


def _key(dyes: Sequence[str], width: int, zoom: int) -> Image:
    """The named dyes by number, in as many columns as fit."""
    names = short_labels(dyes, _KEY_LETTERS)
    entries = [f"{number} {name}" for number, name in enumerate(names, 1) if name]
    n_lines = -(-len(entries) // (width // (zoom * _KEY_COLUMN)))
    key = np.zeros((zoom * (n_lines * _KEY_LINE + 8), width, 3), np.uint8)
    font = cv2.FontFace("sans")
    for index, entry in enumerate(entries):
        column, line = divmod(index, n_lines)
        start = zoom * (8 + column * _KEY_COLUMN), zoom * (line + 1) * _KEY_LINE
        cv2.putText(key, entry, start, _PALE, font, 12 * zoom)
    return key

"""The difference map: each spot drawn on black, in the colour of its absolute change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ordomics.errors import OptionError
from ordomics.sensor.grid import Grid
from ordomics.sensor.images import Floats, encode

if TYPE_CHECKING:
    import plotly.graph_objects as go

_NOISE_LEVELS = 3
_LEAST_TOP = 18
_GREY = (150, 150, 150)
_CAPTION_HEIGHT = 30


def check_range(map_range: Any) -> None:
    if map_range is None:
        return
    ends = np.ravel(map_range)
    if not (len(ends) == 2 and ends.dtype.kind in "iuf" and 0 <= ends[0] < ends[1] <= 255):
        raise OptionError(f"--map-range must be two rising levels of 0 to 255, not {map_range!r}.")


def fitting_range(differences: Floats) -> list[float]:
    """One range for all samples, so that their maps compare. It never makes noise look bright."""
    sizes = np.abs(differences[np.isfinite(differences)])
    top = np.percentile(sizes, 95) if len(sizes) else 0
    return [_NOISE_LEVELS, int(np.clip(np.ceil(top), _LEAST_TOP, 255))]


def difference_map(differences: Floats, grid: Grid, map_range: Sequence[float]) -> NDArray[Any]:
    """An image with its range written below. A spot with no value is a grey cross."""
    pitch = int(np.clip(1500 // max(grid), 12, 64))
    low, high = map_range
    colours = 255 * ((np.abs(differences) - low) / (high - low)).clip(0, 1)
    size = grid.rows * pitch + _CAPTION_HEIGHT, max(grid.cols * pitch, 300), 3
    image = np.zeros(size, np.uint8)
    for colour, (x, y) in zip(colours, (grid.nodes * pitch + pitch // 2).tolist(), strict=True):
        if np.isnan(colour).any():
            cv2.drawMarker(image, (x, y), _GREY, cv2.MARKER_TILTED_CROSS, pitch // 3)
        else:
            cv2.circle(image, (x, y), pitch * 3 // 8, np.rint(colour).tolist(), -1, cv2.LINE_AA)
    caption = f"|change| {low:g}-{high:g} shown as 0-255"
    cv2.putText(image, caption, (8, size[0] - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _GREY, 1)
    return image


def difference_png(differences: Floats, grid: Grid, map_range: Sequence[float]) -> bytes:
    return encode(difference_map(differences, grid, map_range), ".png")


def map_figure(image: NDArray[Any]) -> go.Figure:
    import plotly.graph_objects as go

    hidden = {"visible": False}
    return go.Figure(go.Image(z=image, hoverinfo="skip"), {"xaxis": hidden, "yaxis": hidden})

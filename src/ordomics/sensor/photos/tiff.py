"""TIFF files, in which cameras, scanners and ImageJ lay out one photo in many ways."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ordomics.errors import InputError

_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_YCBCR_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]], np.float32)
_COLOUR_NAMES = ["red", "green", "blue"]
_REMEDY = "Save the photo as one RGB image."


class Stored(NamedTuple):
    """A photo's upright RGB pixels, before they are scaled to the full range of their type."""

    pixels: NDArray[Any]
    bit_depth: int | None = None
    """The bits of each value that are in use, if the file says so."""
    is_inverted: bool = False
    """Whether 0 is white."""


@contextmanager
def open_photo(content: bytes, path: Path) -> Iterator[tifffile.TiffPageSeries]:
    """Give the file's one photo, not yet decoded. Thumbnails and masks do not count."""
    logger = logging.getLogger("tifffile")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with tifffile.TiffFile(io.BytesIO(content)) as file:
            _check_whole(file, len(content))
            photo = max(file.series, key=_area)
            n_frames = sum(
                _n_frames(each)
                for each in file.series
                if each is photo or (4 * _area(each) > _area(photo) and not _is_preview(each))
            )
            if n_frames > 1:
                raise InputError(
                    f"{path} is a stack of {n_frames:,} frames, and not one photo. Save the "
                    "frame that you want as an RGB image of its own."
                )
            yield photo
    finally:
        logger.disabled = was_disabled


def _check_whole(file: tifffile.TiffFile, n_bytes: int) -> None:
    """The library reads what is left of a file, which may be the red page alone."""
    n_images = sum(each.size // each.keyframe.size for each in file.series)
    if n_images < (file.imagej_metadata or {}).get("images", 1):
        raise EOFError
    for page in (page for each in file.series for page in each.pages):
        if page is None or max(np.add(page.dataoffsets, page.databytecounts)) > n_bytes:
            raise EOFError


def _area(series: tifffile.TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def _is_preview(series: tifffile.TiffPageSeries) -> bool:
    return series.keyframe.is_reduced or series.keyframe.is_mask


def _n_channels(series: tifffile.TiffPageSeries) -> int:
    """The samples of a pixel or, in a file with a page for each channel, those pages."""
    if series.keyframe.samplesperpixel == 1 and "C" in series.axes:
        return series.shape[series.axes.index("C")]
    return series.keyframe.samplesperpixel


def _n_frames(series: tifffile.TiffPageSeries) -> int:
    return series.size // (_area(series) * _n_channels(series))


def decode_photo(photo: tifffile.TiffPageSeries, path: Path) -> Stored:
    """Turn what `open_photo` gave into upright RGB."""
    page, pixels = photo.keyframe, photo.asarray()
    size = page.imagelength, page.imagewidth
    if page.axes.endswith("S"):
        pixels = pixels.reshape(*size, -1)
    else:
        pixels = np.moveaxis(pixels.reshape(-1, *size), 0, -1)
    pixels = pixels.view(np.uint8) if pixels.dtype == bool else pixels
    bit_depth, model = _bit_depth(photo), page.photometric
    if pixels.dtype not in (np.uint8, np.uint16):
        return Stored(pixels)
    top = 2 ** (bit_depth or 8 * pixels.itemsize) - 1

    if model == PHOTOMETRIC.PALETTE and page.colormap is not None and pixels.shape[2] < 3:
        colours = page.colormap.T  # Some programs fill it with 8-bit colours.
        colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        pixels, bit_depth = colours[pixels[..., 0]], 8
    elif model in (*_GREYS, PHOTOMETRIC.PALETTE):
        n_alphas = sum(each in _ALPHAS for each in page.extrasamples)
        pixels = pixels[..., _rgb_channels(photo, pixels.shape[2] - n_alphas, path)]
    elif model == PHOTOMETRIC.RGB or (model == PHOTOMETRIC.YCBCR and page.compression in _JPEGS):
        pixels = pixels[..., :3]
    elif model == PHOTOMETRIC.YCBCR:
        centred = pixels[..., :3] - np.array([0, top + 1, top + 1], np.float32) / 2
        pixels = np.rint(centred @ _YCBCR_TO_RGB.T).clip(0, top).astype(pixels.dtype)
    elif model == PHOTOMETRIC.SEPARATED and pixels.shape[2] >= 4:
        light = top - pixels.astype(np.float32)
        pixels = np.rint(light[..., :3] * light[..., 3:4] / top).astype(pixels.dtype)
    else:
        raise InputError(f"{path} holds {getattr(model, 'name', model)} colours. {_REMEDY}")
    pixels = _upright(pixels, page.tags.valueof("Orientation", 1))
    return Stored(pixels, bit_depth, model == PHOTOMETRIC.MINISWHITE)


def _ome_elements(photo: tifffile.TiffPageSeries, name: str) -> list[ElementTree.Element]:
    text = photo.keyframe.parent.ome_metadata
    return ElementTree.fromstring(text).findall(f".//{{*}}{name}") if text else []


def _bit_depth(photo: tifffile.TiffPageSeries) -> int | None:
    """The depth that the file declares. Programs write 16 whatever the camera gave."""
    page = photo.keyframe
    if isinstance(page.bitspersample, tuple):  # The library scales these to 8 bits.
        return 8
    if page.bitspersample != 16:
        return page.bitspersample
    depths = [int(each.get("SignificantBits", 16)) for each in _ome_elements(photo, "Pixels")]
    top = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    # Some programs write the brightest pixel there, or 255 by habit.
    depths += [depth for depth in (10, 12, 14) if top == 2**depth - 1]
    return next((depth for depth in depths if depth < 16), None)


def _rgb_channels(photo: tifffile.TiffPageSeries, n_channels: int, path: Path) -> list[int]:
    """The positions of red, green and blue, among channels that are stored as grey."""
    if n_channels == 1:
        return [0, 0, 0]
    if n_channels != 3:
        raise InputError(f"{path} has {n_channels} channels, not red, green and blue. {_REMEDY}")
    imagej = photo.keyframe.parent.imagej_metadata or {}
    channels = _ome_elements(photo, "Channel")
    names = imagej.get("Labels") or [each.get("Name", "") for each in channels]
    names = [name.casefold() for name in names]
    if sorted(names) == sorted(_COLOUR_NAMES):
        return [names.index(name) for name in _COLOUR_NAMES]
    # OME packs a colour as RGBA, and white is its default.
    packed = [int(each.get("Color", -1)) for each in channels]
    tints = [[number >> shift & 255 for shift in (24, 16, 8)] for number in packed]
    tints = [list(table[:, -1]) for table in imagej.get("LUTs", ())] or tints
    if all(len(set(tint)) == 1 for tint in tints):
        return [0, 1, 2]
    primaries = [np.flatnonzero(tint).tolist() for tint in tints]
    if sorted(primaries) != [[0], [1], [2]]:
        raise InputError(f"{path} has channels in other colours than red, green, blue. {_REMEDY}")
    return [primaries.index([primary]) for primary in range(3)]


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels

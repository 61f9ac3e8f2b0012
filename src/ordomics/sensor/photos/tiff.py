"""TIFF files, in which cameras, scanners and ImageJ lay out one photo in many ways."""

import io
import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ordomics.errors import InputError

_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_BUILT_IN = (
    COMPRESSION.NONE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
)
"""What tifffile decodes without imagecodecs."""
_YCBCR_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]], np.float32)
_COLOUR_NAMES = ["red", "green", "blue"]
_REMEDY = "Save the photo as one RGB image."
INSTALL_EXTRA = 'In a clone of ordomics: pip install ".[photos]"'


class Stored(NamedTuple):
    """A photo's upright RGB pixels, before they are scaled to the full range of their type."""

    pixels: NDArray[Any]
    bit_depth: int | None = None
    """The bits of each value that are in use, if the file says so."""
    is_inverted: bool = False
    """Whether 0 is white."""
    profile: bytes | None = None
    """The ICC profile that says which colours the values stand for."""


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
    if photo.dtype not in (bool, np.uint8, np.uint16):
        return Stored(np.empty(0, photo.dtype))  # The caller refuses it by its type.
    if find_spec("imagecodecs") is None:
        for keyframe in {each.keyframe for each in photo.pages if each and each.keyframe}:
            _do_without_imagecodecs(keyframe, path)
    page, pixels = photo.keyframe, photo.asarray()
    size = page.imagelength, page.imagewidth
    if page.axes.endswith("S"):
        pixels = pixels.reshape(*size, -1)
    else:
        pixels = np.moveaxis(pixels.reshape(-1, *size), 0, -1)
    pixels = pixels.view(np.uint8) if pixels.dtype == bool else pixels
    bit_depth, model = _bit_depth(photo), page.photometric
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
    return Stored(pixels, bit_depth, model == PHOTOMETRIC.MINISWHITE, photo.keyframe.iccprofile)


def _do_without_imagecodecs(page: tifffile.TiffPage, path: Path) -> None:
    """Have Pillow decompress the page's strips or tiles, if they are in LZW or JPEG.

    tifffile still lays them out, since Pillow would cut 16-bit colours to 8 bits.
    """
    kind, bits = page.compression, page.bitspersample
    needs_extra = f"a rare kind of TIFF, which needs the package imagecodecs. {INSTALL_EXTRA}"
    if bits in (1, 8, 16) and kind in _BUILT_IN:
        return
    depths: dict[int, tuple[int, ...]] = {COMPRESSION.LZW: (1, 8, 16), COMPRESSION.JPEG: (8,)}
    if bits not in depths.get(kind, ()) or page.fillorder != 1:
        raise InputError(f"{path} is {needs_extra}")
    if kind == COMPRESSION.JPEG:
        page.subsampling = 1, 1  # The decoder gives every pixel its own colour.
    # tifffile's decoder for plain bytes undoes the predictor and the byte order.
    page.compression = COMPRESSION.NONE
    lay_out = page.decode
    page.compression = kind

    def decode(data: bytes | None, index: int, **options: Any) -> Any:
        depth, height, width, n_samples = lay_out(None, index)[2]
        try:
            if data and kind == COMPRESSION.JPEG:
                data = _from_jpeg(data, options.get("jpegtables"), width, page)
            elif data:
                data = _from_lzw(data, depth * height, math.ceil(width * n_samples * bits / 8))
        except (OSError, SyntaxError, ValueError) as error:
            raise InputError(f"{path} is damaged, or is {needs_extra}") from error
        return lay_out(data, index, **options)

    page.decode = decode


def _from_lzw(data: bytes, n_rows: int, row_bytes: int) -> bytes:
    """Pillow decodes LZW only in a file, so the bytes get the header of an 8-bit grey image."""
    tags = {
        "ImageWidth": row_bytes,
        "ImageLength": n_rows,
        "BitsPerSample": 8,
        "Compression": COMPRESSION.LZW,
        "PhotometricInterpretation": PHOTOMETRIC.MINISBLACK,
        "StripOffsets": 8,
        "StripByteCounts": len(data),
    }
    header = struct.pack("<4sI", b"II*\0", 8 + len(data))
    entries = [struct.pack("<HHII", tifffile.TIFF.TAGS[name], 4, 1, n) for name, n in tags.items()]
    content = b"".join([header, data, struct.pack("<H", len(tags)), *entries, bytes(4)])
    strip = TiffImageFile(io.BytesIO(content))
    # Pillow counts each byte as a pixel, and would refuse to make room for a large strip.
    strip.im = Image.new("L", strip.size, None).im
    return strip.tobytes()


def _from_jpeg(data: bytes, tables: bytes | None, width: int, page: tifffile.TiffPage) -> bytes:
    stream = tables[:-2] + data[2:] if tables else data  # Without the end and start marks between.
    header = JpegImageFile(io.BytesIO(stream))
    if header.width != width:
        raise ValueError("the strip is not as wide as the file says")
    # JPEG's decoder would take unmarked RGB for YCbCr.
    is_rgb = header.mode == "RGB" and page.photometric == PHOTOMETRIC.RGB and not page.is_jfif
    colours = header.mode, "RGB" if is_rgb else ""
    return Image.frombytes(header.mode, header.size, stream, "jpeg", *colours).tobytes()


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

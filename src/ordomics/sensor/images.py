"""Photos as arrays: upright, (height, width, RGB), with x to the right and y down."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from ordomics.errors import InputError, LimitError
from ordomics.io.files import reading

MOST_PIXELS = 120_000_000

Image = NDArray[Any]
"""Of 8 or 16 bits."""

Floats = NDArray[np.float64]


def read_image(path: Path) -> Image:
    with reading(path):
        _check_header(path)
        content = np.fromfile(path, np.uint8)  # OpenCV cannot open every name on Windows.
    # These flags, unlike IMREAD_UNCHANGED, apply the EXIF orientation.
    image = cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if image is None:
        raise InputError(f"{path} is damaged or cut short. Copy it again.")
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path} has {image.dtype} pixels. Save it with 8 or 16 bits a channel.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _check_header(path: Path) -> None:
    for kind in (JpegImageFile, PngImageFile, TiffImageFile):
        # Pillow says SyntaxError of a file in another format.
        with suppress(SyntaxError), path.open("rb") as file:
            width, height = kind(file).size
            if width * height > MOST_PIXELS:
                raise LimitError(
                    f"{path} has {width:,} x {height:,} pixels, and the limit is "
                    f"{MOST_PIXELS:,}. Crop it to the array, or scale it down."
                )
            return
    raise InputError(f"{path} is no JPEG, PNG or TIFF image. Export it as one of these.")


def levels(pixels: Image) -> NDArray[np.float32]:
    """On a scale of 0 to 255, whatever the depth."""
    return pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype).max / 255)


def shrunk(image: Image, longest_side: float) -> Image:
    height, width = image.shape[:2]
    factor = longest_side / max(height, width)
    if factor >= 1:
        return image
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def encode(pixels: NDArray[Any], suffix: str) -> bytes:
    """The content of a ``.png`` or ``.jpg`` file, from levels of 0 to 255."""
    whole = np.clip(np.rint(pixels), 0, 255).astype(np.uint8)
    return cv2.imencode(suffix, cv2.cvtColor(whole, cv2.COLOR_RGB2BGR))[1].tobytes()

"""Photos as arrays: upright, (height, width, RGB), with x to the right and y down."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from ordomics.errors import InputError, LimitError
from ordomics.io.files import reading

MAX_PIXELS = 120_000_000

Image = NDArray[Any]
"""A photo's pixels, with 8 or 16 bits a channel."""

_QUIET = Lock()


def read_image(path: Path) -> Image:
    """Read a JPEG, PNG or TIFF file, and set it upright by its EXIF tag."""
    with reading(path):
        content = path.read_bytes()  # OpenCV cannot open every name on Windows.
    image = None
    with _quietly(), suppress(OSError, cv2.error):
        _check_header(content, path)
        # These flags, unlike IMREAD_UNCHANGED, apply the EXIF orientation.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if image is None:
        raise InputError(f"{path} is damaged or cut short. Copy it again.")
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path} has {image.dtype} pixels. Save it with 8 or 16 bits a channel.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence both libraries' remarks on harmless tags. The switches are global, so it locks."""
    with _QUIET, warnings.catch_warnings(action="ignore"):
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield
        finally:
            cv2.utils.logging.setLogLevel(level)


def _check_header(content: bytes, path: Path) -> None:
    for kind in (JpegImageFile, PngImageFile, TiffImageFile):
        # Pillow raises SyntaxError for a file in another format.
        with suppress(SyntaxError, ValueError):
            width, height = kind(io.BytesIO(content)).size
            if width * height > MAX_PIXELS:
                raise LimitError(
                    f"{path} has {width:,} x {height:,} pixels, and the limit is "
                    f"{MAX_PIXELS:,}. Crop it to the array, or scale it down."
                )
            return
    raise InputError(
        f"{path} is no JPEG, PNG or TIFF image, or is cut short. Export it again as one."
    )


def levels(pixels: Image) -> NDArray[np.float32]:
    """Convert pixels of any bit depth to a scale of 0 to 255."""
    return pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype).max / 255)


def downscaled(image: Image, longest_side: float) -> Image:
    height, width = image.shape[:2]
    factor = longest_side / max(height, width)
    if factor >= 1:
        return image
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def encode(pixels: NDArray[Any], suffix: str) -> bytes:
    """Turn levels of 0 to 255 into the content of a ``.png`` or ``.jpg`` file."""
    whole = np.clip(np.rint(pixels), 0, 255).astype(np.uint8)
    return cv2.imencode(suffix, cv2.cvtColor(whole, cv2.COLOR_RGB2BGR))[1].tobytes()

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
from PIL import ImageCms
from PIL.Image import fromarray
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from ordomics.errors import InputError, LimitError, OptionError, OrdomicsError
from ordomics.io.files import reading
from ordomics.options import option, whole_number
from ordomics.sensor.photos.tiff import INSTALL_EXTRA, Stored, decode_photo, open_photo

MAX_PIXELS = 120_000_000

Image = NDArray[Any]
"""A photo's pixels, with 8 or 16 bits a channel."""

_SRGB = ImageCms.createProfile("sRGB")
_QUIET = Lock()
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CAMERA_DEPTHS = (8, 10, 12, 14)


def check_bit_depth(bit_depth: int | None) -> None:
    if bit_depth is not None and whole_number("bit_depth", bit_depth, 8) > 16:
        raise OptionError(f"{option('bit_depth')} must be from 8 to 16, not {bit_depth}.")


def read_image(path: Path, bit_depth: int | None = None) -> Image:
    """Read a JPEG, PNG, TIFF or HEIC file, set it upright, and convert it to sRGB.

    ``bit_depth`` is the camera's, for a 16-bit file that does not say how many bits it uses.
    """
    with reading(path):
        content = path.read_bytes()  # OpenCV cannot open every name on Windows.
    try:
        with _quietly():
            stored = _decode(content, path)
    except (OrdomicsError, MemoryError):
        raise
    except Exception as error:  # The decoders raise errors of any type on a damaged file.
        raise InputError(f"{path} is damaged or cut short. Copy it again.") from error
    pixels = np.ascontiguousarray(stored.pixels)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path} has {pixels.dtype} pixels. Save it with 8 or 16 bits a channel.")
    full = np.iinfo(pixels.dtype).max
    if (top := 2 ** _depth_of(stored, bit_depth, path) - 1) != full:
        pixels = np.rint(np.arange(top + 1) * (full / top)).astype(pixels.dtype)[pixels]
    pixels = full - pixels if stored.is_inverted else pixels
    return _in_srgb(pixels, stored.profile, path) if stored.profile else pixels


def _in_srgb(pixels: Image, profile: bytes, path: Path) -> Image:
    """A phone's Display P3 gives one colour other values than sRGB does."""
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if source.profile.xcolor_space.strip() != "RGB":
            return pixels
        coarse = pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        converted = ImageCms.profileToProfile(fromarray(coarse), source, _SRGB, intent)
    except ImageCms.PyCMSError as error:
        raise InputError(f"{path} has a damaged colour profile. Export it again.") from error
    if coarse is pixels:
        return np.array(converted)
    # Pillow has no 16-bit colour, so the change of the top 8 bits is added to all 16.
    change = 257 * (np.asarray(converted, np.int32) - coarse)
    return (pixels + change).clip(0, 2**16 - 1).astype(np.uint16)


def _depth_of(stored: Stored, given: int | None, path: Path) -> int:
    """Cameras put 10, 12 or 14 bits into 16, and that looks just like a very dark photo."""
    if stored.pixels.dtype == np.uint8:
        return stored.bit_depth or 8
    brightest = int(stored.pixels.max())
    if stored.bit_depth and brightest < 2**stored.bit_depth:
        return stored.bit_depth
    if given and brightest >= 2**given:
        raise InputError(
            f"{path} has values up to {brightest:,}, too high for {option('bit_depth', given)}."
        )
    if not given and (fitting := [depth for depth in _CAMERA_DEPTHS if brightest < 2**depth]):
        raise InputError(
            f"{path} is a 16-bit file whose values reach only {brightest:,}, so it may hold "
            f"{fitting[0]}-bit data. Give the camera's depth, such as "
            f"{option('bit_depth', fitting[0])}, or {option('bit_depth', 16)} if the photo is "
            "just dark."
        )
    return given or 16


def _decode(content: bytes, path: Path) -> Stored:
    if content.startswith(_TIFF_MARKS):
        with open_photo(content, path) as photo:
            _check_size(photo.keyframe.imagewidth, photo.keyframe.imagelength, path)
            return decode_photo(photo, path)
    if content[4:8] == b"ftyp" and content[8:12] not in (b"avif", b"avis"):
        return _decode_heic(content, path)
    profile = _header(content, path).info.get("icc_profile")
    # These flags, unlike IMREAD_UNCHANGED, apply the EXIF orientation.
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if image is None:
        raise EOFError
    return Stored(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), profile=profile)


def _decode_heic(content: bytes, path: Path) -> Stored:
    """The library gives the primary image, upright, with 10 or 12 bits widened to 16."""
    try:
        import pillow_heif
    except ImportError as error:
        raise InputError(
            f"{path} looks like a HEIC photo, which needs the package pillow-heif. {INSTALL_EXTRA}"
        ) from error
    if not pillow_heif.is_supported(content):
        raise _no_photo(path)
    photo = pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False)
    width, height = photo.size
    _check_size(width, height, path)
    pixels = np.atleast_3d(np.asarray(photo))
    pixels = pixels[..., [0, 1, 2] if pixels.shape[2] > 2 else [0, 0, 0]]
    return Stored(pixels, 8 * pixels.itemsize, profile=photo.info.get("icc_profile"))


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence the libraries' remarks on harmless tags. The switches are global, so it locks."""
    with _QUIET, warnings.catch_warnings(action="ignore"):
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield
        finally:
            cv2.utils.logging.setLogLevel(level)


def _header(content: bytes, path: Path) -> JpegImageFile | PngImageFile:
    for kind in (JpegImageFile, PngImageFile):
        # Pillow raises SyntaxError for a file in another format.
        with suppress(SyntaxError):
            header = kind(io.BytesIO(content))
            _check_size(*header.size, path)
            if getattr(header, "is_animated", False):
                raise InputError(f"{path} is an animation. Save the frame that you want.")
            return header
    raise _no_photo(path)


def _no_photo(path: Path) -> InputError:
    return InputError(
        f"{path} is no JPEG, PNG, TIFF or HEIC image, or is cut short. Export it again as one."
    )


def _check_size(width: int, height: int, path: Path) -> None:
    if width * height > MAX_PIXELS:
        raise LimitError(
            f"{path} has {width:,} x {height:,} pixels, and the limit is {MAX_PIXELS:,}. Crop it "
            "to the array, or scale it down."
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

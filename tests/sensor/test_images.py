import pickle
import subprocess
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

import ordomics
from ordomics import InputError, LimitError
from ordomics.sensor.photos import images
from ordomics.sensor.photos.images import levels, read_image

PIXELS = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (96, 64))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_are_kept(tmp_path, suffix):
    deep = PIXELS.astype(np.uint16) * 256 + 77
    cv2.imwrite(tmp_path / f"a{suffix}", deep[..., ::-1])
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), deep)
    assert levels(np.array([65535, 257], np.uint16)).tolist() == [255, 1]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P"])
def test_other_modes_become_rgb(tmp_path, suffix, mode):
    image = Image.fromarray(PIXELS).convert(mode)
    image.save(tmp_path / f"照片{suffix}")
    assert np.array_equal(read_image(tmp_path / f"照片{suffix}"), image.convert("RGB"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize(("orientation", "quarters"), [(3, 2), (6, 1), (8, 3)])
def test_exif_sets_a_photo_upright(tmp_path, suffix, orientation, quarters):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(PIXELS, quarters)).save(tmp_path / f"a{suffix}", exif=exif)
    assert np.abs(levels(read_image(tmp_path / f"a{suffix}")) - PIXELS).mean() < 4


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("share", [0.02, 0.8])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix, share):
    content = cv2.imencode(suffix, PIXELS)[1].tobytes()
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="cut short"):
        read_image(tmp_path / "cut")


def test_text_is_no_photo(tmp_path):
    (tmp_path / "a.jpg").write_text("sample,before,after\n")
    with pytest.raises(InputError, match=r"a\.jpg.*JPEG, PNG, TIFF"):
        read_image(tmp_path / "a.jpg")


def test_too_many_pixels_are_refused_before_decoding(tmp_path, monkeypatch):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(LimitError, match="96 x 64 pixels"):
        read_image(tmp_path / "a.png")


PLANES = np.moveaxis(PIXELS, 2, 0)
GREY = PIXELS[..., [0, 0, 0]]
WITH_ALPHA = np.dstack([PIXELS, np.full(PIXELS.shape[:2], 100, np.uint8)])
TWELVE_BITS = np.rint(PIXELS * (4095 / 255)).astype(np.uint16)


def composite(*tints):
    tables = [np.outer(tint, np.arange(256)).astype(np.uint8) for tint in tints]
    return {"imagej": True, "metadata": {"axes": "CYX", "mode": "composite", "LUTs": tables}}


def ome(**metadata):
    return {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX", **metadata}}


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}, PIXELS),
        (PLANES * np.uint16(257), composite(*np.eye(3)), PIXELS),
        (PLANES[[2, 0, 1]], composite(*np.eye(3)[[2, 0, 1]]), PIXELS),
        (PLANES[::-1], ome(Channel={"Name": ["Blue", "Green", "Red"]}), PIXELS),
        (PLANES[::-1], ome(Channel={"Color": [65535, 16711935, -16776961]}), PIXELS),
        (np.moveaxis(TWELVE_BITS, 2, 0), ome(SignificantBits=12), PIXELS),
        (PLANES * np.uint16(257), {"photometric": "rgb", "planarconfig": "separate"}, PIXELS),
        (255 - PLANES[0], {"photometric": "miniswhite"}, GREY),
        ((255 - PLANES[0]) * np.uint16(257), {"photometric": "miniswhite"}, GREY),
        (WITH_ALPHA, {"photometric": "rgb", "extrasamples": ["unassalpha"]}, PIXELS),
        (PIXELS, {"bigtiff": True, "byteorder": ">", "tile": (32, 32)}, PIXELS),
        (PIXELS, {"compression": "lzw", "predictor": True}, PIXELS),
        (PIXELS[None], {"photometric": "rgb"}, PIXELS),
        (TWELVE_BITS, {"extratags": [(281, "H", 3, (4095,) * 3)]}, PIXELS),
        (PLANES[0] > 99, {"photometric": "minisblack"}, 255 * (GREY > 99)),
    ],
)
def test_every_layout_of_a_tiff_gives_the_same_colours(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.abs(levels(read_image(tmp_path / "a.tif")) - expected).max() < 0.05


@pytest.mark.parametrize(
    ("mode", "compression"), [("CMYK", None), ("YCbCr", None), ("YCbCr", "jpeg"), ("RGB", "jpeg")]
)
def test_other_colour_models_of_a_tiff(tmp_path, mode, compression):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / "a.tif", compression=compression)
    assert np.abs(levels(read_image(tmp_path / "a.tif")) - PIXELS).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_pillow_turns_it(tmp_path, orientation):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, extratags=[(274, "H", 1, orientation)])
    image = Image.fromarray(PIXELS)
    image.getexif()[274] = orientation
    assert np.array_equal(read_image(tmp_path / "a.tif"), ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("stored", "options", "cause"),
    [
        (np.stack([PIXELS] * 2), {}, "2 frames"),
        (PLANES, {"imagej": True, "metadata": {"axes": "TYX"}}, "3 frames"),
        (PLANES[:2], {"imagej": True, "metadata": {"axes": "CYX"}}, "2 channels"),
        (PLANES, composite((0, 1, 1), (1, 0, 1), (1, 1, 0)), "other colours"),
        (PIXELS, {"photometric": "cielab"}, "CIELAB"),
        (PLANES[0].astype(np.float32), {}, "float32"),
        (TWELVE_BITS, {}, "12-bit data.*bit_depth=12"),
    ],
)
def test_a_tiff_that_is_no_plain_photo_is_refused_with_its_cause(tmp_path, stored, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / "a.tif")


def test_a_thumbnail_is_no_frame_but_an_appended_photo_is(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[::4, ::4])
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, append=True)
    assert np.array_equal(read_image(tmp_path / "a.tif"), PIXELS)
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, append=True)
    with pytest.raises(InputError, match="2 frames"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_composite_that_is_cut_short_is_not_read_as_grey(tmp_path, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PLANES, compression=compression, imagej=True, metadata={"axes": "CYX"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_twelve_bit_photos_are_read_once_their_depth_is_given(tmp_path, suffix):
    photo = np.full((200, 200, 3), 230, np.uint16)
    for name, colour in [("before", (100, 80, 150)), ("after", (100, 120, 120))]:
        for spot in range(9):
            centre = 50 + 50 * (spot % 3), 50 + 50 * (spot // 3)
            cv2.circle(photo, centre, 15, colour if spot == 4 else (160, 20 * spot, 60), -1)
        cv2.imwrite(tmp_path / f"{name}{suffix}", photo[..., ::-1] * 16)
    pair = {name: tmp_path / f"{name}{suffix}" for name in ("before", "after")}
    with pytest.raises(InputError, match="bit_depth=12"):
        ordomics.read_sensor(**pair, grid="3x3")
    with pytest.raises(InputError, match="too high"):
        ordomics.read_sensor(**pair, grid="3x3", bit_depth=10)
    changes = ordomics.read_sensor(**pair, grid="3x3", bit_depth=12, report=False).to_frame()
    assert np.allclose(changes[["s05_R", "s05_G", "s05_B"]], [0, 40, -30], atol=0.3)


def test_alpha_does_not_darken_a_png(tmp_path):
    Image.fromarray(WITH_ALPHA).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png"), PIXELS)


@pytest.mark.parametrize(
    ("mode", "stored", "expected"),
    [
        ("RGB", PIXELS, PIXELS),
        ("RGBA", WITH_ALPHA, PIXELS),
        ("RGB;16", PIXELS * np.uint16(257), PIXELS),
        ("L", PLANES[0], GREY),
    ],
)
def test_heic(tmp_path, mode, stored, expected):
    path = tmp_path / "a.heic"
    pillow_heif.from_bytes(mode, (96, 64), stored.tobytes()).save(path, quality=-1, chroma=444)
    assert np.abs(levels(read_image(path)) - expected).mean() < 1
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


def test_a_heic_photo_is_set_upright_once(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    turned = pillow_heif.from_bytes("RGB", (64, 96), np.rot90(PIXELS).tobytes())
    turned.save(tmp_path / "a.heic", quality=-1, chroma=444, exif=exif.tobytes())
    assert np.abs(levels(read_image(tmp_path / "a.heic")) - PIXELS).mean() < 1


READ_WITHOUT_THE_EXTRA = """
import pathlib, pickle, sys
sys.modules.update(imagecodecs=None, pillow_heif=None)
from ordomics import InputError
from ordomics.sensor.photos.images import read_image
# This stands for a large photo in one strip, whose bytes Pillow would count as pixels.
sys.modules["PIL.Image"].MAX_IMAGE_PIXELS = 1000

def outcome(path):
    try:
        return read_image(path)
    except InputError as error:
        return str(error)

paths = pathlib.Path(sys.argv[1]).iterdir()
pickle.dump({path.name: outcome(path) for path in paths}, sys.stdout.buffer)
"""


def write_common_photos(folder):
    noise = np.random.default_rng(0).integers(0, 2**16, (61, 83, 3), np.uint16)
    for deep in (noise, (noise >> 8).astype(np.uint8)):
        planes = np.moveaxis(deep, 2, 0)
        layouts = {
            "strips": (deep, {"rowsperstrip": 16}),
            "tiles": (deep, {"tile": (32, 48), "bigtiff": True, "byteorder": ">"}),
            "grey": (planes[0], {}),
            "planes": (planes, {"photometric": "rgb", "planarconfig": "separate"}),
            "alpha": (deep[..., [0, 1, 2, 0]], {"photometric": "rgb", "extrasamples": [2]}),
            "imagej": (planes[::-1], composite(*np.eye(3)[::-1])),
            "ome": (planes, ome()),
        }
        codecs = [(None, None), ("packbits", None), ("lzma", None)]
        codecs += [(name, predictor) for name in ("lzw", "zlib") for predictor in (None, True)]
        for layout, (stored, options) in layouts.items():
            takes_jpeg = deep.itemsize == 1 and layout != "alpha"
            for name, predictor in codecs + [("jpeg", None)] * takes_jpeg:
                path = folder / f"{layout} {deep.dtype} {name} {predictor}.tif"
                tifffile.imwrite(path, stored, compression=name, predictor=predictor, **options)
        for suffix in (".png", ".tif"):
            cv2.imwrite(folder / f"opencv {deep.dtype}{suffix}", deep)
    for mode in ("1", "L", "P", "RGB", "RGBA", "CMYK", "YCbCr"):
        for name in ("tiff_lzw", "jpeg")[: 1 if mode in ("1", "P") else 2]:
            image = Image.fromarray(deep).convert(mode)
            image.save(folder / f"pillow {mode} {name}.tif", compression=name, strip_size=4000)
    Image.fromarray(deep).save(folder / "photo.jpg")
    # Some scanners say only in the TIFF that a JPEG holds RGB. A JFIF mark overrules that.
    marked = folder / "marked.tif"
    tifffile.imwrite(marked, deep, compression="jpeg", subsampling=(1, 1))
    with tifffile.TiffFile(marked, mode="r+") as file:
        file.pages.first.tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.RGB)
    (folder / "unmarked.tif").write_bytes(marked.read_bytes().replace(b"JFIF", b"none"))


def test_without_the_extra_a_photo_has_the_same_pixels_or_names_the_extra(tmp_path):
    write_common_photos(tmp_path)
    common = {path.name: read_image(path) for path in tmp_path.iterdir()}
    for name in ("zstd", "jpeg2000", "webp"):
        tifffile.imwrite(tmp_path / name, PIXELS, compression=name)
    tifffile.imwrite(tmp_path / "12-bit JPEG", TWELVE_BITS, compression="jpeg", bitspersample=12)
    tifffile.imwrite(tmp_path / "packed", TWELVE_BITS[..., 0], bitspersample=12)
    pillow_heif.from_bytes("RGB", (96, 64), PIXELS.tobytes()).save(tmp_path / "a.heic")
    rare = {path.name for path in tmp_path.iterdir() if path.name not in common}
    assert all(read_image(tmp_path / name).shape == PIXELS.shape for name in rare)
    content = (tmp_path / "opencv uint16.tif").read_bytes()
    (tmp_path / "damaged").write_bytes(content[:500] + b"\xff" * 500 + content[1000:])

    command = [sys.executable, "-c", READ_WITHOUT_THE_EXTRA, tmp_path]
    outcomes = pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for name, pixels in common.items():
        np.testing.assert_array_equal(outcomes[name], pixels, name, strict=True)
    assert {name for name in rare if '".[photos]"' in outcomes[name]} == rare
    assert "damaged" in outcomes["damaged"].removeprefix(str(tmp_path / "damaged"))


def wide_profile():
    """sRGB with its red and green primaries swapped, which is as plain a change as any."""
    usual = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return usual.replace(b"rXYZ", b"....").replace(b"gXYZ", b"rXYZ").replace(b"....", b"gXYZ")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".heic"])
def test_a_photo_is_converted_from_its_colour_profile(tmp_path, suffix):
    path, photo = tmp_path / f"a{suffix}", Image.fromarray(PIXELS[..., [1, 0, 2]])
    options = {".jpg": {"quality": 100, "subsampling": 0}, ".heic": {"quality": -1, "chroma": 444}}
    photo = pillow_heif.from_pillow(photo) if suffix == ".heic" else photo
    photo.save(path, icc_profile=wide_profile(), **options.get(suffix, {}))
    np.testing.assert_allclose(read_image(path), PIXELS, atol=5)


def test_sixteen_bits_are_converted_too_and_a_damaged_profile_is_named(tmp_path):
    deep = PIXELS.astype(np.uint16) * 256 + 77
    tifffile.imwrite(tmp_path / "a.tif", deep[..., [1, 0, 2]], iccprofile=wide_profile())
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), deep, atol=520)
    Image.fromarray(PIXELS).save(tmp_path / "b.png", icc_profile=b"nonsense")
    with pytest.raises(InputError, match="colour profile"):
        read_image(tmp_path / "b.png")

import cv2
import numpy as np
import pytest
from PIL import Image

from ordomics import InputError, LimitError
from ordomics.sensor import images
from ordomics.sensor.images import levels, read_image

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
    with pytest.raises(InputError, match="no JPEG, PNG or TIFF"):
        read_image(tmp_path / "a.jpg")


def test_too_many_pixels_are_refused_before_decoding(tmp_path, monkeypatch):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(LimitError, match="96 x 64 pixels"):
        read_image(tmp_path / "a.png")

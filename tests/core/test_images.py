import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from orchardeye import OrchardeyeError
from orchardeye.core.images import Picture, encode, find_images, read_raw, write_image

RAMP = np.dstack(np.broadcast_arrays(*np.ogrid[:120, :203], 200)).astype(np.uint8)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_at_every_size(orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    Image.fromarray(RAMP).save(file, "JPEG", exif=exif, quality=95)
    upright = ImageOps.exif_transpose(Image.open(file))
    picture = Picture(file.getvalue())
    small = (upright.width // 3, upright.height // 3)
    assert picture.size == upright.size
    assert abs(picture.rgb - np.array(upright, int)).mean() < 1
    assert abs(picture.resized(small) - np.array(upright.resize(small), int)).mean() < 2


@pytest.mark.parametrize("padding", [b"", bytes(5000)], ids=["cut", "reserved"])
def test_half_copied_jpeg_is_named(tmp_path, padding):
    whole = encode(np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8), ".jpg")
    (tmp_path / "half.jpg").write_bytes(whole[: len(whole) // 2] + padding)
    with pytest.raises(OrchardeyeError, match=r"half\.jpg.*incomplete"):
        Picture.of(tmp_path / "half.jpg").resized((40, 40))


def test_data_after_a_whole_jpeg_is_harmless():
    whole = encode(RAMP, ".jpg")
    assert np.array_equal(Picture(whole + b"a film\0\0").rgb, Picture(whole).rgb)


@pytest.mark.filterwarnings("ignore:Image size")
def test_too_many_pixels_are_refused_from_the_header():
    content = bytearray(encode(RAMP, ".jpg"))
    size_at = content.index(b"\xff\xc0") + 5
    content[size_at : size_at + 4] = (13_000).to_bytes(2) * 2
    with pytest.raises(OrchardeyeError, match="150 megapixels"):
        Picture(bytes(content))


@pytest.mark.parametrize("array", [RAMP[..., 0], RAMP / 255, RAMP[:0]])
def test_arrays_must_be_rgb_bytes(array):
    with pytest.raises(OrchardeyeError, match="expected RGB uint8"):
        Picture(array)


def test_sixteen_bits_survive_a_non_ascii_path(tmp_path):
    depth = np.array([[0, 1, 65535]], np.uint16)
    write_image(tmp_path / "깊이.png", depth)
    assert np.array_equal(read_raw(tmp_path / "깊이.png"), depth)


def test_folders_give_their_images_once(tmp_path):
    (tmp_path / "row").mkdir()
    for name in ("a.JPG", "._a.JPG", "notes.txt", "row/b.png"):
        (tmp_path / name).touch()
    found = find_images([tmp_path, tmp_path / "a.JPG"])
    assert found == [tmp_path / "a.JPG", tmp_path / "row/b.png"]

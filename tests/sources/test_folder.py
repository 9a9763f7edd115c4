import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.recordings import flat, raw_calibration, write_folder

from orchardeye import OrchardeyeError, open_source
from orchardeye.core.images import read_raw, write_image
from orchardeye.robot.sources.depth_png import read_depth

HEADER = "frame,time_s,x,y,z,qx,qy,qz,qw\n"
CLEAN = HEADER + "001,0.5,1.5,0,0,0,0,0.6,0.8\n002,0.75,2,0,0,0,0,0,1\n"


def read(folder):
    with open_source(folder) as frames:
        return list(frames)


def test_stills_come_in_natural_order_without_times(tmp_path):
    frames = read(write_folder(tmp_path, ["2", "10"]))
    assert [(frame.name, frame.time_s, frame.depth.max()) for frame in frames] == [
        ("2", None, 1000),
        ("10", None, 1001),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").upper(),
        "Row 4, east side\n\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("\n00", "\n"),
        CLEAN.replace("001", "color/001.JPG"),
        HEADER + "".join(reversed(CLEAN.splitlines(keepends=True)[1:])),
        "note,qw,qz,qy,qx,z,y,x,Time s,frame\nwet,.8,.6,0,0,0,0,1.5,.5,001\n,1,0,0,0,0,0,2,.75,002",
    ],
)
def test_frames_csv_as_people_save_it(tmp_path, text):
    (write_folder(tmp_path, ["001", "002"]) / "frames.csv").write_text(text, "utf-8", newline="")
    first, second = read(tmp_path)
    assert (first.name, first.time_s, second.name, second.time_s) == ("001", 0.5, "002", 0.75)
    np.testing.assert_allclose(first.pose[:2], [[0.28, -0.96, 0, 1.5], [0.96, 0.28, 0, 0]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("time_s", "time_ms"), "no header"),
        (CLEAN.replace("0.75", "soon"), "line 3: time_s must be a number"),
        (CLEAN.replace("0.75", "nan"), "line 3: time_s must be a number"),
        (CLEAN.replace("0.75", '"1,234"'), "line 3: time_s must be a number"),
        (CLEAN.replace(".", ","), "line 2: more cells"),
        (CLEAN.replace("002", "1"), "listed twice"),
        (CLEAN.replace(",qw", ",w"), "columns qw"),
        (CLEAN.replace("0,1\n", "0,0\n"), "line 3: .* length 1"),
        (CLEAN.replace("2,0,0,0,0,0,1", ""), "line 3: x must be a number"),
    ],
)
def test_a_doubtful_frames_csv_is_refused(tmp_path, text, cause):
    (write_folder(tmp_path, ["001", "002"]) / "frames.csv").write_text(text)
    with pytest.raises(OrchardeyeError, match=f"frames.csv.*{cause}"):
        read(tmp_path)


def test_incomplete_frames_are_skipped_and_counted(tmp_path, caplog):
    write_folder(tmp_path, "abcd")
    (tmp_path / "frames.csv").write_text("frame,time_s\na,0\nb,1\nc,2\n")
    (tmp_path / "depth/b.png").unlink()
    with open_source(tmp_path) as frames:
        assert ([frame.name for frame in frames], frames.count, frames.dropped) == (
            ["a", "c"],
            2,
            2,
        )
    assert "b has no image in depth/; d has no row in frames.csv" in caplog.text


@pytest.mark.parametrize(("depth_size", "raw"), [((640, 576), True), ((1280, 720), False)])
def test_a_raw_calibration_gets_its_modes_from_the_images(tmp_path, depth_size, raw):
    (write_folder(tmp_path, "a", (1280, 720), depth_size) / "camera.json").unlink()
    (tmp_path / "calibration.json").write_text(raw_calibration())
    camera = read(tmp_path)[0].camera
    assert (camera.color.size, camera.depth is not None) == ((1280, 720), raw)


def test_infrared_is_read_only_when_asked_for(tmp_path):
    write_image(write_folder(tmp_path) / "ir/a.png", flat((64, 48), 7))
    (tmp_path / "ir/b.png").write_bytes(b"damaged")
    first, second = read(tmp_path)
    assert first.ir.max() == first.picture.ir.max() == 7
    with pytest.raises(OrchardeyeError, match=r"b\.png"):
        _ = second.ir


def halve(path):
    path.write_bytes(path.read_bytes()[:-30])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("color/b.jpg", halve, "damaged"),
        ("depth/b.png", halve, "damaged"),
        ("depth/b.png", lambda path: write_image(path, np.ones((48, 64), np.uint8)), "8-bit"),
        ("depth/b.png", lambda path: write_image(path, flat((32, 24), 1)), "32x24"),
        ("camera.json", halve, "JSON"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, damage, cause):
    damage(write_folder(tmp_path) / name)
    with pytest.raises(OrchardeyeError, match=f"{name}.*{cause}"):
        read(tmp_path)


def test_what_is_no_source_is_named(tmp_path):
    with pytest.raises(OrchardeyeError, match="kinekt: no such file"):
        open_source("kinekt")
    with pytest.raises(OrchardeyeError, match=r"no camera\.json"):
        open_source(tmp_path)


@given(seed=st.integers(0, 10**6), levels=st.sampled_from([3, 256]))
def test_the_quick_png_reader_agrees_with_libpng(tmp_path_factory, seed, levels):
    def chunk(kind, content):
        return struct.pack(
            f">I{len(content) + 4}sI", len(content), kind + content, zlib.crc32(kind + content)
        )

    random = np.random.default_rng(seed)
    width, height = random.integers(1, 40, 2)
    rows = random.integers(0, levels, (height, 1 + 2 * width), np.uint8)
    rows[:, 0] = random.integers(0, 5, height)  # Any bytes are valid under any filter.
    packed = zlib.compress(rows.tobytes())
    path = tmp_path_factory.getbasetemp() / "filters.png"
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 16, 0, 0, 0, 0))
        + chunk(b"IDAT", packed[:5])
        + chunk(b"IDAT", packed[5:])
        + chunk(b"IEND", b"")
    )
    np.testing.assert_array_equal(read_depth(path), read_raw(path))

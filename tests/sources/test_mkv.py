import json
from hashlib import sha256

import pytest
from sources.recordings import write_mkv

from orchardeye import OrchardeyeError, open_source


def slots_and_dropped(path):
    with open_source(path) as frames:
        found = [(frame.time_s, frame.depth.max() - 1000) for frame in frames]
    assert all(time_s == pytest.approx(slot * 0.04) for time_s, slot in found)
    return [slot for _, slot in found], frames.dropped


@pytest.mark.parametrize("name", ["recording", "synthetic-gaps"])
def test_captures_equal_the_sdks(data, name, caplog):
    folder = data / "kinect-sdk" / name
    captures = json.loads((folder / "sdk_values.json").read_text())["captures"]
    whole = [capture for capture in captures if capture["color"] and capture["depth"]]
    with open_source(folder / "recording.mkv") as frames:
        for frame, capture in zip(frames, whole, strict=True):
            assert frame.time_s == capture["color"]["timestamp_usec"] / 1e6
            for track in ("color", "depth", "ir"):
                assert sha256(getattr(frame, track)).hexdigest() == capture[track]["sha256"]
    assert frames.dropped == len(captures) - len(whole)
    assert "cut short" not in caplog.text


def test_a_killed_recorders_file_keeps_its_times(data, tmp_path):
    content = (data / "kinect-sdk/synthetic-gaps/recording.mkv").read_bytes()
    # The SDK reserves space ahead of the tracks for its index and header, and fills it last.
    start = content.index(bytes.fromhex("114d9b74"))
    end = content.rindex(bytes.fromhex("1654ae6b"), 0, content.index(b"COLOR"))
    void = b"\xec" + (0x4000 | end - start - 3).to_bytes(2) + bytes(end - start - 3)
    (tmp_path / "killed.mkv").write_bytes(content[:start] + void + content[end:])
    first, second, _ = open_source(tmp_path / "killed.mkv")
    assert second.time_s - first.time_s == pytest.approx(2 / 30, abs=1e-5)


@pytest.mark.parametrize("delay_ms", [0, 30])
def test_images_are_paired_by_time(tmp_path, delay_ms):
    slots = ["c", "d", "cd", "", "td", "cd", *"c" * 20, "cd", "d"]
    assert slots_and_dropped(write_mkv(tmp_path / "a.MKV", slots, delay_ms)) == ([2, 5, 26], 24)


def test_what_is_whole_of_a_cut_file_is_used(tmp_path, caplog):
    path = write_mkv(tmp_path / "a.mkv", ["cd"] * 10)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.45)])
    assert slots_and_dropped(path)[0] == [0, 1, 2, 3]
    assert "cut short" in caplog.text


def test_uncompressed_colour_comes_as_rgb(tmp_path):
    [frame] = open_source(write_mkv(tmp_path / "a.mkv", ["cd"], color="rawvideo"))
    assert frame.color[0, 0].tolist() == [30, 20, 10]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(b""), "no MKV"),
        (lambda path: path.write_bytes(b"text" * 999), "no MKV"),
        (lambda path: write_mkv(path, ["cd"], attach=False), "no calibration"),
        (lambda path: write_mkv(path, ["c", "d"]), "no capture"),
    ],
)
def test_an_unusable_recording_is_named(tmp_path, make, cause):
    make(tmp_path / "a.mkv")
    with pytest.raises(OrchardeyeError, match=f"a.mkv: .*{cause}"):
        list(open_source(tmp_path / "a.mkv"))

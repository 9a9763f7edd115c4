"""Made-up calibrations, RGB-D folders and Kinect recordings."""

import json
from fractions import Fraction

import av
import numpy as np

from orchardeye.core.images import encode, write_image
from orchardeye.robot.camera import Camera
from orchardeye.robot.lens import Lens

SMALL = Camera(Lens(64, 48, 50, 50, 31.5, 23.5))
MILLISECOND = Fraction(1, 1000)
MUXING = {"allow_raw_vfw": "1", "write_crc32": "0"}


def raw_calibration():
    def sensor(place, size, focal, shift):
        return {
            "Location": f"CALIBRATION_CameraLocation{place}",
            "Intrinsics": {
                "ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
                "ModelParameters": [0.5, 0.5, *focal, 0.05, *[0] * 9],
            },
            "Rt": {"Rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1], "Translation": [shift, 0, 0]},
            "SensorWidth": size[0],
            "SensorHeight": size[1],
            "MetricRadius": 0,
        }

    cameras = [
        sensor("D0", (1024, 1024), (0.5, 0.5), 0),
        sensor("PV0", (4096, 3072), (0.48, 0.64), -0.032),
    ]
    return json.dumps({"CalibrationInformation": {"Cameras": cameras}})


def jpeg(size, level=128):
    return encode(np.full((size[1], size[0], 3), level, np.uint8), ".jpg")


def flat(size, value):
    return np.full(size[::-1], value, np.uint16)


def write_folder(folder, stems=("a", "b"), color_size=(64, 48), depth_size=(64, 48)):
    """Frame k has depth 1000 + k."""
    SMALL.save(folder / "camera.json")
    (folder / "color").mkdir()
    for index, stem in enumerate(stems):
        (folder / "color" / f"{stem}.jpg").write_bytes(jpeg(color_size))
        write_image(folder / "depth" / f"{stem}.png", flat(depth_size, 1000 + index))
    return folder


def write_mkv(path, slots, delay_ms=0, color="mjpeg", attach=True):
    """A capture every 40 ms. Each slot lists its images: c, d, or t for a torn JPEG."""
    with av.open(str(path), "w", format="matroska", options=MUXING) as container:
        container.metadata["K4A_DEPTH_DELAY_NS"] = str(delay_ms * 10**6)
        tracks = {}
        for title, codec, pixels, size in (
            ("DEPTH", "rawvideo", "gray16be", (320, 288)),
            ("COLOR", color, "yuvj420p" if color == "mjpeg" else "bgra", (1280, 720)),
        ):
            stream = tracks[title] = container.add_stream(codec, rate=25)
            context = stream.codec_context
            context.width, context.height, context.pix_fmt = *size, pixels
            stream.metadata["title"] = title
        if attach:
            container.add_attachment("calibration.json", "text/plain", raw_calibration().encode())

        def add(title, content, time_ms):
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe = tracks[title], MILLISECOND, True
            packet.pts = packet.dts = time_ms
            container.mux(packet)

        picture = jpeg((1280, 720)) if color == "mjpeg" else bytes([10, 20, 30, 255]) * 1280 * 720
        for index, slot in enumerate(slots):
            if "c" in slot or "t" in slot:
                add("COLOR", picture if "c" in slot else picture[:5000], 40 * index)
            if "d" in slot:
                depth = flat((320, 288), 1000 + index).astype(">u2")
                add("DEPTH", depth.tobytes(), 40 * index + delay_ms)
    # FFmpeg leaves the bitmap header's FourCC empty, where the Kinect's recorder names its format.
    header = b"\x01\x00\x10\x00"
    path.write_bytes(path.read_bytes().replace(header + bytes(4), header + b"b16g", 1))
    return path

"""An Azure Kinect recording, read without the SDK."""

import logging
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.robot.camera import Camera
from orchardeye.robot.frame import Frame
from orchardeye.robot.naming import naming
from orchardeye.robot.sources.base import Source
from orchardeye.robot.sources.jpeg import whole_jpeg

log = logging.getLogger(__name__)

_TRACKS = {"COLOR": "color", "DEPTH": "depth", "IR": "ir", "DEPTH_IR": "ir"}
# The earliest recorders labelled little-endian depth as YUY2.
_RAW_DEPTH = {"gray16be": ">u2", "gray16le": "<u2", "yuyv422": "<u2"}
_LONGEST_WAIT = 16
"""Images of one track to hold while another is silent."""

type Capture = dict[str, tuple[float, av.Packet]]
"""The time and the image of each track that has one."""


class MkvSource(Source):
    """`time_s` is the camera's own clock at the colour image."""

    def __init__(self, path: Path):
        self._path = path
        with self._open() as container:
            tracks = _tracks(container).values()
            if missing := [name for name in ("color", "depth") if name not in tracks]:
                raise OrchardeyeError(
                    f"{path}: has no readable {missing[0].upper()} track; "
                    "a Kinect recording with both colour and depth is needed"
                )
            attached = {file.name: file.data for file in container.streams.attachments}
        if "calibration.json" not in attached:
            raise OrchardeyeError(f"{path}: holds no calibration.json, so depth has no meaning")
        self.camera = Camera.parse(attached["calibration.json"], f"{path}: calibration.json")

    def __iter__(self) -> Iterator[Frame]:
        delivered = self.dropped = 0
        with self._open() as container:
            for capture in self._captures(container):
                with naming(self._path):
                    frame = self._frame(capture, f"{delivered:06d}")
                if frame is None:
                    self.dropped += 1
                else:
                    delivered += 1
                    yield frame
        if not delivered:
            raise OrchardeyeError(f"{self._path}: no capture has whole colour and depth images")
        if self.dropped:
            log.warning(
                "%s: skipped %d captures that lack colour or depth", self._path, self.dropped
            )

    def _open(self) -> InputContainer:
        try:
            return av.open(str(self._path.absolute()), format="matroska")
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, PermissionError) else "damaged, or no MKV"
            raise OrchardeyeError(f"{self._path}: {cause}") from error

    def _captures(self, container: InputContainer) -> Iterator[Capture]:
        """Group images as the SDK does: the earliest, and others within half a period of it."""
        rate = next(iter(_tracks(container))).average_rate or 30
        queues: dict[str, deque] = {track: deque() for track in _tracks(container).values()}

        def take() -> Capture:
            limit = min(queue[0][0] for queue in queues.values() if queue) + 0.5 / rate
            return {
                track: queue.popleft()
                for track, queue in queues.items()
                if queue and queue[0][0] < limit
            }

        for track, time_s, packet in self._images(container, float(1 / rate)):
            queues[track].append((time_s, packet))
            while all(queues.values()) or len(queues[track]) > _LONGEST_WAIT:
                yield take()
        while any(queues.values()):
            yield take()

    def _images(
        self, container: InputContainer, period_s: float
    ) -> Iterator[tuple[str, float, av.Packet]]:
        """Each image, with its track and the time of the colour image that it belongs to."""
        tracks, tags = _tracks(container), container.metadata
        try:
            start_s = int(tags.get("K4A_START_OFFSET_NS", 0)) / 1e9
            delay_s = int(tags.get("K4A_DEPTH_DELAY_NS", 0)) / 1e9
        except ValueError as error:
            raise OrchardeyeError(f"{self._path}: its K4A time tags are damaged") from error
        # A killed recorder never wrote the header that says its ticks are microseconds.
        killed = container.duration is None and "encoder" not in map(str.lower, tags)
        reached_s, by_index = 0.0, {stream.index: track for stream, track in tracks.items()}
        try:
            for packet in container.demux(*tracks):
                if packet.size and packet.pts is not None:
                    track = by_index[packet.stream_index]
                    reached_s = packet.pts / 1e6 if killed else float(packet.pts * packet.time_base)
                    yield track, start_s + reached_s - (track != "color") * delay_s, packet
        except av.FFmpegError as error:
            log.warning("%s: unreadable after %.1f s: %s", self._path, reached_s, error.strerror)
        else:
            if killed or reached_s + 2 * period_s < (container.duration or 0) / av.time_base:
                log.warning("%s: cut short after %.1f s", self._path, reached_s)

    def _frame(self, capture: Capture, name: str) -> Frame | None:
        if "color" not in capture or "depth" not in capture:
            return None
        time_s, packet = capture["color"]
        color: Picture | NDArray | None
        if _codec(packet).name == "mjpeg":
            color = whole_jpeg(packet, f"{self._path}, frame {name}")
        else:
            color = _decoded(packet, "rgb24")
        depth = _gray(capture["depth"][1])
        if color is None or depth is None:
            return None
        ir = _gray(capture["ir"][1]) if "ir" in capture else None
        return Frame(
            color, depth, self.camera, round(time_s, 6), ir, None, name, None, self.dropped
        )


def _tracks(container: InputContainer) -> dict[av.VideoStream, str]:
    titles = {stream: stream.metadata.get("title") for stream in container.streams.video}
    return {
        stream: _TRACKS[title]
        for stream, title in titles.items()
        if title in _TRACKS and stream.codec_context  # A track in an unknown codec has none.
    }


def _codec(packet: av.Packet) -> av.VideoCodecContext:
    assert isinstance(packet.stream, av.VideoStream)
    return packet.stream.codec_context


def _gray(packet: av.Packet) -> NDArray | None:
    codec = _codec(packet)
    if codec.name != "rawvideo" and (codec.pix_fmt or "").startswith("gray16"):
        return _decoded(packet, "gray16le")
    if codec.name != "rawvideo" or codec.pix_fmt not in _RAW_DEPTH:
        raise OrchardeyeError(f"a depth track is {codec.pix_fmt}, not 16-bit; was it converted?")
    if packet.size != codec.width * codec.height * 2:
        return None
    stored = np.frombuffer(packet, _RAW_DEPTH[codec.pix_fmt])
    return stored.reshape(codec.height, codec.width).astype(np.uint16)


def _decoded(packet: av.Packet, pixel_format: str) -> NDArray | None:
    try:
        images = packet.decode()
    except av.FFmpegError:
        return None
    return images[0].to_ndarray(format=pixel_format) if images else None

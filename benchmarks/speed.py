"""JPEG bytes and depth to 3D points: orchardeye beside the peer, in one run.

Each stack has a process of its own, so that neither changes the other's threads or memory.
They take turns, and the median of the rounds is reported.
"""

import argparse
import os
import resource
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import peer
import raw_depth
from numpy.typing import NDArray

from orchardeye import Frame, Picker, open_source


class Input(NamedTuple):
    folder: str
    calibration: Path | None
    """Of the Kinect whose raw depth stands in for the folder's."""
    sdk: Path | None


@cache
def recorded(source: Input) -> list[Frame]:
    with open_source(source.folder) as opened:
        frames = list(islice(opened, 8))
    if frames[0].camera.depth or not frames[0].picture.is_jpeg:
        raise SystemExit(f"{source.folder}: the peer needs JPEG colour and registered depth")
    if source.calibration:
        return [raw_depth.unregistered(frame, source.calibration) for frame in frames]
    return frames


def fresh(source: Input, count: int) -> Iterator[Frame]:
    """New frames from the same bytes, so that nothing decoded or found is used twice."""
    for frame in islice(cycle(recorded(source)), count):
        yield Frame(frame.color, frame.depth, frame.camera)


@cache
def picker() -> Picker:
    return Picker(crop="apple")


def our_boxes(source: Input) -> list[NDArray]:
    return [scene.detections.boxes for scene in picker().stream(recorded(source))]


def stream_seconds(source: Input, count: int) -> float:
    began = time.perf_counter()
    for _ in picker().stream(fresh(source, count)):
        pass
    return (time.perf_counter() - began) / count


def locate_seconds(source: Input, count: int) -> float:
    began = time.perf_counter()
    for frame in fresh(source, count):
        picker().locate(frame)
    return (time.perf_counter() - began) / count


def export_peer(source: Input, folder: Path) -> None:
    peer.export(folder, recorded(source))


@cache
def loaded_peer(source: Input, folder: Path) -> peer.Peer:
    return peer.Peer(
        folder, source.sdk and raw_depth.SdkRegistration(source.sdk, source.calibration)
    )


def peer_seconds(source: Input, count: int, folder: Path, boxes: list[NDArray]) -> float:
    stack = loaded_peer(source, folder)
    began = time.perf_counter()
    for frame, found in islice(cycle(zip(recorded(source), boxes, strict=True)), count):
        stack.locate(frame, found)
    return (time.perf_counter() - began) / count


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("forkserver"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="an RGB-D folder")
    parser.add_argument("--frames", type=int, default=100, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the peer's export")
    parser.add_argument(
        "--raw",
        nargs=2,
        type=Path,
        default=(None, None),
        metavar=("CALIBRATION.json", "LIBK4A.so"),
        help="start from raw depth, which the peer registers with the Kinect SDK",
    )
    options = parser.parse_args()
    source = Input(options.source, *options.raw)

    with (
        TemporaryDirectory() as scratch,
        process() as streams,
        process() as locates,
        process() as peers,
    ):
        os.environ["YOLO_CONFIG_DIR"] = scratch
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        with process() as setup:  # This also compiles our kernels, if no earlier run has.
            boxes = setup.submit(our_boxes, source).result()
            if not (folder / peer.EXPORT).exists():
                setup.submit(export_peer, source, folder).result()
        stacks = {
            "peer": (peers, peer_seconds, folder, boxes),
            "Picker.stream": (streams, stream_seconds),
            "Picker.locate": (locates, locate_seconds),
        }
        seconds: dict[str, list[float]] = {name: [] for name in stacks}
        for count in [10] + [options.frames] * options.rounds:
            for name, (worker, timed, *more) in stacks.items():
                seconds[name].append(worker.submit(timed, source, count, *more).result())
        medians = {name: statistics.median(rounds[1:]) for name, rounds in seconds.items()}
        print(
            f"{statistics.mean(map(len, boxes)):.0f} fruit a frame, {os.process_cpu_count()} cores"
        )
        for name, median in medians.items():
            memory = stacks[name][0].submit(peak_megabytes).result()
            print(
                f"{name:14} {1 / median:5.1f} frames/s {median * 1000:5.1f} ms "
                f"{medians['peer'] / median:5.2f}x {memory:5.0f} MB"
            )


if __name__ == "__main__":
    main()

"""`orchardeye pick` beside the Python API on one recording: rate, first result and memory."""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

API = """
import sys
from orchardeye import Picker, open_source

with open_source(sys.argv[1]) as frames:
    for scene in Picker(crop="apple").stream(frames):
        print(flush=True)
"""
WARM_UP = 10


def repeated(source: Path, folder: Path, frames: int) -> None:
    """A longer recording, of links to the source's files."""
    (folder / "camera.json").symlink_to(source / "camera.json")
    for part in "color", "depth":
        (folder / part).mkdir()
        for number, file in zip(range(frames), cycle(sorted((source / part).iterdir()))):
            (folder / part / f"{number:06}{file.suffix}").symlink_to(file)


def timed(command: list) -> tuple[float, float]:
    """Seconds to the first line, and lines a second once it is under way."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        times = [time.perf_counter() for _ in process.stdout]
    return times[0] - began, (len(times) - WARM_UP - 1) / (times[-1] - times[WARM_UP])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an RGB-D folder")
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        repeated(options.source.resolve(), Path(folder), options.frames)
        commands = {
            "pick": [Path(sys.executable).with_name("orchardeye"), "pick", folder, "--crop=apple"],
            "Python": [sys.executable, "-c", API, folder],
        }
        rounds = [[timed(command) for command in commands.values()] for _ in range(options.rounds)]
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        first_s, rate = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:7} {rate:5.1f} frames/s, the first after {first_s:.2f} s")
    print(f"at most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()

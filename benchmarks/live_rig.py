"""What the live benchmarks share: the tests' stand-in Kinect, and a viewer in its own process."""

import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

sys.path.append(str(Path(__file__).parents[1] / "tests/sources/standin"))

import pyk4a


def plug_in(frames: Iterable, speed: float = 1) -> pyk4a.Unit:
    """Make `open_source("kinect")` play these frames forwards and backwards without end."""
    frames = list(frames)
    with tempfile.TemporaryDirectory() as folder:
        frames[0].camera.save(path := Path(folder, "camera.json"))
        calibration = path.read_text()
    images = [(frame.color, frame.depth) for frame in frames + frames[-2:0:-1]]
    pyk4a.UNITS[:] = [pyk4a.Unit(calibration, images, speed=speed)]
    return pyk4a.UNITS[0]


@contextmanager
def watching(url: str, layer: str = "color") -> Iterator:
    """Ask for scenes as the page does. Yields the count received, as `.value`."""
    context = get_context("spawn")
    received = context.Value("i", 0, lock=False)
    viewer = context.Process(target=_watch, args=(url, layer, received), daemon=True)
    viewer.start()
    try:
        yield received
    finally:
        viewer.terminate()


def _watch(url: str, layer: str, received) -> None:
    direct, tag = build_opener(ProxyHandler({})), ""
    while True:
        with direct.open(f"{url}scene?{urlencode({'layer': layer, 'after': tag})}") as response:
            if response.read():
                tag = response.headers["ETag"]
                received.value += 1
        time.sleep(0.01)

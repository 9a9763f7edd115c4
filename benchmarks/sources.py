"""How fast a source is read, and recorded, with nothing else running."""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice

from orchardeye import open_source
from orchardeye.robot.recording import Recorder

FRAMES = 150


def timed(task: str, work) -> None:
    start, start_cpu = time.perf_counter(), time.process_time()
    work()
    rate, cpu_ms = FRAMES / (time.perf_counter() - start), (time.process_time() - start_cpu) * 1000
    print(f"{task}: {rate:.0f} frames a second, {cpu_ms / FRAMES:.1f} ms of CPU each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="sim")
    with open_source(parser.parse_args().source) as source:
        samples = [replace(frame, name=None) for frame in islice(source, 2)]
        with tempfile.TemporaryDirectory() as folder:
            timed("record", lambda: Recorder(folder).record(islice(cycle(samples), FRAMES)))
            next(iter(open_source(folder)))  # Loads the PNG kernel.
            timed("read", lambda: sum(1 for _ in open_source(folder)))


if __name__ == "__main__":
    main()

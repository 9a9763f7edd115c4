"""Run the live loop through many frames and injected faults; look for stale targets and leaks.

The Kinect adapter, the shipped model, the tracker and an open view are all real. To finish in
minutes, frames are small and come quickly, and the waits before reconnecting are short.
"""

import argparse
import logging
import random
import resource
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

from live_rig import plug_in, pyk4a, watching

FAULTS = ("unplugged", "stalled", "hung", "frozen", "late", "torn", "no depth")
OUTAGES_S = (0.05, 0.05, 0.3, 0.3, 1.3)
SOURCE = "kinect:stall_s=0.2,timeout_s=1"
STALE_S = 0.5
WARM_UP_SHARE = 0.05


def inject(unit: pyk4a.Unit, counts: Counter, ended: Event) -> None:
    chance = random.Random(0)
    while not ended.wait(chance.uniform(0.5, 4)):
        unit.fault = fault = chance.choice(FAULTS)
        counts[fault] += 1
        time.sleep(chance.choice(OUTAGES_S))
        unit.fault = None


def small_frames(width: int) -> list:
    """A drive along a row, and two frames that pass for whole: one garbled, one without depth."""
    from orchardeye.robot.sim.sensor import Sensor, kinect
    from orchardeye.robot.sim.source import SimSource

    frames = list(SimSource(sensor=Sensor(camera=kinect(width=width)), frames=40, fps=30))
    jpeg, middle = frames[9].color, len(frames[9].color) // 2
    frames[9] = replace(frames[9], color=jpeg[:middle] + bytes(500) + jpeg[middle + 500 :])
    frames[25] = replace(frames[25], depth=frames[25].depth * 0)
    return frames


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def endless(picker, counts: Counter):
    """Scenes as a robot would take them, opening the camera again after each error."""
    from orchardeye import OrchardeyeError, open_source

    while True:
        try:
            with open_source(SOURCE) as frames:
                yield from picker.stream_pairs(frames)
        except OrchardeyeError as error:
            if not str(error).startswith("kinect:"):
                raise
            counts["errors that named the camera"] += 1
            time.sleep(0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=50_000)
    parser.add_argument("--width", type=int, default=320)
    parser.add_argument("--speed", type=float, default=8, help="times 30 frames a second")
    arguments = parser.parse_args()

    from orchardeye import Picker
    from orchardeye.robot.view import LiveView

    logging.getLogger("orchardeye").setLevel(logging.ERROR)
    unit, picker = plug_in(small_frames(arguments.width), arguments.speed), Picker(crop="apple")
    counts, ended, chance = Counter[str](), Event(), random.Random(1)
    Thread(target=inject, args=(unit, counts, ended), daemon=True).start()
    targets, stale, oldest_s, previous_at, memory = 0, 0, 0.0, 0.0, []
    with LiveView("127.0.0.1:0") as view, watching(view.url):
        pairs = endless(picker, counts)
        for number, (frame, scene) in zip(range(1, arguments.frames + 1), pairs, strict=False):
            captured_at = pyk4a.true_time(frame)
            age_s = time.monotonic() - captured_at
            if scene.pickable:
                targets += len(scene.pickable)
                stale += age_s > STALE_S or captured_at <= previous_at
                oldest_s = max(oldest_s, age_s)
            previous_at = captured_at
            view.show(frame, scene)
            if chance.random() < 0.0005:
                counts["slow consumer"] += 1
                time.sleep(0.7)
            if number % round(arguments.frames * WARM_UP_SHARE) == 0:
                memory.append(resident_mb())
                print(f"{number} frames, {memory[-1]:.0f} MB", file=sys.stderr)
        ended.set()
        pairs.close()
    growth = max(memory) / memory[0] - 1
    print(f"{number} frames; {', '.join(f'{count} {name}' for name, count in counts.items())}")
    print(f"{targets} targets, the oldest {oldest_s * 1000:.0f} ms; {stale} stale scenes")
    print(f"memory {memory[0]:.0f} MB after warming up, at most {growth:.1%} more since")
    sys.exit(bool(stale or not targets or growth >= 0.1))


if __name__ == "__main__":
    main()

"""Run the live loop through many frames and injected faults; look for stale targets and leaks.

The Kinect adapter, the shipped model, the tracker and an open view are all real. To spare CPU,
frames are small, hold few fruit and come quickly, and the waits before reconnecting are short.
"""

import argparse
import logging
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Timer

from live_rig import plug_in, pyk4a, watching

FAULTS = ("unplugged", "stalled", "hung", "frozen", "late", "torn", "no depth")
OUTAGES_S = (0.05, 0.05, 0.3, 0.3, 1.3)
SOURCE = "kinect:stall_s=0.2,timeout_s=1"
FRAMES_A_FAULT = 400
STALE_S = 0.5
WARM_UP_SHARE = 0.05


def inject(unit: pyk4a.Unit, chance: random.Random) -> str:
    """Start one fault, which mends itself, and name it."""
    fault = chance.choice([*FAULTS, "slow consumer"])
    if fault == "slow consumer":
        time.sleep(0.7)
    else:
        unit.fault = fault
        Timer(chance.choice(OUTAGES_S), setattr, (unit, "fault", None)).start()
    return fault


def record_drive(folder: str, width: int) -> None:
    """A drive along a row, with two frames that pass for whole: one garbled, one without depth."""
    from orchardeye.robot.lens import Lens
    from orchardeye.robot.recording import Recorder
    from orchardeye.robot.sim.canopy import Canopy, Growth
    from orchardeye.robot.sim.sensor import Sensor, kinect
    from orchardeye.robot.sim.source import SimSource

    camera = replace(kinect(width=width), depth=Lens(160, 144, 126, 126, 83, 87))
    canopy = Canopy(growth=Growth(fruit_per_m=6, leaves_per_m=150, distance_m=(0.5, 0.7)))
    frames = list(SimSource(canopy, Sensor(camera=camera), frames=16, fps=30))
    jpeg, middle = frames[9].color, len(frames[9].color) // 2
    frames[9] = replace(frames[9], color=jpeg[:middle] + bytes(500) + jpeg[middle + 500 :])
    frames[3] = replace(frames[3], depth=frames[3].depth * 0)
    Recorder(folder).record(frames)


def small_frames(width: int) -> list:
    """Rendered in another process, whose freed memory cannot hide a leak in this one."""
    from orchardeye import open_source

    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as renderer:
        renderer.submit(record_drive, folder, width).result()
        return list(open_source(folder))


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
    parser.add_argument("--speed", type=float, default=6, help="times 30 frames a second")
    arguments = parser.parse_args()

    from orchardeye import Picker
    from orchardeye.robot.view import LiveView

    logging.getLogger("orchardeye").setLevel(logging.ERROR)
    unit, picker = plug_in(small_frames(arguments.width), arguments.speed), Picker(crop="apple")
    counts, chance = Counter[str](), random.Random(1)
    targets, stale, oldest_s, previous_at, memory = 0, 0, 0.0, 0.0, []
    with LiveView("127.0.0.1:0") as view, watching(view.url):
        pairs = endless(picker, counts)
        for number, (frame, scene) in zip(range(1, arguments.frames + 1), pairs, strict=False):
            captured_at = pyk4a.true_time(frame)
            age_s = time.monotonic() - captured_at
            if scene.pickable:
                targets += len(scene.pickable)
                if age_s > STALE_S or captured_at <= previous_at:
                    stale += 1
                    print(f"stale: {age_s:.3f} s, reported as {scene.age_s:.3f}", file=sys.stderr)
                oldest_s = max(oldest_s, age_s)
            previous_at = captured_at
            view.show(frame, scene)
            if number % FRAMES_A_FAULT == 0:
                counts[inject(unit, chance)] += 1
            if number % round(arguments.frames * WARM_UP_SHARE) == 0:
                memory.append(resident_mb())
                print(
                    f"{number} frames, {memory[-1]:.0f} MB, {targets} targets",
                    file=sys.stderr,
                )
        pairs.close()
    growth = max(memory) / memory[0] - 1
    print(f"{number} frames; {', '.join(f'{count} {name}' for name, count in counts.items())}")
    print(f"{targets} targets, the oldest {oldest_s * 1000:.0f} ms; {stale} stale scenes")
    print(f"memory {memory[0]:.0f} MB after warming up, at most {growth:.1%} more since")
    sys.exit(bool(stale or not targets or growth >= 0.1))


if __name__ == "__main__":
    main()

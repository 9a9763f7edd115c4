"""Latency and dropped frames of the live loop, from a 1080p camera at 30 frames a second.

Latency runs from the frame's arrival at the computer until its scene is in the consumer's hands.
"""

import argparse
import time
from contextlib import nullcontext
from itertools import islice

import numpy as np
from live_rig import plug_in, pyk4a, watching

WARM_UP_FRAMES = 45


def measure(picker, view, seconds: float, layer: str | None = None, pause_s: float = 0) -> str:
    from orchardeye import open_source

    latencies, scenes = [], []
    viewer = watching(view.url, layer) if layer else nullcontext()
    with open_source("kinect") as frames, viewer as received:
        pairs = picker.stream_pairs(frames)
        for frame, scene in islice(pairs, WARM_UP_FRAMES):
            view.show(frame, scene)
        dropped, drawn = scene.dropped, received.value if layer else 0
        start, start_cpu = time.monotonic(), time.process_time()
        for frame, scene in pairs:
            latencies.append((time.monotonic() - pyk4a.true_time(frame)) * 1000)
            scenes.append(len(scene.fruits))
            view.show(frame, scene)
            if time.monotonic() - start > seconds:
                break
            time.sleep(pause_s)
        cores = (time.process_time() - start_cpu) / seconds
        drawn = received.value - drawn if layer else 0
        pairs.close()
    dropped = scene.dropped - dropped
    median, tail, worst = np.percentile(latencies, [50, 99, 100])
    return (
        f"{len(scenes):4} scenes of {np.mean(scenes):.0f} fruit, "
        f"{dropped / (dropped + len(scenes)):5.1%} dropped, latency {median:.0f} ms median, "
        f"{tail:.0f} at 99%, {worst:.0f} at worst, {cores:.2f} cores, view {drawn / seconds:.0f}/s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="sim", help="JPEG frames to replay")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()

    # Imported here, so that the viewer's process stays light.
    from orchardeye import Picker, open_source
    from orchardeye.robot.view import LiveView

    with open_source(arguments.source) as frames:
        plug_in(islice(frames, 10))
    picker, seconds = Picker(crop="apple"), arguments.seconds
    with LiveView("127.0.0.1:0") as view:
        print("view closed    ", measure(picker, view, seconds / 3), flush=True)
        print("view open      ", measure(picker, view, seconds, "color"), flush=True)
        print("view of depth  ", measure(picker, view, seconds / 3, "depth"), flush=True)
        print("500 ms consumer", measure(picker, view, seconds / 3, "color", pause_s=0.5))


if __name__ == "__main__":
    main()

"""Checks that try the real thing: the SDKs, a source and the model."""

import statistics
import time
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture, encode, resize
from orchardeye.detect.loading import load_detector
from orchardeye.robot.doctor.finding import Finding, Status
from orchardeye.robot.sources import open_source
from orchardeye.robot.sources.sdk import CAMERAS, import_sdk

_LIVE_FRAMES = 30
_LEAST_DEPTH_SHARE = 0.1
_MOST_DROPPED_SHARE = 0.1
_PERIOD_MS = 1000 / 30


def check_sdks(needed: Collection[str]) -> Iterator[Finding]:
    for camera in CAMERAS:
        try:
            yield Finding(f"{camera} SDK", "ok", f"{import_sdk(camera).__name__} loads")
        except OrchardeyeError as error:
            status: Status = "fail" if camera in needed else "note"
            yield Finding(f"{camera} SDK", status, "not available", str(error))


def check_source(name: str) -> Finding:
    try:
        with open_source(name) as source:
            times = []
            for frame in islice(source, _LIVE_FRAMES if source.live else 1):
                times.append(frame.time_s or 0)
        height, width = frame.picture.rgb.shape[:2]
    except OrchardeyeError as error:
        cause = str(error).removesuffix("; `orchardeye doctor` checks the setup")
        return Finding("source", "fail", cause, "see 'When it does not work' in docs/cameras.md")
    share = np.count_nonzero(frame.depth) / frame.depth.size
    detail = f"{name}: {width}x{height}, depth in {share:.0%} of its pixels"
    if source.live:
        rate = (len(times) - 1) / (times[-1] - times[0])
        detail += f", {rate:.1f} frames a second, {frame.dropped} dropped"
        if frame.dropped > len(times) * _MOST_DROPPED_SHARE:
            fix = "give the camera a USB controller of its own, or choose a smaller mode"
            return Finding("source", "note", detail, fix)
    if share < _LEAST_DEPTH_SHARE:
        fix = "point the camera at something 0.5 to 3 m away, out of direct sunlight"
        return Finding("source", "note", detail, fix)
    return Finding("source", "ok", detail)


def check_model(weights: str | Path | None) -> Finding:
    texture = np.random.default_rng(0).integers(0, 256, (135, 240, 3), np.uint8)
    jpeg, times_ms = encode(resize(texture, (1920, 1080)), ".jpg"), []
    try:
        detector = load_detector(weights)
        for _ in range(7):
            start = time.perf_counter()
            detector(Picture(jpeg))
            times_ms.append((time.perf_counter() - start) * 1000)
    except OrchardeyeError as error:
        return Finding("model", "fail", str(error), "check --weights, or reinstall orchardeye")
    taken_ms = statistics.median(times_ms)
    detail = f"{taken_ms:.0f} ms to decode and search a 1080p frame on one core"
    if taken_ms > _PERIOD_MS:
        fix = "for lower latency, stop other busy programs and turn off power saving"
        return Finding("model", "note", detail, fix)
    return Finding("model", "ok", detail)

"""Depth fusion's accuracy on simulated and on real frames, and its speed, as Markdown tables."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from fusion_scenes import APPLES, CASES, OFF, Case

from orchardeye import open_source
from orchardeye.core import boxes
from orchardeye.core.reading import read_json
from orchardeye.detect.loading import load_detector, load_outliner
from orchardeye.robot.approach import find_approaches
from orchardeye.robot.arm import Robot
from orchardeye.robot.crops import load_crop
from orchardeye.robot.depth import DepthView
from orchardeye.robot.fusion import locate_fruit
from orchardeye.robot.targets import Observation, Targets

BALLS_MM = (60, 120)


def row(*cells) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def box_medians(frame, found) -> np.ndarray:
    """The usual method: the middle of each box, at the median depth within it."""
    view, color = DepthView.of(frame), frame.camera.color
    rows, columns = np.nonzero(frame.depth[::2, ::2])
    rays = (frame.camera.depth or color).rays(np.column_stack([columns, rows]) * 2)
    points = rays * frame.depth[rows * 2, columns * 2, None] * view.scale_m
    points = points @ view.to_color[:3, :3].T + view.to_color[:3, 3]
    (x, y), z = color.project(points).T + 0.5, points[:, 2]
    within = (z[(x >= x0) & (x < x1) & (y >= y0) & (y < y1)] for x0, y0, x1, y1 in found.boxes)
    medians = np.array([np.median(depths) if len(depths) else np.nan for depths in within])
    return color.rays(boxes.centers(found.boxes) - 0.5) * medians[:, None]


def spread(errors: np.ndarray) -> str:
    return "{:.1f} / {:.1f}".format(*np.nanpercentile(errors, (50, 95)) * 1e3)


def simulated(seeds: range) -> None:
    outliner = load_outliner()
    header(
        "Scene",
        "Fruit",
        "Box median",
        "Boxes alone",
        "With outliner",
        "Located",
        "Within 2 sigma",
        "Sigma / error",
        "Diameter",
        "Visible",
    )
    for case in CASES:
        crop, tables = load_crop(case.crop), []
        for frame, truth, found in case.scenes(seeds):
            bare = locate_fruit(frame, found, crop)
            masked = replace(found, masks=outliner(frame.picture, found.boxes))
            centers = (
                box_medians(frame, found),
                bare.center_m,
                locate_fruit(frame, masked, crop).center_m,
            )
            errors = np.linalg.norm(np.array(centers) - truth.center_m, axis=2)
            others = bare.sigma_m, bare.diameter_m - truth.diameter_m, bare.visible - truth.visible
            tables.append(np.vstack([errors, others])[:, case.counted(truth)])
        usual, alone, outlined, sigma, diameter, visible = np.hstack(tables)
        located = np.isfinite(alone)
        row(
            case.name,
            len(alone),
            *map(spread, (usual, alone, outlined)),
            f"{located.mean():.1%}",
            f"{(alone < 2 * sigma)[located].mean():.0%}",
            f"{np.nanmedian(sigma) / np.nanmedian(alone):.1f}",
            f"{np.nanmean(abs(diameter)) * 1e3:.1f}",
            f"{np.nanmean(abs(visible)):.2f}",
        )


def real(data: Path) -> None:
    truth = read_json(data / "kinect-apples-truth" / "boxes.json")
    stems = {image["id"]: Path(image["file_name"]).stem for image in truth["images"]}
    detector, crop, labels, widths = load_detector(), load_crop("apple"), [], []
    with open_source(data / "kinect-apples") as frames:
        for frame in frames:
            own = [
                label for label in truth["annotations"] if stems[label["image_id"]] == frame.name
            ]
            found = detector(frame.picture)
            # Wide enough for the larger ball.
            located = locate_fruit(
                frame, found, crop._replace(diameter_m=(crop.diameter_m[0], 0.15))
            )
            overlaps = boxes.iou(
                boxes.from_xywh(np.array([label["bbox"] for label in own])), found.boxes
            )
            matched = located.diameter_m[overlaps.argmax(axis=1)] * 1e3
            labels += own
            widths += np.where(overlaps.max(axis=1) >= 0.5, matched, np.nan).tolist()
    calipers = np.array([label.get("width_mm", np.nan) for label in labels])
    occluded = np.array([label["occluded"] for label in labels])
    sized, errors, ball = np.isfinite(widths), widths - calipers, np.isin(calipers, BALLS_MM)
    groups = {"Clear apples": ~occluded & ~ball, "Occluded apples": occluded & ~ball}
    groups |= {f"{width} mm ball": calipers == width for width in BALLS_MM}
    header("Real frames", "Labelled", "Found and sized", "With calipers", "Mean error", "Bias")
    for name, group in groups.items():
        known = errors[group & np.isfinite(errors)]
        means = (f"{abs(known).mean():.1f}", f"{known.mean():+.1f}") if len(known) else ("", "")
        row(name, group.sum(), sized[group].sum(), len(known), *means)


def milliseconds(frame, found, network) -> np.ndarray:
    """Median CPU times of the stages. They take turns, and drive one another out of the caches."""
    robot, crop, marks = Robot(), load_crop("apple"), []
    targets = Targets(robot, None, np.inf, None)
    for turn in range(60):
        frame = replace(frame, color=frame.picture, depth=frame.depth.copy(), time_s=turn / 30)
        marks.append(process_time())
        network()
        marks.append(process_time())
        located = locate_fruit(frame, found, crop)
        marks.append(process_time())
        approaches = find_approaches(frame, located, robot.gripper)
        marks.append(process_time())
        targets.scene(frame, Observation("", found, located, *approaches))
        marks.append(process_time())
    return np.median(np.diff(np.reshape(marks, (-1, 5))), axis=0) * 1e3


def speed(data: Path) -> None:
    detector = load_detector()
    with open_source(data / "kinect-apples") as frames:
        frame = next(iter(frames))
    scenes = [("Real, registered", frame, detector(frame.picture))]
    for name, registered in (("Simulated, raw", False), ("Simulated, registered", True)):
        case = Case(name, replace(APPLES, fruit_per_m=80), replace(OFF, registered=registered))
        frame, truth, _ = next(case.scenes(range(1)))
        scenes.append((name, frame, truth[case.counted(truth)][:80].detections(masks=True)))
    header("Frame", "Fruit", "Network", "Fusion", "Approaches", "Tracking", "Fusion / network")
    for name, frame, found in scenes:
        times = milliseconds(frame, found, partial(detector.run, detector.input_for(frame.picture)))
        row(name, len(found), *(f"{ms:.1f}" for ms in times), f"{times[1] / times[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["simulated", "real", "speed"])
    parser.add_argument("--frames", type=int, default=4, help="for each simulated scene")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    parts = {
        "simulated": lambda: simulated(range(1000, 1000 + options.frames)),
        "real": lambda: real(options.data),
        "speed": lambda: speed(options.data),
    }
    for part in options.parts or parts:
        parts[part]()


if __name__ == "__main__":
    main()

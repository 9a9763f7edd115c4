"""The whole `eval` command against pycocotools, then on ten times the input.

python benchmarks/evaluation.py
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from commands import PROGRAMS, Timing, timed

OBJECTS, DETECTIONS = 30, 80
PYCOCOTOOLS = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
scorer = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
scorer.evaluate(); scorer.accumulate(); scorer.summarize()
print(scorer.stats[0])
"""


def write_case(folder: Path, images: int) -> None:
    """Laden trees in 1080p frames: most fruit are found, loosely, among some false alarms."""
    random = np.random.default_rng(0)
    annotations, results = [], []
    for image in range(1, images + 1):
        corners = random.uniform(0, (1780, 940), (DETECTIONS, 2))
        boxes = np.hstack([corners, random.uniform(20, 110, (DETECTIONS, 1)).repeat(2, axis=1)])
        found = boxes + random.normal(0, 0.06, boxes.shape) * boxes[:, 2:3]
        scores = random.beta(np.where(np.arange(DETECTIONS) < OBJECTS, 5, 2), 3)
        row = {"image_id": image, "category_id": 1}
        for box in boxes[:OBJECTS].round(1).tolist():
            fields = {"bbox": box, "area": round(box[2] * box[3], 1), "iscrowd": 0}
            annotations.append({"id": len(annotations) + 1, **row, **fields})
        for box, score in zip(found.round(2).tolist(), scores.round(5).tolist(), strict=True):
            results.append({**row, "bbox": box, "score": score})
    frames = [
        {"id": image, "file_name": f"{image}.jpg", "width": 1920, "height": 1080}
        for image in range(1, images + 1)
    ]
    categories = [{"id": 1, "name": "orange"}]
    truth = {"info": {}, "images": frames, "categories": categories, "annotations": annotations}
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))


def show(name: str, timing: Timing, ap: float) -> None:
    print(f"{name:36} {timing.seconds:6.2f} s {timing.peak_mb:6.0f} MB   AP {ap:.9f}", flush=True)


def ours(folder: Path, images: int, runs: int) -> Timing:
    # A child starts with its parent's peak memory, so the parent must stay small.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_case, folder, images).result()
    command = ("eval", folder / "truth.json", "--predictions", folder / "results.json", "--json")
    timing = sorted(timed(PROGRAMS / "orchardeye", *command) for _ in range(runs))[runs // 2]
    show(f"orchardeye eval, {images:,} images", timing, json.loads(timing.output)["ap"])
    return timing


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        small = ours(folder, 2_000, runs=3)
        peer = timed(
            sys.executable, "-c", PYCOCOTOOLS, folder / "truth.json", folder / "results.json"
        )
        show("pycocotools, 2,000 images", peer, float(peer.output.split()[-1]))
        large = ours(folder, 20_000, runs=1)
    print(f"{peer.seconds / small.seconds:.0f} times as fast as pycocotools")
    print(f"ten times the input takes {large.seconds / small.seconds:.1f} times as long")


if __name__ == "__main__":
    main()

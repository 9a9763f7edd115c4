"""`check` and `convert` on 2,000 and 20,000 images, beside globox.

python benchmarks/datasets.py [IMAGES...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from commands import PROGRAMS, timed

OBJECTS = 10


def write_set(folder: Path, images: int) -> None:
    """A YOLO set of small, different pictures."""
    random = np.random.default_rng(0)
    for role in ("images", "labels"):
        (folder / role).mkdir(parents=True)
    (folder / "data.yaml").write_text("train: images\nnames: [green, ripe]\n")
    for image in range(images):
        pixels = cv2.resize(random.integers(0, 255, (6, 8, 3), np.uint8), (160, 120))
        cv2.imwrite(folder / f"images/{image}.jpg", pixels)
        rows = random.uniform((0.1, 0.1, 0.03, 0.03), (0.9, 0.9, 0.15, 0.15), (OBJECTS, 4))
        lines = [
            f"{n % 2} {' '.join(map(str, row))}\n" for n, row in enumerate(rows.round(6).tolist())
        ]
        (folder / f"labels/{image}.txt").write_text("".join(lines))


def main() -> None:
    ours, globox = PROGRAMS / "orchardeye", PROGRAMS / "globox"
    for images in map(int, sys.argv[1:] or (2_000, 20_000)):
        with TemporaryDirectory() as name:
            yolo, voc, coco, theirs = (
                Path(name, part) for part in ("yolo", "voc", "coco", "globox")
            )
            write_set(yolo, images)
            theirs.mkdir()
            their_yolo = (yolo / "labels", "--format", "yolov5", "--img_folder", yolo / "images")
            as_coco = ("--save_fmt", "coco", "--coco_auto_ids")
            jobs = {
                "check": (ours, "check", yolo),
                "globox summary": (globox, "summary", *their_yolo),
                "convert YOLO to VOC": (ours, "convert", yolo, voc, "--to", "voc"),
                "globox YOLO to VOC": (
                    globox,
                    "convert",
                    their_yolo[0],
                    theirs / "voc",
                    *their_yolo[1:],
                    "--save_fmt",
                    "pascalvoc",
                ),
                "convert VOC to COCO": (ours, "convert", voc, coco, "--to", "coco"),
                "globox VOC to COCO": (
                    globox,
                    "convert",
                    voc / "annotations/train",
                    theirs / "coco.json",
                    "--format",
                    "pascalvoc",
                    *as_coco,
                ),
            }
            for job, command in jobs.items():
                seconds, peak_mb, _ = timed(*command)
                print(f"{images:7,} images  {job:20} {seconds:6.2f} s {peak_mb:5.0f} MB")


if __name__ == "__main__":
    main()

"""A 12-megapixel JPEG to boxes: `--tile` beside SAHI, in time and in accuracy.

The photo is a set's validation tiles, joined. SAHI runs twice with its defaults: on our network,
which compares the tiling alone, and on the speed benchmark's YOLO26n, which has random weights.
"""

import argparse
import os
import statistics
import time
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peer
from sahi import AutoDetectionModel, DetectionModel, ObjectPrediction
from sahi.predict import get_sliced_prediction

from orchardeye import Detections, evaluate, load_dataset, load_detector
from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.core.images import write_image
from orchardeye.detect.tiling import TILE

WIDTH, HEIGHT = 4096, 3072
MIN_SCORE = 0.1
"""Below this, SAHI changes its way of merging."""


class OurNetwork(DetectionModel):
    def load_model(self):
        self.model = load_detector(threads=os.process_cpu_count())
        self.model.outliner = None

    def perform_inference(self, image):
        self._original_predictions = self.model(image, self.confidence_threshold)

    def _create_object_prediction_list_from_original_predictions(
        self, shift_amount_list=None, full_shape_list=None
    ):
        found = self._original_predictions
        shift, shape = np.ravel(shift_amount_list).tolist(), np.ravel(full_shape_list).tolist()
        self._object_prediction_list_per_image = [
            [
                ObjectPrediction(box, 0, "fruit", None, score, shift, shape)
                for box, score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True)
            ]
        ]


def detections(corners, scores) -> Detections:
    scores = np.array(scores, float)
    return Detections(np.reshape(corners, (-1, 4)), scores, np.zeros(len(scores), int), ("fruit",))


def joined(folder: Path, path: Path) -> Dataset:
    tiles = load_dataset(folder).subset("val").samples
    width, height = tiles[0].size
    pixels, corners = np.zeros((HEIGHT, WIDTH, 3), np.uint8), []
    places = product(range(0, HEIGHT - height + 1, height), range(0, WIDTH - width + 1, width))
    for (top, left), tile in zip(places, cycle(tiles)):
        pixels[top : top + height, left : left + width] = tile.picture().rgb
        corners += list(tile.boxes + np.tile((left, top), 2))
    write_image(path, pixels)
    truth = detections(corners, np.ones(len(corners)))
    return Dataset(("fruit",), [Sample.from_detections(path, (WIDTH, HEIGHT), truth)])


def sliced(photo: Path, model: DetectionModel, height: int, width: int) -> Detections:
    found = get_sliced_prediction(
        str(photo), model, height, width, verbose=0
    ).object_prediction_list
    return detections([one.bbox.to_xyxy() for one in found], [one.score.value for one in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="with equally large validation images")
    parser.add_argument("peer", type=Path, help="the folder that speed.py --keep wrote")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ["YOLO_CONFIG_DIR"] = scratch
        photo = Path(scratch, "photo.jpg")
        truth, tiled = joined(options.dataset, photo), load_detector(tile=True)
        ours = OurNetwork(confidence_threshold=MIN_SCORE, device="cpu")
        yolo = AutoDetectionModel.from_pretrained(
            "ultralytics", str(options.peer / peer.EXPORT), device="cpu", task="detect"
        )
        stacks = {
            "--tile, with outlines": lambda: tiled(photo, MIN_SCORE),
            "SAHI, our network": lambda: sliced(photo, ours, TILE, TILE),
            "SAHI, YOLO26n int8": lambda: sliced(photo, yolo, peer.HEIGHT, peer.WIDTH),
        }
        found = {name: search() for name, search in stacks.items()}
        seconds = {name: [] for name in stacks}
        for _, (name, search) in product(range(options.rounds), stacks.items()):
            began = time.perf_counter()
            search()
            seconds[name].append(time.perf_counter() - began)
        for name, taken in seconds.items():
            scores = evaluate(truth, [found[name]])
            accuracy = f"AP {scores.ap:.3f}, AP50 {scores.ap50:.3f}" * bool(len(found[name]))
            print(f"{name:22} {statistics.median(taken) * 1000:5.0f} ms  {accuracy}")


if __name__ == "__main__":
    main()

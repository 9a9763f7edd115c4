"""What 200 photos of a new fruit and ten minutes give, scored on the set's validation split."""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from orchardeye import evaluate, load_dataset, load_detector, train
from orchardeye.detect.detector import EVAL_MIN_SCORE

PHOTOS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="yolo")
    parser.add_argument("--start", help="a model that never saw this fruit")
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()

    began = time.time()
    dataset = load_dataset(options.dataset)
    photos, held_out = dataset.subset("train").samples, dataset.subset("val")
    chosen = [photos[n] for n in np.random.default_rng(0).permutation(len(photos))[:PHOTOS]]
    few = replace(dataset, samples=chosen)
    train(few, options.out, options.model, minutes=options.minutes, start=options.start)
    minutes, usage = (time.time() - began) / 60, resource.getrusage(resource.RUSAGE_SELF)

    detector = load_detector(options.out)
    result = evaluate(held_out, [detector(s.picture(), EVAL_MIN_SCORE) for s in held_out.samples])
    print(f"AP {result.ap:.3f}, AP50 {result.ap50:.3f}, {usage.ru_maxrss / 2**20:.1f} GB")
    print(f"{minutes:.2f} minutes, {(usage.ru_utime + usage.ru_stime) / 60:.1f} core-minutes")


if __name__ == "__main__":
    main()

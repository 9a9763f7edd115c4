"""Random labels and results, and what pycocotools makes of them."""

import copy

import numpy as np
from pycocotools import mask as rle_tools
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

WIDTH, HEIGHT = 240, 180


def pycocotools_figures(truth, results, kind="bbox", agnostic=False):
    """AP, AP50, AP75 and AP by size, then AP by class; `None` where there are no objects."""
    labels = COCO()
    labels.dataset = {"info": {}, **copy.deepcopy(truth)}
    labels.createIndex()
    # Given a bbox, it takes that for a mask's area.
    unwanted = "bbox" if kind == "segm" else "segmentation"
    rows = [{key: row[key] for key in row if key != unwanted} for row in copy.deepcopy(results)]
    scorer = COCOeval(labels, labels.loadRes(rows), kind)
    scorer.params.useCats = not agnostic
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    by_class = scorer.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))
    return [None if value < 0 else value for value in (*scorer.stats[:6], *by_class)]


def our_figures(evaluation):
    groups = (*evaluation.sizes.values(), *evaluation.classes.values())
    return [evaluation.ap, evaluation.ap50, evaluation.ap75, *(group["ap"] for group in groups)]


def _polygon(box, random):
    turns = np.linspace(0, 2 * np.pi, 9)[:-1]
    ring = np.stack([np.cos(turns), np.sin(turns)], 1) * random.uniform(0.8, 1, (8, 1))
    return [(box[:2] + (ring + 1) / 2 * box[2:]).round(1).ravel().tolist()]


def _rle(polygon):
    rle = rle_tools.frPyObjects(polygon, HEIGHT, WIDTH)[0]
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def random_case(seed):
    """Crowds, ties of score and of overlap, sizes on COCO's limits, and over 100 detections."""
    random = np.random.default_rng(seed)
    step = random.choice([0.25, 8])
    categories = [0, 3, 17]
    image_ids = random.permutation(50)[: random.integers(1, 5)].tolist()
    annotations, results = [], []

    def random_box():
        size = random.choice([16, 32, 64, 96, 120]) * random.choice([1, 1, 0.75, 1.25], 2)
        return np.concatenate([(random.uniform(-8, (150, 110)) / step).round() * step, size])

    for image in image_ids:
        own = []
        for _ in range(random.integers(image == image_ids[0], 12)):
            box, category = random_box(), categories[random.integers(3)]
            crowd = bool(annotations) and random.random() < 0.15
            if own and random.random() < 0.3:
                box = own[-1][0] + np.array([8, 0, 0, 0])
            polygon = _polygon(box, random)
            own.append((box, category))
            annotations.append({
                "id": len(annotations) + 1, "image_id": image, "category_id": category,
                "bbox": box.tolist(), "area": box[2] * box[3] * random.choice([1, 0.7]),
                "iscrowd": int(crowd), "segmentation": _rle(polygon) if crowd else polygon,
            })  # fmt: skip
        for _ in range(random.choice([1, 10, 30, 150])):
            box, category = random_box(), categories[random.choice(3, p=[0.8, 0.1, 0.1])]
            if own and random.random() < 0.6:
                near, its_category = own[random.integers(len(own))]
                box = np.maximum(
                    near + (random.normal(0, 3, 4) / step).round() * step, [-99, -99, 2, 2]
                )
                category = its_category if random.random() < 0.3 else category
            results.append({
                "image_id": image, "category_id": category, "bbox": box.tolist(),
                "score": round(random.random(), 1 if step == 8 else 3),
                "segmentation": _rle(_polygon(box, random)),
            })  # fmt: skip
    truth = {
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in image_ids
        ],
        "categories": [{"id": n, "name": f"class {n}"} for n in categories],
        "annotations": annotations,
    }
    return truth, [results[row] for row in random.permutation(len(results))]

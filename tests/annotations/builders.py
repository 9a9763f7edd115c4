"""Annotation files written by hand, without the code under test."""

import io
import json
import zlib

import numpy as np
from PIL import Image

SIZE = (64, 48)


def jpeg(size=SIZE, seed=0, format="JPEG", **options):
    coarse = np.random.default_rng(seed).integers(0, 255, (6, 8, 3), np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(coarse).resize(size, Image.BICUBIC).save(buffer, format, **options)
    return buffer.getvalue()


def files(root, contents):
    """Write text, bytes or JSON under each name; `...` is a picture unlike the others."""
    for name, content in contents.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is ...:
            content = jpeg(seed=zlib.crc32(name.encode()))
        elif isinstance(content, dict | list):
            content = json.dumps(content, ensure_ascii=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def snapshot(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def voc(*objects, size=SIZE, head=""):
    """Each object is a name, four corners and optionally more XML."""
    body = "".join(
        f"<object><name>{name}</name>{''.join(more)}<bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
        for name, x0, y0, x1, y1, *more in objects
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n{head}{stated}\n{body}</annotation>\n"


def coco(*annotations, images=("a.jpg",), categories=None, size=SIZE):
    defaults = {"image_id": 1, "category_id": 1, "bbox": [8, 6, 16, 12]}
    return {
        "images": [
            {"id": number, "file_name": name, "width": size[0], "height": size[1]}
            for number, name in enumerate(images, 1)
        ],
        "categories": [
            {"id": key, "name": name} for key, name in (categories or {1: "apple"}).items()
        ],
        "annotations": [{"id": n, **defaults, **fields} for n, fields in enumerate(annotations, 1)],
    }


def labelme(*shapes, size=SIZE, **fields):
    """Each shape is a label, a type, points and optionally a group."""
    keys = ("label", "shape_type", "points", "group_id")
    return {
        "shapes": [dict(zip(keys, shape, strict=False)) for shape in shapes],
        "imagePath": "a.jpg",
        "imageWidth": size[0],
        "imageHeight": size[1],
        **fields,
    }


def objects_of(dataset):
    """By image stem, each object's name and corners."""
    return {
        sample.path.stem: [
            (dataset.names[index], *box)
            for index, box in zip(sample.classes, sample.boxes.round(3).tolist(), strict=True)
        ]
        for sample in dataset.samples
    }

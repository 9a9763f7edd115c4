"""Shadow, glare, blur and stray leaves. The only module that imports albumentations."""

import os
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes, masks
from orchardeye.detect.synthetic.canvas import Canvas
from orchardeye.detect.synthetic.foliage import drawn_leaf, leaf_color
from orchardeye.detect.train.example import Example

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Its import asks the internet otherwise.
import albumentations

EFFECTS = {
    "shadow": albumentations.RandomShadow((0, 0, 1, 1), (1, 3), shadow_intensity_range=(0.2, 0.6)),
    "glare": albumentations.RandomSunFlare(src_radius=120, num_flare_circles_range=(1, 3)),
    "motion": albumentations.MotionBlur((3, 7)),
    "defocus": albumentations.GaussianBlur(sigma_limit=(0.5, 1.4)),
    "sharpen": albumentations.Sharpen(lightness=(1, 1)),
    "compression": albumentations.ImageCompression(quality_range=(30, 80)),
}
EFFECT_SHARE = 0.4
LEAF_SHARE = 0.15


def with_effect(rgb: NDArray, name: str, rng: np.random.Generator) -> NDArray:
    effect = EFFECTS[name]
    effect.set_random_seed(int(rng.integers(2**31)))  # Left alone, all workers repeat each other.
    return effect(image=rgb, force_apply=True)["image"]


def with_leaves(example: Example, rng: np.random.Generator) -> Example:
    """Leaves across the edges of up to three fruit, whose boxes stay and whose masks shrink."""
    canvas, outlines = Canvas(example.pixels.copy()), example.masks.copy()
    hidden = np.zeros(example.pixels.shape[:2], np.uint8)
    for box in rng.permutation(example.boxes)[:3]:
        size, angle = boxes.sizes(box), rng.uniform(0, 2 * np.pi)
        leaf = drawn_leaf(size.min() * rng.uniform(1, 1.8), 2.5, leaf_color(rng), rng)
        center = boxes.centers(box) + size * rng.uniform(0.3, 0.6) * (np.cos(angle), np.sin(angle))
        if placement := canvas.placed(leaf, center, rng.uniform(0, 180)):
            region, turned = placement
            canvas.paint(region, turned[..., :3], turned[..., 3])
            hidden[region] = np.maximum(hidden[region], turned[..., 3])
    for row in np.flatnonzero(example.outlined):
        showing = 255 - masks.sample(hidden, masks.windows(example.boxes[row]))
        outlines[row] = np.minimum(outlines[row], showing)
    return replace(example, pixels=canvas.rgb, masks=outlines)


def disturbed(example: Example, rng: np.random.Generator) -> Example:
    # A drawn leaf has no look in infrared.
    if rng.random() < LEAF_SHARE and example.pixels.shape[2] == 3:
        example = with_leaves(example, rng)
    if rng.random() < EFFECT_SHARE:
        rgb = np.ascontiguousarray(example.pixels[..., :3])
        example.pixels[..., :3] = with_effect(rgb, str(rng.choice(list(EFFECTS))), rng)
    return example

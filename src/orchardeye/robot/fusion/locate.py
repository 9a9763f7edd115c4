"""The steps of fusion, in order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchardeye.core import boxes as box_math
from orchardeye.core.detections import Detections
from orchardeye.core.images import Picture
from orchardeye.robot.crops import Crop
from orchardeye.robot.depth import DepthView
from orchardeye.robot.frame import Frame
from orchardeye.robot.fusion.cloud import gather
from orchardeye.robot.fusion.evidence import weigh_evidence
from orchardeye.robot.fusion.fit import fit_fruit
from orchardeye.robot.fusion.learning import learn
from orchardeye.robot.fusion.outline import find_edges
from orchardeye.robot.fusion.priors import Population
from orchardeye.robot.fusion.shape import *
from orchardeye.robot.fusion.sightlines import Sightlines
from orchardeye.robot.fusion.skin import find_skin



@dataclass(frozen=True, eq=False)
class Located:
    """Parallel arrays, one row for each detection, in the colour camera's frame."""

    center_m: NDArray
    diameter_m: NDArray
    sigma_m: NDArray
    visible: NDArray
    center_px: NDArray
    reason: list[str | None]
    alignment: NDArray

    @property
    def found(self) -> NDArray:
        return ~np.isnan(self.diameter_m)


@np.errstate(all="ignore")
def locate_fruit(frame: Frame, detections: Detections, crop: Crop) -> Located:
    lens = frame.camera.color
    if not len(detections):
        return Located(np.zeros((0, 3)), *np.zeros((3, 0)), np.zeros((0, 2)), [], np.eye(4))
    boxes = np.nan_to_num(detections.boxes.astype(float))
    pixels = _pixels(frame.picture)
    shrink = np.tile(np.divide(pixels.shape[1::-1], lens.size), 2)
    sight = Sightlines.of(boxes, lens)
    usable = np.flatnonzero(sight.scale > 0)
    skin = find_skin(pixels, boxes * shrink, detections.masks)
    edges = find_edges(pixels, skin, sight, lens, detections.masks is not None)
    pixel = 1 / (lens.fx * shrink[0])

    start = population = Population.of(crop)
    alignment = np.eye(4)
    clarity = (
        skin.sum(axis=(1, 2))
        * (edges[:, 2].sum(axis=1) + 8)
        * np.sqrt(np.minimum(sight.scale, 0.03))
    )
    clearest = usable[np.argsort(-clarity[usable])[:28]]
    for _ in range(2):
        clouds = gather(DepthView.of(frame, alignment), sight, skin, clearest, 0.004)
        priors = start.priors(sight, pixel)
        fits = fit_fruit(sight, edges, clouds, priors)
        evidence = weigh_evidence(sight, skin, clouds, fits, priors.slant)
        good = np.flatnonzero(
            (evidence.covered > 0.35) & (evidence.bulge > 0.2) & (evidence.pierced < 0.2)
        )
        if not len(good):
            break
        population, correction = learn(start, sight, fits, good)
        alignment = correction @ alignment
        if np.hypot(*correction[:2, 2]) < 0.1 * sight.scale[good].mean():
            break

    clouds = gather(DepthView.of(frame, alignment), sight, skin, usable, 0.0)
    priors = population.priors(sight, pixel)
    fits = fit_fruit(sight, edges, clouds, priors)
    evidence = weigh_evidence(sight, skin, clouds, fits, priors.slant)
    fruit, scale = fits.fruit, sight.scale
    angle = fruit[:, RADIUS] * scale
    distance = np.exp(fruit[:, Z] * scale + angle**2 / 2)
    center = sight.points(fruit[:, :2]) * distance[:, None]
    diameter = 2 * angle * distance * (1 + fruit[:, TAPER] ** 2 / 2)
    c = fits.covariance
    sigma = (
        np.sqrt(
            c[:, X, X] + c[:, Y, Y] + c[:, Z, Z] + 2 * priors.bumps**2 + (0.3 * fruit[:, FLAT]) ** 2
        )
        * scale
        * distance
    )
    reason = np.select(
        [
            ~(evidence.readings >= 6) | (evidence.covered < 0.1),
            evidence.visible < 0.2,
            (diameter < crop.diameter_m[0]) | (diameter > crop.diameter_m[1]),
        ],
        ["no depth on the fruit", "too little of the fruit shows", "size outside the crop's range"],
        "",
    )
    no = reason != ""
    center_px = np.where(no[:, None], box_math.centers(boxes), lens.project(center) + 0.5)
    hide = np.where(no, np.nan, 1)
    return Located(
        center * hide[:, None],
        diameter * hide,
        sigma * hide,
        evidence.visible * hide,
        center_px,
        [r or None for r in reason.tolist()],
        alignment,
    )


def _pixels(picture: Picture) -> NDArray:
    width, height = picture.size
    by = 2 ** int(np.log2(max(width / 960, 1))) if picture.is_jpeg else 1
    pixels = picture.resized((width // by, height // by)).view()
    pixels.flags.writeable = False
    return pixels

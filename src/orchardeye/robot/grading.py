"""Each fruit's type, quality and ripeness, judged once for each track."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orchardeye.classify.attributes import FRUIT, RIPENESS, UNSURE, plain
from orchardeye.classify.classifier import Classifier, load_classifier
from orchardeye.classify.pixels import around
from orchardeye.classify.ripeness import skin_hues
from orchardeye.core import boxes
from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Picture
from orchardeye.detect.description import Scaling
from orchardeye.robot.arm import PickOnly
from orchardeye.robot.crops import Crop
from orchardeye.robot.tracking import MAX_TRACKS

log = logging.getLogger(__name__)

type Judge = str | Path | Classifier | None

GRADES = ("type", "quality", "ripeness")
BETTER_VIEW = 2
"""An `unsure` is judged again once this many times more pixels of the fruit show."""


class _ByColor:
    def __init__(self, crop: Crop) -> None:
        self._hues = crop.ripeness
        self.answers = set(self._hues.ranges)
        if not self.answers:
            log.warning("The crop %s has no hues for ripeness, so it is always unsure.", crop.name)

    def __call__(self, picture: Picture, found: Detections) -> list[str]:
        assert found.masks is not None
        size = Scaling().apply(picture.size)  # As the detector has decoded it already.
        scaled = boxes.scaled(found.boxes, picture.size, size)
        return list(map(self._hues.verdict, skin_hues(picture.resized(size), scaled, found.masks)))


class _ByClassifier:
    def __init__(self, model: Judge, attribute: str, threads: int) -> None:
        self._classify = model if isinstance(model, Classifier) else load_classifier(model, threads)
        self._attribute, about = attribute, self._classify.about
        self.answers = {
            plain(name, attribute) for name in about.columns.get(attribute, about.names)
        }

    def __call__(self, picture: Picture, found: Detections) -> list[str]:
        return [self._judge(pixels) for pixels in around(picture, found.boxes)]

    def _judge(self, pixels: NDArray) -> str:
        if not pixels.size:
            return UNSURE
        prediction = self._classify(pixels)
        return plain(prediction.attributes.get(self._attribute, prediction.label), self._attribute)


class _Verdict(NamedTuple):
    value: str
    pixels: float


class Grader:
    """`wanted` has a classifier or None for each of `GRADES`; True judges ripeness by colour."""

    def __init__(
        self, wanted: Sequence[Judge | bool], crop: Crop, only: PickOnly | None, threads: int
    ) -> None:
        self._allowed: dict[str, list[str]] = only.model_dump(exclude_none=True) if only else {}
        self._judges: dict[str, _ByColor | _ByClassifier] = {}
        for name, model in zip(GRADES, wanted, strict=True):
            if name == RIPENESS and (model is True or (not model and name in self._allowed)):
                self._judges[name] = _ByColor(crop)
            elif model is True:
                raise OrchardeyeError(f"the {name} needs a classifier's name or folder")
            elif model:
                attribute = FRUIT if name == "type" else name
                self._judges[name] = _ByClassifier(model, attribute, threads)
        self._verdicts: dict[str, dict[int, _Verdict]] = {name: {} for name in self._judges}
        for name, values in self._allowed.items():
            if name not in self._judges:
                raise OrchardeyeError(f"pick_only.{name} needs a classifier: give --{name} MODEL")
            self._allowed[name] = [plain(value, name) for value in values]
            answers = self._judges[name].answers | {UNSURE}
            if never := set(self._allowed[name]) - answers:
                raise OrchardeyeError(
                    f"pick_only.{name}: no fruit can be {never.pop()}; "
                    f"the answers for {crop.name} are {', '.join(sorted(answers))}"
                )

    def grades(self, picture: Picture, found: Detections, ids: list[int]) -> list[dict[str, str]]:
        """For each fruit, the value of each attribute."""
        shares = 1 if found.masks is None else found.masks.mean(axis=(1, 2)) / 255
        shown = (boxes.areas(found.boxes) * shares).tolist()
        grades: list[dict[str, str]] = [{} for _ in ids]
        for name, judge in self._judges.items():
            known = self._verdicts[name]
            rows = [row for row, id_ in enumerate(ids) if _due(known.get(id_), shown[row])]
            values = judge(picture, found[np.array(rows)]) if rows else []
            for row, value in zip(rows, values, strict=True):
                known[ids[row]] = _Verdict(value, shown[row])
            for grade, id_ in zip(grades, ids, strict=True):
                known[id_] = known.pop(id_)  # So that the longest unseen come first.
                grade[name] = known[id_].value
            while len(known) > MAX_TRACKS:
                del known[next(iter(known))]
        return grades

    def refusal(self, grade: dict[str, str]) -> str | None:
        """Why the robot's settings exclude such a fruit."""
        excluded = (name for name, values in self._allowed.items() if grade[name] not in values)
        return next((f"its {name} is {grade[name]}" for name in excluded), None)


def _due(earlier: _Verdict | None, pixels: float) -> bool:
    return earlier is None or (earlier.value == UNSURE and pixels > BETTER_VIEW * earlier.pixels)

"""Where a `Picker` gets each frame's detections: from a model, or from a file."""

import logging
import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from threading import Lock

from orchardeye.core.detections import Detections
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import Size
from orchardeye.detect.detector import Detector
from orchardeye.detect.loading import load_detector
from orchardeye.robot.frame import Frame

type Weights = str | Path | Detector | None
type Given = str | os.PathLike[str] | Mapping[str, Detections]

_MAX_NOTICES = 3

log = logging.getLogger(__name__)


class PerThreadCount[T]:
    """A network, loaded for each number of cores when that is first wanted."""

    def __init__(self, load: Callable[[int], T]):
        self._load, self._loading = cache(load), Lock()

    def __call__(self, threads: int) -> T:
        with self._loading:
            return self._load(threads)


class Model:
    def __init__(self, weights: Weights):
        self._detector = PerThreadCount[Detector](
            lambda threads: weights if callable(weights) else load_detector(weights, threads)
        )
        if weights is not None:
            self._detector(threads=1)  # A wrong path should fail now, not at the first frame.

    def find(self, frame: Frame, name: str, threads: int) -> Detections:
        return self._detector(threads)(frame.picture)

    def finish(self) -> None:
        """Nothing is left to check."""


class GivenDetections:
    """Another detector's results, by frame name. Some leave out the images that hold nothing."""

    def __init__(self, given: Given):
        self._origin: object = "the detections"
        self._sizes: Mapping[str, Size] = {}
        if not isinstance(given, Mapping):
            from orchardeye.annotations.predictions import read_detections

            self._origin, given = given, read_detections(Path(given))
            self._sizes = given.sizes
        self._by_name = given
        self._missing: list[str] = []
        self._used = False

    def find(self, frame: Frame, name: str, threads: int) -> Detections:
        if name in self._by_name:
            self._used, size = True, self._sizes.get(name, (0, 0))
            if all(size) and size != frame.picture.size:
                raise OrchardeyeError(
                    f"{self._origin}: its boxes for {name} are on an image of {size[0]}x{size[1]}, "
                    f"but the frame is {frame.picture.size[0]}x{frame.picture.size[1]}"
                )
            return self._by_name[name]
        if len(self._missing) < _MAX_NOTICES:
            self._missing.append(name)
            log.warning("%s: no image is named %s, so it is taken as empty", self._origin, name)
        return Detections.empty(())

    def finish(self) -> None:
        """Refuse detections that fitted none of the frames so far."""
        if self._missing and not self._used:
            raise OrchardeyeError(
                f"{self._origin}: its images are not named like the frames, such as "
                f"{self._missing[0]}"
            )

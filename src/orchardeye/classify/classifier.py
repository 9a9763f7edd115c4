"""Runs a classifier, and says `unsure` where it should."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchardeye.classify.attributes import UNSURE
from orchardeye.classify.calibration import softmax
from orchardeye.classify.description import CLASSIFIER_ONNX, Description
from orchardeye.classify.pixels import on_all_cores, square
from orchardeye.core.errors import OrchardeyeError, needs_extra
from orchardeye.core.images import ImageLike
from orchardeye.core.model_folder import find_model, read_description
from orchardeye.core.runtime import load_runtime

DEFAULT_MODEL = "fruit-type"
UNFAMILIAR = "unlike the images that trained the model"
UNDECIDED = "no class is likely enough"


@dataclass(frozen=True, eq=False)
class Prediction:
    label: str
    """The class, or `unsure`."""
    best: str
    """The likeliest class, even when unsure."""
    score: float
    """The chance that `best` is right, for an image like the validation images."""
    reason: str | None
    """Why it is unsure."""
    attributes: dict[str, str]
    """Such as `fruit` and `quality`, where the classes tell them; each can be `unsure` alone."""
    probabilities: NDArray = field(repr=False)
    """One for each of the classifier's `names`."""

    def to_dict(self) -> dict[str, Any]:
        fields = {"label": self.label, "score": round(self.score, 4), "best": self.best}
        return fields | {"reason": self.reason} | self.attributes


class Classifier:
    """Call it with a path, encoded bytes or an RGB array. Several threads may do so at once."""

    def __init__(self, about: Description, run: Callable[[NDArray], NDArray]) -> None:
        self.about, self.names, self._run = about, about.names, run
        self._columns = {
            attribute: np.unique(values, return_inverse=True)
            for attribute, values in about.columns.items()
        }

    def __call__(self, image: ImageLike) -> Prediction:
        outputs, about = self.outputs(image), self.about
        probabilities = softmax(outputs[:-1] / about.temperature)
        familiar = outputs[-1] <= (about.max_distance or np.inf)

        def verdict(names: Any, scores: NDArray) -> str:
            sure = familiar and scores.max() >= about.min_score
            return str(names[scores.argmax()]) if sure else UNSURE

        score = float(probabilities.max())
        return Prediction(
            verdict(self.names, probabilities),
            self.names[probabilities.argmax()],
            score,
            UNFAMILIAR if not familiar else UNDECIDED if score < about.min_score else None,
            {
                attribute: verdict(values, np.bincount(index, probabilities))
                for attribute, (values, index) in self._columns.items()
            },
            probabilities,
        )

    def predict(self, images: Iterable[ImageLike]) -> Iterator[Prediction | OrchardeyeError]:
        """Many images, in order and on all cores. One that cannot be read gives its error."""
        return on_all_cores(self, images)

    def outputs(self, image: ImageLike) -> NDArray:
        """The network's logits, and then the image's distance from the nearest class."""
        pixels = square(image, self.about.side, self.about.recipe.canvas)
        return self._run(pixels[None])[0].astype(float)


def load_classifier(weights: str | Path | None = None, threads: int = 1) -> Classifier:
    """A shipped classifier by name, or a model folder. Each call of it uses `threads` cores."""
    folder = find_model(weights or DEFAULT_MODEL, "classify")
    about = read_description(folder, Description)
    run: Callable[[NDArray], NDArray]
    if (folder / CLASSIFIER_ONNX).exists():
        run = load_runtime(folder / CLASSIFIER_ONNX, threads, rounded=True)
    else:
        with needs_extra("train"):
            from orchardeye.classify.train.network import load_network
            from orchardeye.training.arrays import runner
        run = runner(load_network(folder))
    # This also compiles it, which would otherwise delay a robot's first frame.
    try:
        shape = run(np.zeros((1, about.side, about.side, 3), np.uint8)).shape
    except RuntimeError:
        shape = None
    if shape != (1, len(about.names) + 1):
        raise OrchardeyeError(f"{folder}: its network is not the one that model.json describes")
    return Classifier(about, run)

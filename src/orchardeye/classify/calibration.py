"""Makes scores mean what they say."""

import numpy as np
from numpy.typing import NDArray

from orchardeye.classify.description import Description

FAMILIAR_SHARE = 0.98
"""Of the validation images, lie within the distance limit before it is widened."""
MARGIN = 1.1
"""Later photos lie further out than those taken along with the training images."""
_TEMPERATURES = np.geomspace(0.1, 10, 101)
_BINS = 10


def softmax(logits: NDArray) -> NDArray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def calibrated(about: Description, outputs: NDArray, truth: NDArray) -> Description:
    """With the temperature and the distance limit that suit these validation outputs."""
    logits, distances = outputs[:, :-1], outputs[:, -1]
    right = logits.argmax(axis=1) == truth
    # Platt's correction: a flawless score on N images is no proof of more than (N + 1) / (N + 2).
    doubt = 1 / (len(truth) + 2)
    wanted = np.where(right, 1 - doubt, 0)

    def surprise(temperature: float) -> float:
        scores = softmax(logits / temperature).max(axis=1).clip(max=1 - 1e-9)
        return -np.mean(wanted * np.log(scores) + (1 - wanted) * np.log1p(-scores))

    limit = MARGIN * np.quantile(distances, FAMILIAR_SHARE, method="weibull")
    update = {"temperature": min(_TEMPERATURES, key=surprise), "max_distance": limit + 1e-4}
    return about.model_copy(update={key: round(float(value), 4) for key, value in update.items()})


def calibration_error(scores: NDArray, right: NDArray) -> float:
    """How far scores are from the share that is right, averaged over ten bins of score."""
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, scores - right)).sum() / len(scores))

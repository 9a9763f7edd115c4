"""How much of a classifier's accuracy is left under attack."""

from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from orchardeye.classify.evaluation import Evaluation
from orchardeye.classify.pixels import square
from orchardeye.classify.train.attack import attacked
from orchardeye.classify.train.network import load_network
from orchardeye.core.model_folder import find_model
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.training.arrays import on_device_of

BATCH = 16


def accuracy_under_attack(
    weights: str | Path,
    evaluation: Evaluation,
    strengths: Sequence[float],
    steps: int = 1,
    progress: Progress = silent,
) -> dict[float, float]:
    """The float model's accuracy on the images of `evaluation`, by strength in levels of 255.

    An image that is wrong without the noise counts as wrong with it.
    """
    network = load_network(find_model(weights, "classify")).requires_grad_(False)
    about, survivors = network.about, dict.fromkeys(strengths, 0)
    right = [outcome for outcome in evaluation.outcomes if outcome.truth == outcome.best]
    for chunk in tracked(list(batched(right, BATCH, strict=False)), "Attacking", progress):
        squares = [square(outcome.image, about.side, about.recipe.canvas) for outcome in chunk]
        pixels = on_device_of(network, squares)
        classes = on_device_of(network, np.array([about.names.index(o.truth) for o in chunk]))
        loss = partial(network.cross_entropy, classes=classes)
        for strength in survivors:
            noisy = attacked(pixels, loss, strength, steps)
            with torch.no_grad():
                survivors[strength] += int((network(noisy)[:, :-1].argmax(dim=1) == classes).sum())
    return {strength: count / len(evaluation.outcomes) for strength, count in survivors.items()}

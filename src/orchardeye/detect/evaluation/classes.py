"""Which of a model's classes is which of the labels' classes."""

import logging
from collections.abc import Sequence

import numpy as np

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.layout import folded
from orchardeye.annotations.problems import listed
from orchardeye.core.errors import OrchardeyeError

log = logging.getLogger(__name__)


def _spelling(name: str) -> str:
    return " ".join(folded(name).replace("_", " ").replace("-", " ").split())


def match_names(predicted: Sequence[str], dataset: Dataset) -> dict[str, int]:
    """Each predicted name's index among the data set's names, or -1."""
    names = dataset.names
    exact = {name: index for index, name in enumerate(names)}
    loose = {_spelling(name): index for name, index in exact.items()}
    matched = {name: exact.get(name, loose.get(_spelling(name), -1)) for name in predicted}
    strangers = [name for name, index in matched.items() if index < 0]
    if not strangers:
        return matched
    used = np.unique(np.concatenate([sample.classes for sample in dataset.samples]))
    labelled = [names[index] for index in used.tolist()] or names
    if len(predicted) == len(labelled) == 1:
        log.warning("Scoring the only predicted class, %r, as the only labelled class, %r.",
                    predicted[0], labelled[0])  # fmt: skip
        return {predicted[0]: exact[labelled[0]]}
    advice = "add --agnostic to score without class names"
    if len(strangers) == len(predicted):
        raise OrchardeyeError(
            f"the predicted classes ({listed(predicted)}) share no name with the labels' "
            f"({listed(names)}); {advice}"
        )
    log.warning("Left out predictions of %s, which the labels lack; %s.", listed(strangers), advice)
    return matched

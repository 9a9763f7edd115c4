"""Which of a model's classes is which of the labels' classes."""

from collections.abc import Sequence

import numpy as np

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.layout import spelling
from orchardeye.annotations.problems import listed
from orchardeye.core.errors import OrchardeyeError


def match_names(predicted: Sequence[str], dataset: Dataset) -> tuple[dict[str, int], str | None]:
    """Each predicted name's index among the data set's, or -1, and what the user should know."""
    names = dataset.names
    exact = {name: index for index, name in enumerate(names)}
    loose = {spelling(name): index for name, index in exact.items()}
    matched = {name: exact.get(name, loose.get(spelling(name), -1)) for name in predicted}
    strangers = [name for name, index in matched.items() if index < 0]
    if not strangers:
        return matched, None
    used = np.unique(np.concatenate([sample.classes for sample in dataset.samples]))
    labelled = [names[index] for index in used.tolist()] or names
    if len(predicted) == len(labelled) == 1:
        (own,), (theirs,) = predicted, labelled
        notice = f"Scoring the only predicted class, {own!r}, as the only labelled one, {theirs!r}."
        return {own: exact[theirs]}, notice
    advice = "add --agnostic to score without class names"
    if len(strangers) == len(predicted):
        raise OrchardeyeError(
            f"the predicted classes ({listed(predicted)}) share no name with the labels' "
            f"({listed(names)}); {advice}"
        )
    return matched, f"Left out predictions of {listed(strangers)}, which the labels lack; {advice}."

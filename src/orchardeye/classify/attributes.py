"""What a class's name says about a fruit: `Apple_Good`, `rottenbanana`, `Bad/Lime`."""

import re
from collections import Counter
from collections.abc import Sequence

from orchardeye.annotations.layout import spelling

UNSURE = "unsure"
FRUIT, QUALITY, RIPENESS = ATTRIBUTES = ("fruit", "quality", "ripeness")

type Attributes = dict[str, dict[str, str]]
"""By class name, the value of each attribute. All classes have the same attributes."""

_BAD = "bad rotten stale spoiled spoilt damaged defective diseased moldy mouldy"
_MEANINGS = {
    **dict.fromkeys(("good", "fresh", "healthy"), (QUALITY, "good")),
    **dict.fromkeys(_BAD.split(), (QUALITY, "bad")),
    "mixed": (QUALITY, "mixed"),
    **{word: (RIPENESS, word) for word in ("ripe", "unripe", "overripe")},
}
_FILLERS = frozenset({"quality", "fruit", "fruits"})
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|/")
_GLUED = re.compile(r"\b(fresh|rotten|stale)(?=[a-z]{3})")


def words(name: str) -> list[str]:
    return _GLUED.sub(r"\1 ", spelling(_JOINT.sub(" ", name))).split()


def plain(value: str, attribute: str) -> str:
    """The usual word for a value, such as `bad` for `Rotten`; else the value in lower case."""
    meant = _read(value).get(attribute) if attribute != FRUIT else None
    return meant or spelling(value)


def attributes_of(names: Sequence[str]) -> Attributes:
    """The attributes that at least half of these names state. The rest stand for themselves."""
    stated = {name: _read(name) for name in names}
    counts = Counter(attribute for values in stated.values() for attribute in values)
    if 2 * max(counts[QUALITY], counts[RIPENESS]) < len(names):
        return _by_level(names)
    common = [attribute for attribute in ATTRIBUTES if 2 * counts[attribute] >= len(names)]
    return {
        name: {attribute: values.get(attribute, spelling(name)) for attribute in common}
        for name, values in stated.items()
    }


def _read(name: str) -> dict[str, str]:
    found = words(name)
    rest = dict.fromkeys(word for word in found if word not in _MEANINGS and word not in _FILLERS)
    graded = dict(_MEANINGS[word] for word in found if word in _MEANINGS)
    return ({FRUIT: " ".join(rest)} if rest else {}) | graded


def _by_level(names: Sequence[str]) -> Attributes:
    """Nested folders name the fruit first; inner names that several fruits share are grades."""
    levels = {name: [spelling(part) for part in name.split("/", 1)] for name in names}
    inner = [parts[1] for parts in levels.values() if len(parts) > 1]
    if not inner:
        return {}
    graded = len(set(inner)) < len(inner) == len(names)
    columns = (FRUIT, QUALITY) if graded else (FRUIT,)
    return {name: dict(zip(columns, parts, strict=False)) for name, parts in levels.items()}

"""Finds the labelled images of a folder, by its tables of labels or else by its subfolders."""

import logging
import re
from functools import cache
from itertools import pairwise
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats.sheets import clean_name
from orchardeye.annotations.layout import Tree, folded, split_named
from orchardeye.annotations.problems import listed
from orchardeye.classify.image_sets import Entry, image_set
from orchardeye.classify.label_tables import (
    TABLE_SUFFIXES,
    NothingLabeled,
    read_label_rows,
    tabled_set,
)
from orchardeye.core.errors import OrchardeyeError

log = logging.getLogger(__name__)

type Source = str | Path | Dataset

_SPLIT_SUFFIX = re.compile(r"[-_ ]?(set|data|dataset|images|split)$", re.IGNORECASE)


def load_image_set(source: Source) -> Dataset:
    """Class folders, at any depth and with or without splits, or a table of labels."""
    if isinstance(source, Dataset):
        return source
    path = Path(source)
    if not path.exists():
        raise OrchardeyeError(f"{path}: no such file or folder")
    if path.is_file():
        return tabled_set({path: read_label_rows(path)}, Tree(path.parent))
    tree, tables = Tree(path), {}
    for file in (file for suffix in TABLE_SUFFIXES for file in tree.files[suffix]):
        try:
            tables[file] = read_label_rows(file)
        except OrchardeyeError as error:
            log.warning("Not read as labels: %s.", error)
    if tables:
        log.info("Reading labels from %s.", listed(tables))
        try:
            return tabled_set(tables, tree)
        except NothingLabeled as error:
            log.warning("Going by folders instead: %s.", error)
    return image_set(_by_folder(tree))


def _by_folder(tree: Tree) -> list[Entry]:
    place = cache(lambda folder: _place(tree.root, folder))
    places = {image: place(image.parts[:-1]) for image in tree.images}
    # Beside a training split, other folders hold papers or photos to try a model on.
    has_train = any(split == "train" for split, _ in places.values())
    usable = {(split, parts) for split, parts in places.values() if split or not has_train}
    wrappers = _wrappers([parts for _, parts in usable])
    labels = {(split, parts): "/".join(parts[wrappers:]) for split, parts in usable}
    entries = [Entry(image, labels[at], at[0]) for image, at in places.items() if labels.get(at)]
    if not entries:
        raise OrchardeyeError(
            f"{tree.root}: found neither folders of images, one for each class, "
            "nor a table of labels"
        )
    if strays := [image for image, at in places.items() if not labels.get(at)]:
        log.warning("Left out, as in no class (%d): %s", len(strays), listed(strays, 3))
    return entries


def _place(root: Path, folders: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    """The split, and the names of the other folders below `root`."""
    split = None
    names: list[tuple[str, str]] = []
    for parent, name in pairwise((root.resolve().name, *folders[len(root.parts) :])):
        if named := split_named(_SPLIT_SUFFIX.sub("", name)):
            split = named
            # An archive that was unpacked into itself repeats its name above the splits.
            names = [(above, own) for above, own in names if own != above]
        elif folded(name) != "images":
            names.append((parent, name))
    return split, tuple(clean_name(name) for _, name in names)


def _wrappers(places: list[tuple[str, ...]]) -> int:
    """How many outer folders all classes share, as an unpacked archive leaves them."""
    depth = 0
    while len({parts[depth] for parts in places if len(parts) > depth}) == 1 and any(
        len(parts) > depth + 1 for parts in places
    ):
        depth += 1
    return depth

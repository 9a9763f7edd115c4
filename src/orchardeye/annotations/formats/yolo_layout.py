"""Finding a YOLO set's class names, images and label files, with or without a `data.yaml`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from orchardeye.annotations.formats.output import UNSPLIT
from orchardeye.annotations.formats.sheets import CLASS_LISTS, clean_name, read_class_list
from orchardeye.annotations.layout import Listings, Tree, beside_images, folded, split_named
from orchardeye.annotations.problems import ERROR, MISSING_IMAGE, Problems
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_text, read_yaml

MAX_CLASSES = 10_000
_NOT_LABELS = (
    "classes",
    "predefined_classes",
    "readme",
    "license",
    "notes",
    "requirements",
    "trainval",
)


class Entry(NamedTuple):
    image: Path
    labels: Path | None
    split: str | None
    names: list[str] | None
    """What the indices in its label file mean, if anything says."""


class Config(NamedTuple):
    file: Path
    fields: dict[str, Any]


def read_config(file: Path) -> Config | None:
    """A YAML file's fields, if they describe a data set."""
    content = read_yaml(file)
    if not isinstance(content, dict):
        return None
    fields = {str(key).strip().lower(): value for key, value in content.items()}
    return Config(file, fields) if fields.keys() & {"names", "nc", "train"} else None


def label_files(tree: Tree) -> list[Path]:
    """The text files, less those that by their names are lists or notes."""
    return [file for file in tree.files[".txt"] if _may_label(file) or tree.has_image_for(file)]


def _may_label(file: Path) -> bool:
    stem = file.name.lower().partition(".")[0]
    return stem not in _NOT_LABELS and not (stem.isalpha() and split_named(stem))


def find_entries(tree: Tree | None, config: Config | None, problems: Problems) -> list[Entry]:
    names = _names(config) if config else None
    listed = list(_listed_images(config, problems)) if config else []
    if config is None or not listed:
        return _entries_in(tree or Tree(config.file.parent if config else Path()), names, problems)
    if names is None and (lists := (tree or Tree(config.file.parent)).named(*CLASS_LISTS)):
        names = read_class_list(lists[0])
    entries = _entries_listed(listed, names, problems)
    labelled = {entry.split for entry in entries if entry.labels}
    for split in dict.fromkeys(entry.split for entry in entries if entry.split not in labelled):
        cause = f"{split or UNSPLIT}: no label file lies beside its images or in labels/"
        problems.add("split without labels" if labelled else ERROR, config.file, cause)
    return entries


def _names(config: Config) -> list[str] | None:
    names = config.fields.get("names")
    if names is None:
        return None
    if isinstance(names, str):
        if (file := config.file.parent / names).is_file():
            return read_class_list(file)
        names = names.split(",")
    if isinstance(names, dict):
        indexed = {str(key).strip(): name for key, name in names.items()}
        if not all(key.isdecimal() and int(key) < MAX_CLASSES for key in indexed):
            raise OrchardeyeError(f"{config.file}: names: keys must be indices below {MAX_CLASSES}")
        count = max(map(int, indexed), default=-1) + 1
        names = [indexed.get(str(index), index) for index in range(count)]
    if not isinstance(names, list) or not all(type(name) in (str, int) for name in names):
        raise OrchardeyeError(
            f"{config.file}: names: expected a list of text; quote no, yes or 1.5"
        )
    return [clean_name(name) for name in names]


def _listed_images(config: Config, problems: Problems) -> Iterator[tuple[Path, str | None]]:
    listings = Listings()
    for key, value in config.fields.items():
        split = split_named(key)
        if not value or not (split or key == UNSPLIT):
            continue
        for entry in value if isinstance(value, list) else [value]:
            if not isinstance(entry, str):
                raise OrchardeyeError(f"{config.file}: {key}: expected a path or a list of paths")
            place = _located(entry, config.file.parent, listings, config.fields.get("path"))
            if place is None:
                # Exporters name a test folder whether or not they make one.
                kind = "split left out" if split == "test" else ERROR
                problems.add(kind, config.file, f"{key}: found no {entry}")
            elif place.is_dir():
                yield from ((image, split) for image in Tree(place).images)
            else:
                yield from (
                    (image, split) for image in _read_list(place, config, listings, problems)
                )


def _read_list(
    file: Path, config: Config, listings: Listings, problems: Problems
) -> Iterator[Path]:
    for count, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip():
            continue
        if image := _located(line, file.parent, listings) or _located(
            line, config.file.parent, listings
        ):
            yield image
        else:
            problems.add(MISSING_IMAGE, f"{file}, line {count}", f"found no {line.strip()}")


def _located(entry: str, home: Path, listings: Listings, base: object = None) -> Path | None:
    """Resolve a path that may have been written on another computer, or before a move."""
    path = Path(entry.strip().replace("\\", "/"))
    parts = [part for part in path.parts if part not in (path.anchor, "..")]
    bases = [home / base.replace("\\", "/")] if isinstance(base, str) else []
    # A copied set's own folders come before the original's, which an absolute base still names.
    if bases and Path(str(base)).is_absolute():
        bases.insert(0, home)
    candidates = [root / path for root in (*bases, home)]
    if path.parts[:1] == ("..",):  # Roboflow writes ../train for the folder beside the file.
        candidates.insert(0, home.joinpath(*parts))
    tails = [home.joinpath(*parts[start:]) for start in range(len(parts))]
    # A bare `images` at the end of `val/images` would be some other split's.
    candidates += tails[:-1] if len(tails) > 1 and path.name.lower() == "images" else tails
    found = next((candidate for candidate in candidates if candidate.exists()), None)
    return found or listings.find(home, parts)


def _entries_listed(
    images: list[tuple[Path, str | None]], names: list[str] | None, problems: Problems
) -> list[Entry]:
    by_folder: dict[Path, dict[str, Path]] = {}
    unused: set[Path] = set()
    entries = []
    for image, split in dict.fromkeys(images):
        if (folder := image.parent) not in by_folder:
            by_folder[folder] = _labels_for(folder)
            unused.update(filter(_may_label, by_folder[folder].values()))
        entries.append(Entry(image, by_folder[folder].get(folded(image.stem)), split, names))
    unused.difference_update(entry.labels for entry in entries)
    if unused:
        stems = {folded(path.stem) for folder in by_folder for path in Tree(folder).images}
        for file in sorted(file for file in unused if folded(file.stem) not in stems):
            problems.add(MISSING_IMAGE, file, f"found no image named {file.stem}")
    return entries


def _labels_for(folder: Path) -> dict[str, Path]:
    """The label files beside a folder's images, or in the `labels` folder that mirrors it."""
    mirrors = [beside_images(folder, role) for role in ("labels", "Labels", "LABELS")]
    return {
        folded(file.stem): file
        for home in (folder, *filter(None, mirrors))
        if home.is_dir()
        for file in Tree(home, recursive=False).files[".txt"]
    }


def _entries_in(tree: Tree, names: list[str] | None, problems: Problems) -> list[Entry]:
    # LabelImg keeps a class list in each folder, and their orders may differ.
    lists = {} if names else {
        tree.place(file): read_class_list(file) for file in reversed(tree.named(*CLASS_LISTS))
    }  # fmt: skip
    default = names or lists.get(()) or next(reversed(lists.values()), None)
    entries = []
    for file in label_files(tree):
        with problems.collecting():
            if image := tree.image_for(file):
                split = tree.split_of(file) or tree.split_of(image)
                entries.append(Entry(image, file, split, lists.get(tree.place(file), default)))
            else:
                problems.add(MISSING_IMAGE, file, f"found no image named {file.stem}")
    backgrounds = tree.backgrounds({entry.image for entry in entries})
    entries += [Entry(image, None, tree.split_of(image), default) for image in backgrounds]
    listed = tree.listed_splits()
    return sorted(
        (
            entry._replace(split=entry.split or listed.get(folded(entry.image.stem)))
            for entry in entries
        ),
        key=lambda entry: entry.image.parts,
    )

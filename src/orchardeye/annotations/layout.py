"""Where a data set's files lie: its splits, and which image an annotation file means."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import SUFFIXES
from orchardeye.core.reading import read_text

_SPLIT = re.compile(r"(?:(train|test)(?:ing)?|(val)(?:id|idation)?)[-_ ]?\d*", re.IGNORECASE)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_IMAGE_FOLDERS = frozenset({"images", "image", "imgs", "img", "jpegimages"})
_ROLE_FOLDERS = _IMAGE_FOLDERS | {"annotations", "annotation", "labels", "label", "xml", "xmls"}
_NOT_PHOTOS = frozenset({"ir", "depth", "masks", "segmentationclass", "segmentationobject"})


def split_named(*words: str) -> str | None:
    """The split that the last such word names: `Training`, `valid` and `test2017` all count."""
    for word in reversed(words):
        if match := _SPLIT.fullmatch(word):
            return (match[1] or match[2]).lower()
    return None


def as_text(name: str) -> str:
    """A file name that JSON and XML can hold: a byte that is not UTF-8 is spelt like `%e9`."""
    return _STRAY_BYTE.sub(lambda stray: f"%{ord(stray[0]) & 255:02x}", name)


def folded(name: str) -> str:
    """A file name as Windows and macOS compare it: without case or a choice of accent encoding."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", as_text(name)).casefold()


def spelling(name: str) -> str:
    """A class name without what people vary: `Ripe_Apple` and `ripe apple` are alike."""
    return " ".join(folded(name).replace("_", " ").replace("-", " ").split())


def base_name(foreign_path: str) -> str:
    """The last part of a path that may come from another system."""
    return foreign_path.strip().replace("\\", "/").rpartition("/")[2]


def stem_of(name: str) -> str:
    """An image's name without its suffix, which it may lack although it holds dots."""
    stem, _, suffix = name.rpartition(".")
    return stem if f".{suffix.lower()}" in SUFFIXES else name


class Listings:
    """Finds files whatever their letter case, listing each folder once."""

    def __init__(self) -> None:
        self.entries = cache(self._entries)
        self._images = cache(self._images_by_stem)
        self._by_folded = cache(
            lambda folder: {folded(name): name for name in self.entries(folder)}
        )

    @staticmethod
    def _entries(folder: Path) -> list[str]:
        try:
            return sorted(entry.name for entry in os.scandir(folder) if entry.name[0] != ".")
        except OSError, ValueError:
            return []

    def _images_by_stem(self, folder: Path) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.entries(folder):
            if (stem := stem_of(name)) != name:
                names[folded(stem)].append(name)
        return names

    def image(self, folder: Path, name: str) -> Path | None:
        """The image of that name, or else of that stem."""
        found = self._images(folder).get(folded(stem_of(name)))
        if not found:
            return None
        return folder / max(found, key=lambda one: (one == name, folded(one) == folded(name)))

    def find(self, folder: Path, parts: Iterable[str]) -> Path | None:
        for part in parts:
            if (name := self._by_folded(folder).get(folded(part))) is None:
                return None
            folder /= name
        return folder


def beside_images(folder: Path, role: str) -> Path | None:
    """The folder that mirrors one at or below `images/`, as `labels/` and `ir/` do."""
    parts = folder.parts
    for depth in reversed(range(len(parts))):
        if parts[depth].lower() in _IMAGE_FOLDERS:
            return Path(*parts[:depth], role, *parts[depth + 1 :])
    return None


class Tree:
    """The visible files below a folder, by suffix."""

    def __init__(self, root: Path, recursive: bool = True):
        self.root, self._recursive = root, recursive
        self.images: list[Path] = []
        self.files: dict[str, list[Path]] = defaultdict(list)
        self._scan(root, frozenset())
        self._places = cache(self._place)

    def _scan(self, folder: Path, above: frozenset[Path], photos: bool = True) -> None:
        if (real := folder.resolve()) in above:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            raise OrchardeyeError(f"{folder}: {error.strerror}") from error
        for entry in entries:
            name = entry.name.lower()
            suffix = name[name.rfind(".") :]
            if name[0] == "." or name == "__macosx":
                continue
            if entry.is_dir():
                if self._recursive:
                    inside = photos and name not in _NOT_PHOTOS
                    self._scan(folder / entry.name, above | {real}, inside)
            elif suffix not in SUFFIXES:
                self.files[suffix].append(folder / entry.name)
            elif photos:
                self.images.append(folder / entry.name)

    def _place(self, folder: tuple[str, ...]) -> tuple[str, ...]:
        parts = map(folded, folder[len(self.root.parts) :])
        return tuple(split_named(part) or part for part in parts if part not in _ROLE_FOLDERS)

    def place(self, file: Path) -> tuple[str, ...]:
        """The folders above a file, less those like `images` that only tell its kind."""
        return self._places(file.parts[:-1])

    def split_of(self, file: Path) -> str | None:
        return split_named(*self.place(file))

    def named(self, *names: str) -> list[Path]:
        """The files with one of these lower-case names, the shallowest first."""
        suffixes = dict.fromkeys(Path(name).suffix for name in names)
        files = (file for suffix in suffixes for file in self.files[suffix])
        found = [file for file in files if file.name.lower() in names]
        return sorted(found, key=lambda file: (len(file.parts), names.index(file.name.lower())))

    @cached_property
    def _by_stem(self) -> dict[str, dict[tuple[str, ...], list[Path]]]:
        images: dict[str, dict[tuple[str, ...], list[Path]]] = defaultdict(dict)
        for image in self.images:
            images[folded(image.stem)].setdefault(self.place(image), []).append(image)
        return images

    def listed_splits(self) -> dict[str, str]:
        """Splits by folded stem, from lists such as VOC's `ImageSets/Main/val.txt`."""
        return {
            folded(stem_of(base_name(line))): split
            for file in self.files[".txt"]
            if file.stem.isalpha()
            and (split := split_named(file.stem))
            and file.parent.name.lower() not in ("segmentation", "layout", "action")
            for line in read_text(file).splitlines()
        }

    def has_image_for(self, file: Path) -> bool:
        return folded(stem_of(file.stem)) in self._by_stem

    def image_for(self, file: Path, stated_name: str = "") -> Path | None:
        """The image that shares an annotation file's stem, or else the one that it names."""
        for stem in (stem_of(file.stem), stem_of(stated_name)):
            places = self._by_stem.get(folded(stem))
            if not places:
                continue
            found = places.get(self.place(file)) or [
                image
                for place, images in places.items()
                if self.split_of(file) in (None, split_named(*place) or self.split_of(file))
                for image in images
            ]
            if len(found) > 1:
                found = [image for image in found if image.parent == file.parent] or found
                found = [image for image in found if image.stem == stem] or found
                found = [image for image in found if image.name == stated_name] or found
            if len(found) > 1:
                raise OrchardeyeError(f"{file}: could describe either {found[0]} or {found[1]}")
            if found:
                return found[0]
        return None

    def backgrounds(self, annotated: set[Path]) -> list[Path]:
        """The other images that belong to the set, which a folder of plots does not."""
        folders = {image.parts[:-1] for image in annotated}
        return [
            image
            for image in self.images
            if image not in annotated
            and (
                image.parts[:-1] in folders
                or _IMAGE_FOLDERS.intersection(map(folded, image.parts[len(self.root.parts) :]))
                or split_named(image.parent.name)
            )
        ]

"""Opening a data set in whatever format it has."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats import coco, voc, yolo, yolo_layout
from orchardeye.annotations.layout import Listings, Tree, beside_images, spelling
from orchardeye.annotations.parsing import collector_paused
from orchardeye.annotations.problems import ERROR, MISSING_IMAGE, Problems, listed
from orchardeye.annotations.recognition import YAML_SUFFIXES, Contents, NoAnnotations, is_coco
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent
from orchardeye.core.reading import read_json

__all__ = ["NoAnnotations", "load_dataset", "read_dataset"]


def load_dataset(
    path: str | Path,
    progress: Progress = silent,
    format: str | None = None,
    needs_images: bool = True,
) -> Dataset:
    """Read a folder, a `data.yaml` or a COCO file. Errors are raised, and repairs are logged.

    `format` chooses where a folder holds several. Without `needs_images`, nothing is said of
    image files that are missing.
    """
    dataset, problems = read_dataset(Path(path), progress, format)
    quiet = MISSING_IMAGE if not needs_images and dataset.format == "coco" else None
    Problems(problem for problem in problems if problem.kind != quiet).announce()
    return dataset


@collector_paused()
def read_dataset(
    path: Path, progress: Progress = silent, format: str | None = None
) -> tuple[Dataset, Problems]:
    """All that can be read, and every problem met on the way."""
    problems = Problems()
    if path.is_dir():
        dataset = _read_folder(Tree(path), format, problems, progress)
    elif path.suffix.lower() in YAML_SUFFIXES:
        if not (config := yolo_layout.read_config(path)):
            raise OrchardeyeError(f"{path}: not a YOLO data.yaml: it has no `names` or `train`")
        dataset = replace(yolo.read(None, config, problems, progress), format="yolo")
    elif path.suffix.lower() == ".json":
        if not is_coco(content := read_json(path)):
            raise OrchardeyeError(
                f"{path}: not a COCO file: it has no `images`. For LabelMe files, give their folder"
            )
        found = coco.read({path: content}, path.parent, problems, progress)
        dataset = replace(found, format="coco")
    else:
        cause = "expected a folder, a data.yaml or a COCO .json file"
        raise OrchardeyeError(f"{path}: {cause if path.exists() else 'no such file or folder'}")
    if not dataset.samples and all(problem.kind != ERROR for problem in problems):
        problems.add(ERROR, path, "holds no images to go with its annotations")
    _attach_infrared(dataset)
    _note_similar_names(dataset, path, problems)
    return dataset, problems


def _read_folder(tree: Tree, format: str | None, problems: Problems, progress: Progress) -> Dataset:
    contents = Contents(tree)
    format = contents.choose_format(format, problems)
    problems += contents.unreadable[format]
    match format:
        case "coco":
            dataset = coco.read(contents.coco_files, tree.root, problems, progress)
        case "voc":
            dataset = voc.read(tree, problems, progress)
        case "yolo":
            dataset = yolo.read(tree, contents.config, problems, progress)
        case _:
            from orchardeye.annotations.formats import labelme  # Its schemas take time to build.

            dataset = labelme.read(tree, problems, progress)
    return replace(dataset, format=format)


def _attach_infrared(dataset: Dataset) -> None:
    listings = Listings()
    folders: dict[tuple[str, ...], Path | None] = {}
    for sample in dataset.samples:
        if (key := sample.path.parts[:-1]) not in folders:
            mirrors = (beside_images(sample.path.parent, name) for name in ("ir", "IR"))
            folders[key] = next((one for one in mirrors if one and listings.entries(one)), None)
        if folder := folders[key]:
            sample.ir_path = listings.image(folder, sample.path.name)


def _note_similar_names(dataset: Dataset, path: Path, problems: Problems) -> None:
    spellings = defaultdict(list)
    for name in dataset.names:
        spellings[spelling(name)].append(repr(name))
    for alike in spellings.values():
        if len(alike) > 1:
            problems.add("similar class names", path, f"{listed(alike)} count as different classes")

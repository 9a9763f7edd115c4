"""Opening a data set in whatever format it has."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchardeye.annotations.dataset import Dataset
from orchardeye.annotations.formats import coco, voc, yolo, yolo_layout
from orchardeye.annotations.layout import Listings, Tree, beside_images, spelling
from orchardeye.annotations.problems import ERROR, MISSING_IMAGE, Problems, listed
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.progress import Progress, silent
from orchardeye.core.reading import read_json

_YAML = (".yaml", ".yml")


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


def read_dataset(
    path: Path, progress: Progress = silent, format: str | None = None
) -> tuple[Dataset, Problems]:
    """All that can be read, and every problem met on the way."""
    problems = Problems()
    if path.is_dir():
        dataset = _read_folder(Tree(path), format, problems, progress)
    elif path.suffix.lower() in _YAML:
        if not (config := yolo_layout.read_config(path)):
            raise OrchardeyeError(f"{path}: not a YOLO data.yaml: it has no `names` or `train`")
        dataset = replace(yolo.read(None, config, problems, progress), format="yolo")
    elif path.suffix.lower() == ".json":
        if not _is_coco(content := read_json(path)):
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
    config = _yolo_config(tree)
    coco_files, has_labelme, unreadable = _json_files(tree)
    has_text = any(map(tree.has_image_for, yolo_layout.label_files(tree)))
    evidence = {
        "coco": coco_files,
        "voc": tree.files[".xml"],
        "labelme": has_labelme,
        "yolo": has_text or config,
    }
    present = [name for name, found in evidence.items() if found]
    if config and has_text:
        present.sort(key=lambda name: name != "yolo")
    if not present or (format and format not in present):
        unreadable.announce()
        wanted = format or "COCO, VOC, YOLO or LabelMe"
        raise OrchardeyeError(f"{tree.root}: found no {wanted} annotations in this folder")
    if not format and len(present) > 1:
        cause = f"holds {listed(present)}; reading {present[0]} (choose with --from)"
        problems.add("several formats", tree.root, cause)
    match format := format or present[0]:
        case "coco":
            problems += unreadable
            dataset = coco.read(coco_files, tree.root, problems, progress)
        case "voc":
            dataset = voc.read(tree, problems, progress)
        case "yolo":
            dataset = yolo.read(tree, config, problems, progress)
        case _:
            from orchardeye.annotations.formats import labelme  # Its schemas take time to build.

            dataset = labelme.read(tree, problems, progress)
    return replace(dataset, format=format)


def _yolo_config(tree: Tree) -> yolo_layout.Config | None:
    """The shallowest YAML file that describes a data set; `data.yaml` before its siblings."""
    files = [file for suffix in _YAML for file in tree.files[suffix]]
    files.sort(key=lambda file: (len(file.parts), file.stem.lower() != "data"))
    configs = list(filter(None, map(yolo_layout.read_config, files)))
    depth = min((len(config.file.parts) for config in configs), default=0)
    homes = {config.file.parent for config in configs if len(config.file.parts) == depth}
    if len(homes) > 1:
        raise OrchardeyeError(f"{tree.root}: holds several data sets: {listed(sorted(homes))}")
    return configs[0] if configs else None


def _is_coco(content: Any) -> bool:
    return isinstance(content, dict) and ("images" in content or "annotations" in content)


def _json_files(tree: Tree) -> tuple[dict[Path, Any], bool, Problems]:
    """The COCO files of labels, whether there are LabelMe files, and the files that are broken."""
    contents, has_labelme, unreadable = {}, False, Problems()
    for file in tree.files[".json"]:
        with unreadable.collecting():
            if has_labelme and len(tree.files[".json"]) > 100:
                break  # These are a file for each image, which the LabelMe reader will parse.
            content = read_json(file)
            if _is_coco(content):
                contents[file] = content
            elif isinstance(content, dict) and "shapes" in content:
                has_labelme = True
    # A detector's output often lies beside the labels that it is scored against.
    labels = {file: content for file, content in contents.items() if not _has_scores(content)}
    return labels or contents, has_labelme, unreadable


def _has_scores(content: dict[str, Any]) -> bool:
    match content.get("annotations"):
        case [{"score": _}, *_]:
            return True
    return False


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

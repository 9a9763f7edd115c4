"""Telling from a folder's files which format it holds."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from orchardeye.annotations.formats.yolo_layout import Config, label_files, read_config
from orchardeye.annotations.layout import Tree, folded
from orchardeye.annotations.problems import Problems, listed
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.reading import read_json

YAML_SUFFIXES = (".yaml", ".yml")


class NoAnnotations(OrchardeyeError):
    """A folder that holds no annotations at all, as opposed to broken ones."""


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and ("images" in content or "annotations" in content)


def has_scores(content: dict[str, Any]) -> bool:
    match content.get("annotations"):
        case [{"score": _}, *_]:
            return True
    return False


class Contents:
    """The signs of each format in a folder."""

    def __init__(self, tree: Tree):
        self.tree = tree
        self.unreadable: dict[str, Problems] = defaultdict(Problems)
        """Broken files, which matter only if the format that they may belong to is read."""
        self.config = self._yolo_config()
        self.coco_files, self._has_labelme = self._json_files()

    def _yolo_config(self) -> Config | None:
        """The shallowest YAML file that describes a data set; `data.yaml` before its siblings."""
        files = [file for suffix in YAML_SUFFIXES for file in self.tree.files[suffix]]
        configs: list[Config] = []
        for file in sorted(files, key=lambda file: (len(file.parts), file.stem.lower() != "data")):
            if configs and len(file.parts) > len(configs[0].file.parts):
                break
            with self.unreadable["yolo"].collecting():
                configs += filter(None, [read_config(file)])
        if len(homes := {config.file.parent for config in configs}) > 1:
            raise OrchardeyeError(f"{self.tree.root}: holds several sets: {listed(sorted(homes))}")
        return configs[0] if configs else None

    def _json_files(self) -> tuple[dict[Path, Any], bool]:
        """The COCO files of labels, and whether there are LabelMe files."""
        contents, has_labelme = {}, False
        for file in self.tree.files[".json"]:
            if has_labelme and self.tree.has_image_for(file):
                continue
            with self.unreadable["coco"].collecting():
                if is_coco(content := read_json(file)):
                    contents[file] = content
                elif isinstance(content, dict) and "shapes" in content:
                    has_labelme = True
        # A detector's output often lies beside the labels that it is scored against.
        labels = {file: content for file, content in contents.items() if not has_scores(content)}
        if (
            labels
            or self.tree.files[".xml"]
            or has_labelme
            or any(map(self.tree.has_image_for, label_files(self.tree)))
        ):
            return labels, has_labelme
        return contents, has_labelme

    def choose_format(self, wanted: str | None, problems: Problems) -> str:
        tree = self.tree
        sheets = {
            "voc": tree.files[".xml"],
            "labelme": tree.files[".json"] if self._has_labelme else [],
            "yolo": label_files(tree),
        }
        stems = {
            format: {folded(file.stem) for file in files if tree.has_image_for(file)}
            for format, files in sheets.items()
        }
        paired = sorted(filter(stems.get, stems), key=lambda format: -len(stems[format]))
        declared = ["yolo"] * bool(self.config and stems["yolo"]) + ["coco"] * bool(self.coco_files)
        certain = list(dict.fromkeys(declared + paired))
        signs = {"labelme": self._has_labelme, "yolo": self.config, "voc": sheets["voc"]}
        possible = certain + [format for format, sign in signs.items() if sign]
        if not possible or (wanted and wanted not in possible):
            for broken in self.unreadable.values():
                broken.raise_errors()
            formats = wanted or "COCO, VOC, YOLO or LabelMe"
            raise NoAnnotations(f"{tree.root}: found no {formats} annotations in this folder")
        if wanted or len(certain) < 2:
            return wanted or possible[0]
        first = certain[0]
        for other in () if declared else certain[1:]:
            if strays := sorted(stems[other] - stems[first]):
                raise OrchardeyeError(
                    f"{tree.root}: most images have {first} labels, but some have only {other} "
                    f"labels ({listed(strays, 3)}); part them, or choose one format with --from"
                )
        cause = f"holds {listed(certain)}; reading {first} (choose with --from)"
        problems.add("several formats", tree.root, cause)
        return first

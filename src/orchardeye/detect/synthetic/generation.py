"""Writes a synthetic data set."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from orchardeye.annotations.dataset import Dataset, Sample
from orchardeye.annotations.saving import save_dataset
from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.images import find_images, write_image
from orchardeye.core.progress import Progress, silent, tracked
from orchardeye.core.writing import require_vacant
from orchardeye.detect.synthetic.clutter import Clutter
from orchardeye.detect.synthetic.composer import SIDE, Composer
from orchardeye.detect.synthetic.cutouts import read_cutout

MAX_CUTOUTS = 2000
MAX_FRUITLESS = 600


def synthesize(
    photos: Sequence[Dataset],
    out: Path,
    cutouts: Sequence[Path] = (),
    count: int = 1000,
    recolor: bool = False,
    label: str = "fruit",
    seed: int = 0,
    fruitless: Sequence[Path] = (),
    progress: Progress = silent,
) -> None:
    """Write `count` training pictures with outlines to `out`, as COCO.

    `photos` give the foliage; their validation and test images are not used. `cutouts` are photos
    of one fruit on a plain backdrop, or folders of them. `recolor` gives fruit other colours.
    `fruitless` pictures, or folders of them, show what is not fruit.
    """
    require_vacant(out)
    backgrounds = [s for dataset in photos for s in dataset.samples if s.split in ("train", None)]
    if not backgrounds:
        raise OrchardeyeError("the data sets hold no training photos to take foliage from")
    if not cutouts and not (recolor and any(sample.outlined.any() for sample in backgrounds)):
        raise OrchardeyeError(
            "nothing to add: give cut-outs, or recolour photos that have outlines"
        )
    rng = np.random.default_rng(seed)

    def some(paths: Sequence[Path], most: int) -> list[Path]:
        files = find_images(paths)
        return [files[index] for index in sorted(rng.permutation(len(files))[:most])]

    sprites = [read_cutout(f) for f in tracked(some(cutouts, MAX_CUTOUTS), "Cutting out", progress)]
    clutter = Clutter(tracked(some(fruitless, MAX_FRUITLESS), "Reading clutter", progress))
    composer = Composer(backgrounds, sprites, clutter, recolor, rng)
    with TemporaryDirectory() as folder:
        samples = []
        for index in tracked(range(count), "Composing", progress):
            canvas, path = composer.compose(), Path(folder, f"{index:06}.jpg")
            write_image(path, canvas.rgb)
            samples.append(Sample.from_detections(path, (SIDE, SIDE), canvas.truth(label)))
            samples[-1].split = "train"
        save_dataset(Dataset((label,), samples), out, "coco")

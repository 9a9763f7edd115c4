"""Whether the libraries are there and load."""

import platform
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.util import find_spec

from orchardeye.robot.doctor.finding import Finding

_NATIVE_MODULES = ("numpy", "cv2", "numba", "scipy", "av", "deflate", "orchardeye.core.cpu_runtime")
_EXTRAS = {"view": ("starlette", "uvicorn"), "train": ("torch", "ultralytics")}


def check_install() -> Iterator[Finding]:
    faults = []
    for module in _NATIVE_MODULES:
        try:
            import_module(module)
        except Exception as error:  # A broken binary can raise anything.
            faults.append(f"{module} does not load: {error}")
    if faults:
        fix = "in the orchardeye checkout, run pip install --force-reinstall ."
        yield Finding("install", "fail", "; ".join(faults), fix)
    else:
        versions = (
            f"orchardeye {metadata.version('orchardeye')}, Python {platform.python_version()}"
        )
        yield Finding("install", "ok", f"{versions}, {platform.machine()}")
    builds = sorted({dist.name for dist in metadata.distributions() if "opencv" in dist.name[:6]})
    if len(builds) > 1:
        fix = f"run pip uninstall {' '.join(builds)}, then pip install opencv-python-headless"
        yield Finding("opencv", "note", f"{' and '.join(builds)} overwrite each other", fix)
    for extra, modules in _EXTRAS.items():
        if all(map(find_spec, modules)):
            yield Finding(extra, "ok", "installed")
        else:
            fix = f"if you need it, run pip install '.[{extra}]' in the orchardeye checkout"
            yield Finding(extra, "note", "not installed", fix)

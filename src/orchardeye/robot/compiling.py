"""Where we reach into numba, to compile less, load faster and never run stale code.

None of this is public there, so `pyproject.toml` holds numba to the release that was tested.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import is_jitted

_TOOLS = Path(__file__).with_name("kernel.py")

log = logging.getLogger(__name__)


def cache_on_disk(compiled: Any) -> None:
    """Beside the source, or else in the user's cache. If neither can be written, in memory only."""
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(compiled.py_func)


class _KernelCache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        """Numba itself notices changes in the kernel's own file only."""
        ingredients = [_TOOLS.read_bytes(), *_ingredients(self._py_func, set())]
        digest = hashlib.sha256(repr(ingredients).encode()).digest()
        return super()._index_key(signature, codegen), digest

    def save_overload(self, signature: Any, result: Any) -> None:
        """A full disk costs the cache, not the run."""
        with suppress(OSError):
            super().save_overload(signature, result)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing the whole compiler and scipy: a kernel needs neither to run."""
        with self._guard_against_spurious_io_errors():
            if result := self._load_overload(signature, context):
                return result
        _announce_compiling()
        return None


@cache
def _announce_compiling() -> None:
    log.info("Compiling the geometry code, which takes up to half a minute after an install.")


def _ingredients(function: Callable, visited: set[Callable]) -> Iterator[object]:
    """The code and the constants of a function, and of the steps that it calls."""
    visited.add(function)
    code = function.__code__
    yield code.co_code, code.co_consts, code.co_names
    for name in filter(function.__globals__.__contains__, code.co_names):
        value = function.__globals__[name]
        if is_jitted(value) and value.py_func not in visited:
            yield from _ingredients(value.py_func, visited)
        elif isinstance(value, np.ndarray | np.generic | float | int | tuple):
            yield np.asarray(value).tobytes()


class _StepLibrary(JITCodeLibrary):
    """Left as it was written. Numba would optimise and assemble a step for each level of calls."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # There is no machine code to tell.

    def _optimize_functions(self, _: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class StepCompiler(Compiler):
    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), "step")

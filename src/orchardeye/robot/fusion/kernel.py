"""How the hot loops are compiled.

Numba's cache notices a change to a kernel's own file only: after editing a step that another file
calls, delete `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

# Sums may be reordered, so that they run on vectors; NaN keeps its meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_KERNEL: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
_STEP: dict[str, Any] = _KERNEL | {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}

kernel = njit(cache=True, nogil=True, **_KERNEL)
"""For a function that Python calls."""
step = njit(**_STEP)
"""For a function that only kernels call. It may not allocate, and so counts no references."""

single: Callable[[Any], Any] = np.float32
"""A plain literal would turn a whole loop to double precision, and halve its speed."""

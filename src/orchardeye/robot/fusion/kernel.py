"""How the hot loops are compiled.

Numba's cache notices a change to a kernel's own file only: after editing a step that another file
calls, delete `__pycache__`.
"""

import numpy as np
from numba import njit

# Sums may be reordered, so that they run on vectors; NaN keeps its meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}

kernel = njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
"""For a function that Python calls."""
step = njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS
)
"""For a function that only kernels call. It may not allocate, and so counts no references."""

single = np.float32
"""A plain literal would turn a whole loop to double precision, and halve its speed."""

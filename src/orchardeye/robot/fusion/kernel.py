"""How the hot loops are compiled."""

from numba import njit

# Sums may be reordered, so that they run on vectors; NaN keeps its meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}

kernel = njit(cache=True, nogil=True, **_OPTIONS)
"""For a function that Python calls."""
step = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)
"""For a function that only kernels call. Leaving out its wrappers shortens the first run."""

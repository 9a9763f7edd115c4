"""How the hot loops are compiled. They release the GIL, and allocate only by `scratch`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

from orchardeye.robot.compiling import StepCompiler, cache_on_disk

type Record = Any
"""One row of a structured array."""

intrinsic: Any = extending.intrinsic
"""Untyped, as a caller leaves out the first argument."""

_OPTIONS: dict[str, Any] = {
    # Sums may be reordered, so that they run on vectors; NaN keeps its meaning, but
    # `math.isfinite` does not work.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel[F: Callable](function: F) -> F:
    """For a function that Python calls. It is compiled on first use, and cached on disk."""
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    cache_on_disk(compiled)
    return compiled


_STEP_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
step = njit(pipeline_class=StepCompiler, **_STEP_OPTIONS)
"""For a function that only kernels call."""

single: Callable[[Any], Any] = np.float32
"""A plain literal would turn a whole loop to double precision, and halve its speed."""


@intrinsic(prefer_literal=True)
def scratch(_: Any, kind: Any, *sizes: Any) -> Any:
    """`scratch(single, 3, SPOKES)`: an unfilled array on the stack, gone when its step returns.

    As its shape is fixed and nothing else overlaps it, loops over it run on vectors.
    """
    shape = [size.literal_value for size in sizes]
    array = types.Array(kind.instance_type, len(shape), "C")

    def build(context: Any, builder: Any, *_: Any) -> Any:
        item = context.get_data_type(array.dtype)
        size = context.get_abi_sizeof(item)
        data = cgutils.alloca_once(builder, item, math.prod(shape))
        data.align = 64
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        lengths, steps = ([*map(cgutils.intp_t, numbers)] for numbers in (shape, strides))
        result = context.make_array(array)(context, builder)
        context.populate_array(
            result, data=data, shape=lengths, strides=steps, itemsize=size, meminfo=None
        )
        return result._getvalue()

    return array(kind, types.StarArgTuple(sizes)), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to load the memory `offset` bytes into an array. Any offset is harmless."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        place = cgutils.pointer_add(builder, data, values[1], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep, data.

    return types.void(array, types.intp), build


@intrinsic
def widen_vectors(_: Any) -> Any:
    """In a kernel: use 512-bit vectors where the CPU has them. On Intel's, LLVM would not."""

    def build(_: Any, builder: Any, *__: Any) -> None:
        builder.function.attributes.update(['"prefer-vector-width"="512"'])

    return types.void(), build


@step
def at_least(value: float, low: float) -> float:
    """Unlike `max`, a single instruction. NaN gives `low`."""
    return value if value > low else low


@step
def clamp(value: float, low: float, high: float) -> float:
    """NaN gives `low`."""
    value = value if value > low else low
    return value if value < high else high

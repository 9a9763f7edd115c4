"""One training image with its truth."""

from dataclasses import dataclass

from numpy.typing import NDArray


@dataclass
class Example:
    pixels: NDArray
    """`(H, W, 3)` uint8 RGB, or with infrared as a fourth channel."""
    boxes: NDArray
    classes: NDArray
    masks: NDArray
    """`(N, GRID, GRID)`, as in `core.masks`; meaningless where `outlined` is false."""
    outlined: NDArray

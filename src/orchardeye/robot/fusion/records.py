"""What the steps of fusion hand one another: a structured row for each fruit."""

import numpy as np

from orchardeye.core.masks import MARGIN
from orchardeye.robot.fusion.shape import UNKNOWNS

GRID = 32
"""Cells along the side of a mask; see `core.masks`."""
CELLS = GRID * GRID
BOX_CELLS = GRID / (1 + 2 * MARGIN)
SPOKES = 32

SIGHT = np.dtype(
    [
        ("box", "f8", 4),
        ("axes", "f8", (3, 3)),  # Right, down and ahead, in the colour camera's frame.
        ("scale", "f8"),  # The box's angular half size; NaN if it is empty or out of the image.
        # The outward x and y and the offset of the left, top, right and bottom side. The offset
        # is NaN where the image's border cuts the box.
        ("sides", "f8", (4, 3)),
        ("to_grid", "f4", (2, 3)),  # The affine map from x and y to the column and row of `skin`.
        ("pixel", "f8"),  # The side of one of the pixels that were looked at.
        ("clarity", "f8"),  # Higher for a large fruit that shows much skin and outline.
        ("edges", "f4", (3, SPOKES)),  # x, y and a weight, which is 0 where none was found.
        ("skin", "u1", CELLS),  # A mask.
        ("colors", "u2", CELLS),  # The colour bin of each of its cells.
        ("blank", "?"),  # The picture shows nothing here.
        ("leafy", "?"),  # It is of a green that the frame's fruit are not.
    ],
    align=True,
)
"""All that the colour image tells of a fruit, in the local coordinates of `sightlines`."""

FIT = np.dtype(
    [
        ("density", "f8"),  # Readings in a unit of area, if none were missing; 0 out of view.
        ("fruit", "f8", UNKNOWNS),  # See `shape`.
        ("variance", "f8"),  # Of the centre.
        ("edge_share", "f8"),  # How much of the outline was seen.
        ("edge_scatter", "f8"),
        ("noise", "f8"),  # The readings' scatter about the skin.
        ("readings", "f8"),  # How many lie on the skin.
        ("covered", "f8"),  # The share of the fruit's face that has readings on the skin.
        ("pierced", "f8"),  # The share that has readings from behind it.
        ("merged", "f8"),  # The share of a ring around it that is level with its face.
        ("bulge", "f8"),  # Of the readings near the skin: 1 for the fitted shape, 0 for a plane.
        ("bulge_error", "f8"),
        ("tilt", "f8"),  # Their slope, beyond the shape's.
        ("visible", "f8"),
        ("center_m", "f8", 3),
        ("center_px", "f8", 2),
        ("diameter_m", "f8"),
        ("sigma_m", "f8"),
        ("doubt", "f8"),  # See `verdict`.
        ("misfit", "f8"),  # How badly it fills its box.
        ("refusal", "i8"),  # An index into `Refusal`; past the last if there is none.
    ],
    align=True,
)
"""What depth adds."""

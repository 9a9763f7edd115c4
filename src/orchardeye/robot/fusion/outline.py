"""Points on the edge of each fruit's visible part, placed to a fraction of a pixel by colour."""

import math

import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.fusion.pixels import Pixels
from orchardeye.robot.fusion.records import BOX_CELLS, CELLS, GRID, SPOKES
from orchardeye.robot.fusion.sightlines import sines_at
from orchardeye.robot.fusion.skin import cell_at
from orchardeye.robot.kernel import Record, clamp, scratch, single, step

_ANGLES = (np.arange(SPOKES, dtype=np.float32) + 0.5) * 2 * np.pi / SPOKES
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)
_TAPS = 8
"""Colours read across each edge."""
_ALL_TAPS = _TAPS * SPOKES
_CLEAR_CONTRAST = 20.0
_BARE_MASK_WEIGHT = 0.3
"""What a mask's edge is worth where colour does not confirm it."""


@step
def trace(pixels: Pixels, sight: Record, masked: bool) -> float:
    """Fill in the edges. Returns the sum of their weights."""
    spokes, changes = scratch(single, 4, SPOKES), scratch(single, _ALL_TAPS)
    _follow_spokes(pixels, sight, spokes)
    _read_across(pixels, spokes, changes)
    least, edges, total = single(_BARE_MASK_WEIGHT * masked), sight.edges, 0.0
    for k in range(SPOKES):
        offset, contrast = _steepest(changes, k)
        weight = clamp(contrast / single(_CLEAR_CONTRAST), single(0), single(1)) ** 2
        offset *= single(weight >= least)
        edges[0, k] = (spokes[0, k] + offset * spokes[2, k]) * single(pixels.zoom_x)
        edges[1, k] = (spokes[1, k] + offset * spokes[3, k]) * single(pixels.zoom_y)
        edges[2, k] = clamp(weight, least, single(1)) * single(spokes[0, k] > 0)
    for k in range(SPOKES):
        x, y = sines_at(pixels.rays, sight.axes, edges[0, k], edges[1, k])
        found = not (math.isnan(x) or sight.blank)
        edges[0, k], edges[1, k] = (x / sight.scale, y / sight.scale) if found else (0.0, 0.0)
        edges[2, k] *= found
        total += edges[2, k]
    return total


@step
def _follow_spokes(pixels: Pixels, sight: Record, spokes: NDArray) -> None:
    """The x and y in `pixels` at which each leaves the skin, and from tap to tap; or all 0."""
    box, (hub_x, hub_y) = sight.box, _centroid(sight.skin)
    cell_x = single((box[2] - box[0]) / (BOX_CELLS * pixels.zoom_x))
    cell_y = single((box[3] - box[1]) / (BOX_CELLS * pixels.zoom_y))
    from_x = single((box[0] + box[2]) / (2 * pixels.zoom_x) + (hub_x - GRID / 2) * cell_x)
    from_y = single((box[1] + box[3]) / (2 * pixels.zoom_y) + (hub_y - GRID / 2) * cell_y)
    pitch = single(max(0.9, 0.6 * max(cell_x * 1.0, cell_y * 1.0)))
    for k in range(SPOKES):
        spokes[0, k] = _last_skin(sight.skin, hub_x, hub_y, _COS[k], _SIN[k])
    for k in range(SPOKES):
        x, y = from_x + spokes[0, k] * _COS[k] * cell_x, from_y + spokes[0, k] * _SIN[k] * cell_y
        dx, dy = _COS[k] * cell_y, _SIN[k] * cell_x
        stretch = pitch / math.sqrt(dx * dx + dy * dy)
        dx, dy, zero = dx * stretch, dy * stretch, single(0)
        room_x = single(pixels.width / 2 - 1) - abs(dx) * single(_TAPS / 2)
        room_y = single(pixels.height / 2 - 1) - abs(dy) * single(_TAPS / 2)
        off_x, off_y = abs(x - single(pixels.width / 2)), abs(y - single(pixels.height / 2))
        spoke = (x, y, dx, dy) if (off_x < room_x) & (off_y < room_y) else (zero, zero, zero, zero)
        spokes[0, k], spokes[1, k], spokes[2, k], spokes[3, k] = spoke


@step
def _centroid(skin: NDArray) -> tuple[float, float]:
    total, x, y = single(1), single(0), single(0)
    for cell in range(CELLS):
        column, row = single(np.int32(cell % GRID)), single(np.int32(cell // GRID))
        total, x, y = total + skin[cell], x + skin[cell] * column, y + skin[cell] * row
    return x / total + single(0.5), y / total + single(0.5)


@step
def _last_skin(skin: NDArray, x: float, y: float, dx: float, dy: float) -> float:
    """How far along a spoke the skin ends. NaN if there is none, or it runs on out of the box."""
    limit, middle, half = single(BOX_CELLS / 2 + 2), single(GRID / 2), single(127.5)
    to_x = (middle + math.copysign(limit, dx) - x) / dx
    reach = clamp((middle + math.copysign(limit, dy) - y) / dy, single(0), to_x)
    outer = single(skin[cell_at(x + reach * dx, y + reach * dy)])
    while reach > single(2):
        reach -= single(1)
        inner = single(skin[cell_at(x + reach * dx, y + reach * dy)])
        if inner > half >= outer:
            return reach + (inner - half) / (inner - outer)
        outer = inner
    return single(math.nan)


@step
def _read_across(pixels: Pixels, spokes: NDArray, changes: NDArray) -> None:
    """How much the colour changes from each tap to the next, a row of spokes for each."""
    places, pairs = scratch(np.uint32, _ALL_TAPS), scratch(np.uint64, 2, _ALL_TAPS)
    shares, rgb = scratch(single, 2, _ALL_TAPS), scratch(single, 3, _ALL_TAPS)
    for t in range(_TAPS):
        along = single(t - (_TAPS - 1) / 2)
        for k in range(SPOKES):
            x = spokes[0, k] - single(0.5) + along * spokes[2, k]
            y = spokes[1, k] - single(0.5) + along * spokes[3, k]
            tap, column, row = t * SPOKES + k, np.int32(x), np.int32(y)
            places[tap] = row * pixels.width + column
            shares[0, tap], shares[1, tap] = x - single(column), y - single(row)
    last = len(pixels.pairs) - 1
    for tap in range(_ALL_TAPS):
        pairs[0, tap] = pixels.pairs[places[tap]]
        pairs[1, tap] = pixels.pairs[np.uint64(min(places[tap] + pixels.width, last))]
    for channel in range(3):
        for tap in range(_ALL_TAPS):
            upper = _blend(pairs[0, tap], channel, shares[0, tap])
            lower = _blend(pairs[1, tap], channel, shares[0, tap])
            rgb[channel, tap] = upper + (lower - upper) * shares[1, tap]
    for tap in range(_ALL_TAPS - SPOKES):
        red, green = rgb[0, tap + SPOKES] - rgb[0, tap], rgb[1, tap + SPOKES] - rgb[1, tap]
        blue = rgb[2, tap + SPOKES] - rgb[2, tap]
        # Light and shade change brightness within a fruit, so a change of hue counts for more.
        hue = (red - green) ** 2 + ((red + green) / single(2) - blue) ** 2
        changes[tap] = math.sqrt(hue + (red + green + blue) ** 2 / single(18))


@step
def _blend(pair: int, channel: int, share: float) -> float:
    both = np.int32(pair >> 8 * channel)
    left, right = single(np.int32(both & 255)), single(np.int32(both >> 24 & 255))
    return left + (right - left) * share


@step
def _steepest(changes: NDArray, k: int) -> tuple[float, float]:
    """Where the colour changes most, in taps from the middle, and by how many levels."""
    peak = place = before = at = after = single(0)
    for t in range(1, _TAPS - 2):
        tap, offset = t * SPOKES + k, single(t + 1 - _TAPS / 2)
        around = changes[tap - SPOKES], changes[tap], changes[tap + SPOKES]
        change = around[1] * (single(1) - single(0.06) * offset * offset)
        if change > peak:
            peak, place, (before, at, after) = change, offset, around
    if (at <= before) | (at <= after):
        return single(0), single(0)
    return place + (after - before) / (single(2) * (at + at - before - after)), at

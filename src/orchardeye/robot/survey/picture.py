"""A survey as one picture: its maps, and the distribution of sizes in the same colours."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardeye.robot.survey.merging import centers_of
from orchardeye.robot.survey.result import SIZE_CLASS_MM, FruitMap, Survey

WIDTH, MARGIN = 1600, 70
MAX_MAPS = 6
_MAP_HEIGHT, _BARS_HEIGHT = 640, 220
_INK, _GRID = (40, 40, 40), (225, 225, 225)


def draw_survey(survey: Survey) -> NDArray:
    classes = survey.size_classes()
    if not classes:
        return _panel("No fruit was located", 0)
    shades = np.linspace(225, 20, len(classes)).astype(np.uint8)
    palette = cv2.applyColorMap(shades[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1].tolist()
    maps = [each for each in survey.maps if each.fruits]
    panels = [_map(each, min(classes), palette) for each in maps[:MAX_MAPS]]
    if len(maps) > MAX_MAPS:
        panels.append(_panel(f"{len(maps) - MAX_MAPS} more recordings are not drawn", 0))
    return np.vstack([*panels, _bars(classes, palette)])


def _map(fruit_map: FruitMap, least_mm: int, palette: list[list[int]]) -> NDArray:
    """Along the axis on which the fruit spread least: one row from the side, many from above."""
    centers, down = centers_of(fruit_map.fruits), np.array(fruit_map.down)
    depth, upright, across = np.argsort(np.ptp(centers, axis=0))
    if abs(down[across]) > 0.7:
        across, upright = upright, across
    falling = down[upright] > 0.7
    points = centers[:, [across, upright]]
    low, high = points.min(axis=0) - 0.1, points.max(axis=0) + 0.1
    scale = min(np.array([WIDTH - 2 * MARGIN, _MAP_HEIGHT]) / (high - low))
    title = f"{fruit_map.title}: {len(points)} fruit. Metres; {'xyz'[across]} across, "
    canvas = _panel(
        title + f"{'xyz'[upright]} {'down' if falling else 'up'}", (high - low)[1] * scale
    )

    def pixel(x: float, y: float) -> tuple[int, int]:
        from_top = y - low[1] if falling else high[1] - y
        return round(MARGIN + (x - low[0]) * scale), round(MARGIN + from_top * scale)

    step = _round_step(90 / scale)
    for x in np.arange(math.ceil(low[0] / step), high[0] / step) * step:
        cv2.line(canvas, pixel(x, low[1]), pixel(x, high[1]), _GRID)
        _text(canvas, f"{x:.8g}", pixel(x, 0)[0] - 10, len(canvas) - MARGIN // 2 + 20)
    for y in np.arange(math.ceil(low[1] / step), high[1] / step) * step:
        cv2.line(canvas, pixel(low[0], y), pixel(high[0], y), _GRID)
        _text(canvas, f"{y:.8g}", 8, pixel(0, y)[1] + 5)
    for row in np.argsort(-centers[:, depth]):
        diameter = fruit_map.fruits[row].diameter_m
        color = palette[min(int(diameter * 1000 - least_mm) // SIZE_CLASS_MM, len(palette) - 1)]
        radius = max(2, round(diameter * scale / 2))
        cv2.circle(canvas, pixel(*points[row]), radius, color, cv2.FILLED, cv2.LINE_AA)
    return canvas


def _bars(classes: dict[int, int], palette: list[list[int]]) -> NDArray:
    canvas = _panel(f"Diameters of {sum(classes.values())} fruit, in millimetres", _BARS_HEIGHT)
    width, base = min(90, (WIDTH - 2 * MARGIN) // len(classes)), MARGIN + _BARS_HEIGHT
    for index, (start, count) in enumerate(classes.items()):
        left = MARGIN + index * width
        top = base - round(count / max(classes.values()) * (_BARS_HEIGHT - 15))
        cv2.rectangle(canvas, (left, top), (left + width - 3, base), palette[index], cv2.FILLED)
        _text(canvas, str(count), left + width // 2 - 10, top - 6)
        _text(canvas, str(start), left - 10, base + 20)
    _text(canvas, str(max(classes) + SIZE_CLASS_MM), MARGIN + len(classes) * width - 10, base + 20)
    return canvas


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _panel(title: str, height: float) -> NDArray:
    canvas = np.full((round(height) + MARGIN * 3 // 2, WIDTH, 3), 255, np.uint8)
    _text(canvas, title, MARGIN, MARGIN - 25, size=22)
    return canvas


def _text(canvas: NDArray, text: str, left: int, bottom: int, size: int = 15) -> None:
    cv2.putText(canvas, text, (left, bottom), _INK, cv2.FontFace("sans"), size)

"""What a survey found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from orchardeye.robot.survey.merging import MappedFruit, combined
from orchardeye.robot.survey.recording import Recording

SIZE_CLASS_MM = 5


class FruitMap(NamedTuple):
    """Fruit that share a coordinate frame."""

    title: str
    down: tuple[float, float, float]
    fruits: list[MappedFruit]


@dataclass(frozen=True)
class Survey:
    recordings: Sequence[Recording]
    maps: Sequence[FruitMap]
    failed: dict[str, str]
    """The cause, for each recording that gave no result."""

    @classmethod
    def of(cls, recordings: Sequence[Recording], failed: dict[str, str]) -> Self:
        posed = [each for each in recordings if each.coordinate_frame == "world"]
        maps = [
            FruitMap(f"{Path(each.source).name}, {each.coordinate_frame}", each.down, each.fruits)
            for each in recordings
            if each.coordinate_frame != "world"
        ]
        if posed:
            maps.insert(
                0, FruitMap("World", posed[0].down, combined([each.fruits for each in posed]))
            )
        return cls(recordings, maps, failed)

    @property
    def fruits(self) -> list[MappedFruit]:
        return [fruit for each in self.maps for fruit in each.fruits]

    def size_classes(self) -> dict[int, int]:
        """The count in each class of diameters, by its lower limit in millimetres."""
        diameters_mm = np.array([fruit.diameter_m * 1000 for fruit in self.fruits]).round(6)
        counts = np.bincount((diameters_mm // SIZE_CLASS_MM).astype(int)).tolist()
        first = next((index for index, count in enumerate(counts) if count), 0)
        return {index * SIZE_CLASS_MM: counts[index] for index in range(first, len(counts))}

    def to_dict(self) -> dict[str, Any]:
        fruits = self.fruits
        return {
            "count": len(fruits),
            "fruits": [
                {"id": number, **fruit.model_dump(mode="json")}
                for number, fruit in enumerate(fruits, 1)
            ],
            "sizes": [
                {"from_mm": start, "to_mm": start + SIZE_CLASS_MM, "count": count}
                for start, count in self.size_classes().items()
            ],
            "recordings": [
                each.model_dump(include={"source", "frames", "coordinate_frame"})
                | {"count": len(each.fruits)}
                for each in self.recordings
            ],
            "failed": [{"source": source, "cause": cause} for source, cause in self.failed.items()],
        }

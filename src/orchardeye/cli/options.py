"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

WeightsOption = Annotated[
    str | None, typer.Option(metavar="MODEL", help="The detector. By default, the shipped one.")
]
CropOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The fruit, such as apple: sets its size range.")
]
CropsOption = Annotated[
    Path | None, typer.Option(metavar="YAML", help="Your own crops, as in configs/crops.yaml.")
]
DetectionsOption = Annotated[
    Path | None,
    typer.Option(metavar="COCO.json", help="Boxes or masks to use in place of a detector."),
]
RobotOption = Annotated[
    Path | None, typer.Option(metavar="YAML", help="The robot's mounting, reach and gripper.")
]

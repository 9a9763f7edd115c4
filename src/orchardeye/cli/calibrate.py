"""Commands: calibrate."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from orchardeye.cli.console import progress_bars
from orchardeye.core.errors import OrchardeyeError

app = typer.Typer()
calibrate = typer.Typer(
    help="Measure where the camera is mounted on the robot, with a ChArUco board.",
    no_args_is_help=True,
)
app.add_typer(calibrate, name="calibrate")

SquareOption = Annotated[float, typer.Option(help="The side of one square, in millimetres.")]


@calibrate.command()
def board(
    out: Annotated[Path, typer.Option(help="A new .pdf or .png file.")] = Path("board.pdf"),
    square_mm: SquareOption = 35,
) -> None:
    """Write the board, to print at 100% and glue to something flat."""
    from orchardeye.robot.handeye.board import Board

    _require_new(out)
    Board(square_mm).save(out)
    print(f"Wrote {out}. Print it at 100%, and check that a square measures {square_mm:g} mm.")


@calibrate.command()
def solve(
    folder: Annotated[Path, typer.Argument(help="Holds camera.json and the pictures in color/.")],
    poses: Annotated[
        Path, typer.Option(help="CSV of frame,x,y,z,qx,qy,qz,qw: the flange in the robot's base.")
    ],
    mounting: Annotated[
        Literal["fixed", "wrist"],
        typer.Option(
            case_sensitive=False,
            help="fixed: the arm carries the board. wrist: the arm carries the camera.",
        ),
    ],
    square_mm: SquareOption = 35,
    robot: Annotated[
        Path | None, typer.Option(help="A robot.yaml whose reach and gripper to carry over.")
    ] = None,
    out: Annotated[Path, typer.Option(help="A new file to write.")] = Path("robot.yaml"),
    max_residual_mm: Annotated[float, typer.Option(min=0, help="Refuse a worse fit.")] = 5,
) -> None:
    """Find the mounting from pictures of the board, and write it to a robot.yaml."""
    from orchardeye.robot.arm import Robot
    from orchardeye.robot.handeye.board import Board
    from orchardeye.robot.handeye.folder import calibrate_folder

    _require_new(out)
    settings = Robot.load(robot) if robot else Robot()
    with progress_bars() as progress:
        result = calibrate_folder(
            folder, poses, mounting, Board(square_mm), max_residual_mm, progress
        )
    settings.model_copy(update={"mounting": result.mounting}).save(out)
    worst, worst_mm = max(result.residuals_mm.items(), key=lambda view: view[1])
    position = ", ".join(f"{metres:.4f}" for metres in result.mounting.position_m)
    print(f"Residual: {result.residual_mm:.2f} mm over {len(result.residuals_mm)} pictures")
    print(f"Worst picture: {worst}, {worst_mm:.2f} mm")
    print(f"Camera: ({position}) m in the robot's {'base' if mounting == 'fixed' else 'flange'}")
    print(f"Wrote {out}")


def _require_new(out: Path) -> None:
    if out.is_file():
        raise OrchardeyeError(f"{out}: already exists; give --out a new name")

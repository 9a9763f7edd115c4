import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import RigidTransform, Rotation

from orchardeye import Camera, OrchardeyeError
from orchardeye.core.images import write_image
from orchardeye.robot.arm import Robot
from orchardeye.robot.handeye.board import Board, Sighting
from orchardeye.robot.handeye.solving import View, solve
from orchardeye.robot.lens import Lens

LENS = Lens(800, 600, 700, 700, 405, 295, (0.1, -0.05, 0.001, 0.001))
CORNERS = np.array([(x, y, 0) for x in range(1, 7) for y in range(1, 5)]) * 0.035


def pose(position, turn_deg):
    return RigidTransform.from_components(
        position, Rotation.from_rotvec(turn_deg, True)
    ).as_matrix()


MOUNTINGS = {
    "wrist": pose((0.04, -0.07, 0.1), (5, -8, 180)),
    "fixed": pose((1, 0.2, 0.6), (-120, 9, 4)),
}
BOARD = pose((0.1, 0.05, 0.03), (170, 10, 20))


def stations(kind, turns_deg=(25, 25, 40), count=10):
    """The flange in the base, and the board in the camera."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        middle = pose(
            rng.uniform((-0.08, -0.05, 0.5), (0.08, 0.05, 0.7)), rng.uniform(-1, 1, 3) * turns_deg
        )
        seen = middle @ pose((-0.1225, -0.0875, 0), (0, 0, 0))
        link = BOARD @ np.linalg.inv(MOUNTINGS[kind] @ seen)
        yield link if kind == "wrist" else np.linalg.inv(link), seen


def views(kind, scale=1, **options):
    rng, made = np.random.default_rng(1), []
    for number, (flange, seen) in enumerate(stations(kind, **options)):
        seen[:3, 3] /= scale
        noise = pose(rng.normal(0, 0.0003, 3), rng.normal(0, 0.05, 3))
        made.append(View(f"p{number}", flange, Sighting(CORNERS, seen @ noise)))
    return made


def write_session(folder, kind, printed):
    """Pictures of the printed page itself, through OpenCV's own lens model."""
    with Image.open(printed) as page:
        per_m, ink = page.info["dpi"][0] / 0.0254 / 4, np.array(page.convert("L").reduce(4))
    margin = np.argwhere(ink < 128).min(axis=0)[0]
    matrix = np.array([[LENS.fx, 0, LENS.cx], [0, LENS.fy, LENS.cy], [0, 0, 1]])
    pixels = np.dstack(np.meshgrid(np.arange(1600), np.arange(1200))).astype(np.float32) / 2 - 0.25
    rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, np.array(LENS.distortion))
    to_page = np.array([[per_m, 0, margin - 0.5], [0, per_m, margin - 0.5], [0, 0, 1]])
    lines = ["frame,x,y,z,qx,qy,qz,qw"]
    for number, (flange, seen) in enumerate(stations(kind, count=8)):
        places = cv2.perspectiveTransform(rays, to_page @ np.linalg.inv(seen[:3, [0, 1, 3]]))
        fine = cv2.remap(
            ink, places.reshape(1200, 1600, 2), None, cv2.INTER_LINEAR, borderValue=150
        )
        picture = cv2.resize(fine, LENS.size, interpolation=cv2.INTER_AREA)
        write_image(folder / "color" / f"{number:03d}.png", picture)
        values = number, *flange[:3, 3], *Rotation.from_matrix(flange[:3, :3]).as_quat()
        lines.append(",".join(map(str, values)))
    (folder / "arm.csv").write_text("\n".join(lines))
    Camera(LENS).save(folder / "camera.json")


def assert_mounted(mounting, kind):
    error = np.linalg.inv(MOUNTINGS[kind]) @ mounting.matrix
    assert mounting.kind == kind
    assert np.linalg.norm(error[:3, 3]) < 0.0015
    assert np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.15


def test_from_the_printed_board_to_a_robot_file(cli, tmp_path):
    cli("calibrate", "board", "--out", tmp_path / "board.png")
    write_session(tmp_path, "wrist", tmp_path / "board.png")
    (tmp_path / "old.yaml").write_text("gripper: {opening_m: 0.09}")
    command = "calibrate", "solve", tmp_path, "--poses", tmp_path / "arm.csv", "--mounting", "wrist"
    result = cli(*command, "--robot", tmp_path / "old.yaml", "--out", tmp_path / "new.yaml")
    assert "Residual: 0." in result.stdout and "8 pictures" in result.stdout
    robot = Robot.load(tmp_path / "new.yaml")
    assert_mounted(robot.mounting, "wrist")
    assert robot.gripper.opening_m == 0.09
    assert "exists" in cli(*command, "--out", tmp_path / "old.yaml", status=1).stderr


def test_the_pdf_has_the_true_size(tmp_path):
    Board(35).save(tmp_path / "board.pdf")
    box = (tmp_path / "board.pdf").read_bytes().split(b"/MediaBox [")[1].split(b"]")[0]
    millimetres = np.array(box.split(), float)[2:] / 72 * 25.4
    assert millimetres == pytest.approx((7.8 * 35, 5.8 * 35))


@pytest.mark.parametrize("kind", MOUNTINGS)
def test_both_mountings_are_recovered(kind):
    result = solve(views(kind), kind)
    assert_mounted(result.mounting, kind)
    assert 0.3 < result.residual_mm < 0.8


@pytest.mark.parametrize("kind", MOUNTINGS)
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"turns_deg": (1, 1, 1)}, "only translate"),
        ({"turns_deg": (1, 1, 60)}, "one axis"),
        ({"count": 3}, "in 3 pictures"),
        ({"scale": 0.96}, r"9[56]\.\d% of its stated size"),
    ],
)
def test_what_cannot_give_a_right_mounting_is_refused(kind, options, cause):
    with pytest.raises(OrchardeyeError, match=cause):
        solve(views(kind, **options), kind)


def test_a_large_residual_comes_with_its_likely_cause():
    with pytest.raises(OrchardeyeError, match="fit a fixed mounting"):
        solve(views("fixed"), "wrist")
    mistyped = views("fixed")
    mistyped[4].flange[0, 3] += 0.1
    with pytest.raises(OrchardeyeError, match="picture p4 disagrees"):
        solve(mistyped, "fixed")

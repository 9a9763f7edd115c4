"""The simulated camera: its calibration and the faults of its time-of-flight depth."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from orchardeye.robot.camera import Camera
from orchardeye.robot.lens import Lens
from orchardeye.robot.sim.backdrop import backdrop_z
from orchardeye.robot.sim.lighting import facing
from orchardeye.robot.sim.mesh import Mesh, grid_triangles
from orchardeye.robot.sim.raster import Raster, rasterize

_MAX_BLOCK_SPREAD = 0.047
"""The Kinect's SDK registers no 2x2 block whose depths differ by more than this share."""


def kinect(width: int = 1920) -> Camera:
    """Much like an Azure Kinect: 16:9 colour of this width, and narrow-view raw depth."""
    scale, height = width / 1920, width * 9 // 16
    center = (958 * scale, 550 * scale)
    color_terms = (0.33, -2.49, -0.0002, -0.0001, 1.45, 0.21, -2.30, 1.37)
    color = Lens(width, height, 917 * scale, 917 * scale, *center, color_terms)
    depth = Lens(640, 576, 505, 505, 332, 348, (0.55, -0.02, 0, 0, -0.003, 0.89, 0.086, -0.014))
    return Camera(color, depth, _moved((-5, 0, 0), (-0.032, -0.002, 0.004)))


@dataclass(frozen=True)
class Sensor:
    """With no depth lens in `camera`, depth is measured through the colour lens."""

    camera: Camera = field(default_factory=kinect)
    registered: bool = False
    """Deliver raw depth on the colour grid, as the Kinect's SDK would."""
    noise_m: float = 0.002
    """On a surface that faces the camera at 1 m; weaker returns are noisier."""
    blur_px: float = 0.45
    """The lens mixes neighbouring returns, which makes flying pixels along every edge."""
    glare: float = 0.3
    """The share of fruit whose highlight blinds the sensor."""
    misalignment_deg: tuple[float, float] = (0.0, 0.0)
    """How far depth lies to the right of colour and below it, unknown to the calibration."""
    night: bool = False


def draw(mesh: Mesh, values: NDArray, lens: Lens, pose: NDArray) -> tuple[Raster, NDArray]:
    """The mesh as a camera at `pose` sees it, and the pixel of each vertex."""
    points = (mesh.vertices - pose[:3, 3]) @ pose[:3, :3]
    pixels = lens.project(points)
    pixels[points[:, 2] < 0.05] = np.nan
    return rasterize(pixels, points[:, 2], values, mesh.triangles, lens.size), pixels


def measure(mesh: Mesh, sensor: Sensor, pose: NDArray, rng: Generator) -> tuple[NDArray, NDArray]:
    """The depth and infrared images, for the colour camera at `pose`."""
    camera = sensor.camera
    right, down = sensor.misalignment_deg
    pose = pose @ _moved((down, -right, 0), (0, 0, 0))
    if camera.depth_to_color is not None:
        pose = pose @ camera.depth_to_color
    z, strength = _time_of_flight(mesh, sensor, pose, rng)
    if sensor.registered and camera.depth:
        z, strength = _registered(z, strength, camera)
    steps = np.round(z / camera.depth_scale_m)
    depth = np.where(steps < 2**16, steps, 0).astype(np.uint16)
    return depth, (strength * 2000).clip(0, 2**16 - 1).astype(np.uint16)


def _time_of_flight(
    mesh: Mesh, sensor: Sensor, pose: NDArray, rng: Generator
) -> tuple[NDArray, NDArray]:
    """Z, NaN without a reading, and the strength of the return: 1 for a facing fruit at 1 m."""
    lens = sensor.camera.depth or sensor.camera.color
    fine = 2 if lens.width <= 1024 else 1
    to_eye, normals = facing(mesh, pose[:3, 3])
    incidence = np.vecdot(to_eye, normals)
    shiny = (mesh.owners >= 0) & (rng.random(997) < sensor.glare)[mesh.owners % 997]
    fine_lens = _scaled(lens, fine)
    raster, _ = draw(mesh, np.stack([incidence, incidence * shiny], axis=1), fine_lens, pose)
    drawn = raster.vertex >= 0
    z = np.where(drawn, raster.z, backdrop_z(fine_lens, pose))
    returned = np.where(drawn, raster.values[..., 0] + 0.05, 0.7) / z**2

    def gathered(image: NDArray) -> NDArray:
        blurred = cv2.GaussianBlur(image, (0, 0), max(sensor.blur_px * fine, 0.01))
        return cv2.resize(blurred, lens.size, interpolation=cv2.INTER_AREA)

    strength, moment = gathered(returned), gathered(returned * z)
    mean = moment / strength
    spread = np.sqrt((gathered(returned * z * z) / strength - mean**2).clip(0))
    mean += rng.standard_normal(mean.shape, np.float32) * sensor.noise_m / np.sqrt(strength)
    # The sensor drops most pixels that mix near and far, but not all.
    mixed = spread > 0.03 + 0.12 * rng.random(mean.shape, np.float32)
    blinded = gathered(np.ascontiguousarray(raster.values[..., 1])) > 0.965
    mean[mixed | blinded | (strength < 0.03)] = np.nan
    return mean, strength + 8 * blinded


def _registered(z: NDArray, strength: NDArray, camera: Camera) -> tuple[NDArray, NDArray]:
    assert camera.depth and camera.depth_to_color is not None
    pixels = np.dstack(np.meshgrid(*map(np.arange, camera.depth.size)))
    points = (camera.depth.rays(pixels) * z[..., None]).reshape(-1, 3)
    points = points @ camera.depth_to_color[:3, :3].T + camera.depth_to_color[:3, 3]
    triangles = grid_triangles(*z.shape)
    corners = points[triangles.T, 2]
    triangles = triangles[np.ptp(corners, axis=0) <= _MAX_BLOCK_SPREAD * corners.min(axis=0)]
    places, values = camera.color.project(points), strength.reshape(-1, 1)
    raster = rasterize(places, points[:, 2], values, triangles, camera.color.size)
    return raster.z, raster.values[..., 0]


def _scaled(lens: Lens, by: int) -> Lens:
    return replace(
        lens,
        width=lens.width * by,
        height=lens.height * by,
        fx=lens.fx * by,
        fy=lens.fy * by,
        cx=(lens.cx + 0.5) * by - 0.5,
        cy=(lens.cy + 0.5) * by - 0.5,
    )


def _moved(turn_deg: tuple[float, ...], shift_m: tuple[float, ...]) -> NDArray:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = cv2.Rodrigues(np.radians(turn_deg))[0], shift_m
    return transform

"""Raw depth for the speed benchmark, made from registered depth, and the SDK's way back."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from orchardeye import Camera, Frame
from orchardeye.robot.vectors import moved

RAW_SHAPE, COLOR_SHAPE = (576, 640), (1080, 1920)
# From k4atypes.h.
NFOV_UNBINNED, RES_1080P, DEPTH16 = 2, 2, 4


def unregistered(frame: Frame, calibration: Path) -> Frame:
    """The frame as this Kinect's depth camera would have seen it."""
    camera = Camera.load(calibration).fitted(frame.picture.size, RAW_SHAPE[::-1])
    rows, columns = np.nonzero(frame.depth)
    points = camera.color.rays(np.column_stack([columns, rows]).astype(float))
    points *= frame.depth[rows, columns, None] * frame.camera.depth_scale_m
    points = moved(np.linalg.inv(camera.depth_to_color), points)
    pixels = camera.depth.project(points).round()
    inside = ((pixels >= 0) & (pixels < RAW_SHAPE[::-1])).all(axis=1)
    nearest = np.full(RAW_SHAPE, np.inf)
    np.minimum.at(nearest, tuple(pixels[inside, ::-1].astype(int).T), points[inside, 2] * 1000)
    return Frame(frame.color, np.nan_to_num(nearest, posinf=0).round().astype(np.uint16), camera)


class SdkRegistration:
    """The Kinect SDK's registration on the CPU, from a libk4a that still has its symbols."""

    def __init__(self, library: Path, calibration: Path) -> None:
        self._sdk = sdk = ctypes.CDLL(str(library.resolve()))
        raw, parsed = calibration.read_bytes() + b"\0", ctypes.create_string_buffer(4096)
        if sdk.k4a_calibration_get_from_raw(
            raw, ctypes.c_size_t(len(raw)), NFOV_UNBINNED, RES_1080P, parsed
        ):
            raise SystemExit(f"{calibration}: the SDK cannot read it")
        # The public constructor always asks for OpenGL; the one that it calls takes a switch.
        listing = subprocess.run(["nm", library], capture_output=True, text=True, check=True).stdout
        offsets = {
            row[2]: int(row[0], 16) for row in map(str.split, listing.splitlines()) if row[2:]
        }
        public = ctypes.cast(sdk.k4a_transformation_create, ctypes.c_void_p).value
        create = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_bool)(
            public - offsets["k4a_transformation_create"] + offsets["transformation_create"]
        )
        self._transformation = ctypes.c_void_p(create(parsed, False))
        self._raw, self._registered = (np.zeros(s, np.uint16) for s in (RAW_SHAPE, COLOR_SHAPE))
        self._images = [self._image(pixels) for pixels in (self._raw, self._registered)]

    def __call__(self, depth: NDArray) -> NDArray:
        self._raw[:] = depth
        register = self._sdk.k4a_transformation_depth_image_to_color_camera
        if register(self._transformation, *self._images):
            raise SystemExit("the SDK could not register the depth image")
        return self._registered

    def _image(self, pixels: NDArray) -> ctypes.c_void_p:
        image, (height, width) = ctypes.c_void_p(), pixels.shape
        self._sdk.k4a_image_create_from_buffer(
            *(DEPTH16, width, height, pixels.strides[0], ctypes.c_void_p(pixels.ctypes.data)),
            *(ctypes.c_size_t(pixels.nbytes), None, None, ctypes.byref(image)),
        )
        return image

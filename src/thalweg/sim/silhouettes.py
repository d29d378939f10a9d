"""The exact water mask, without the cost of rendering a picture."""

import math

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View
from thalweg.sim.scene import Obstacle, Scene

_FARTHEST_M = 30.0
_PIECE_M = 0.8
_SUBPIXEL_BITS = 4
_RING = np.exp(2j * np.pi * np.arange(12) / 12)[:, None]
_DOME_RAD = np.radians([0, 30, 60, 90])


def water_mask(scene: Scene, view: View) -> Mask:
    """It differs from the rendering's only far off: in small obstacles, and behind a bend."""
    planes = view.lens.rays.reshape(-1, 3) @ view.world_from_camera.T.astype(np.float32)
    below = np.flatnonzero(planes[:, 2] < -1e-3)
    rays = planes[below]
    reach = -view.height_m / rays[:, 2]
    water = np.zeros(view.lens.rays.shape[:2], np.uint8)
    inland_m = scene.inland_m(view.east_m + rays[:, 0] * reach, view.north_m + rays[:, 1] * reach)
    water.ravel()[below] = inland_m < 0
    for obstacle in scene.obstacles:
        if math.hypot(obstacle.east_m - view.east_m, obstacle.north_m - view.north_m) < _FARTHEST_M:
            _draw(water, obstacle, view)
    return water.view(bool)


def _draw(water: Mask, obstacle: Obstacle, view: View) -> None:
    """In short pieces, each of which a fisheye leaves nearly convex."""
    radii, heights = np.cos(_DOME_RAD), np.sin(_DOME_RAD)
    if obstacle.is_sheer:
        radii = np.ones(4)
    joints = np.linspace(-0.5, 0.5, math.ceil(obstacle.length_m / _PIECE_M) + 1) * obstacle.length_m
    centres = obstacle.east_m + 1j * obstacle.north_m + joints * np.exp(1j * obstacle.yaw_rad)
    points: Floats = centres[:, None, None] + obstacle.radius_m * radii * _RING
    up_m = (obstacle.height_m * heights).astype(np.float32)
    pixels = np.stack(view.pixels_of(points.real, points.imag, up_m), axis=-1)
    for start in range(max(len(joints) - 1, 1)):
        piece = pixels[start : start + 2].reshape(-1, 2)
        piece = piece[np.isfinite(piece[:, 0])]
        if len(piece) > 2:
            outline = cv2.convexHull((piece * (1 << _SUBPIXEL_BITS)).round().astype(np.int32))
            cv2.fillConvexPoly(water, outline, (0,), shift=_SUBPIXEL_BITS)

"""Pinhole and fisheye lenses, with OpenCV's coefficients and pixel convention."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from thalweg.arrays import Floats

_WIDEST_ANGLE_RAD = math.radians(88)
# A fisheye's image may end in a circle, so that a fold farther out than this is no fault.
_WIDEST_FOLD_RAD = math.radians(70)
_SHAPE_TOLERANCE = 0.015
_INVERSE_TOLERANCE_PX = 0.25
_INVERSE_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
# OpenCV 5 merged the function that takes an iteration limit into undistortPoints.
_undistort_pinhole = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True)
class Lens:
    """Camera axes are x right, y down, z forward. Pixel centres lie on whole numbers."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: Literal["pinhole", "fisheye"] = "pinhole"
    distortion: tuple[float, ...] = ()  # pinhole: k1 k2 p1 p2 k3 k4 k5 k6; fisheye: k1 to k4
    # Of a rectified stereo image: the rotation from the camera's axes to the image's, by rows.
    rectification: tuple[float, ...] = ()

    @classmethod
    def from_field_of_view(cls, width: int, height: int, horizontal_deg: float) -> Lens:
        focal = width / 2 / math.tan(math.radians(horizontal_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def fits(self, size: tuple[int, int]) -> bool:
        """Whether an image of that size has this lens's shape."""
        return abs(size[0] / size[1] * self.height / self.width - 1) <= _SHAPE_TOLERANCE

    def cropped(self, left: int, top: int, width: int, height: int) -> Lens:
        return replace(self, width=width, height=height, cx=self.cx - left, cy=self.cy - top)

    def resized(self, width: int, height: int) -> Lens:
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )

    def zoomed(self, ratio: float) -> Lens:
        """Magnified about its centre."""
        return self if ratio == 1 else replace(self, fx=self.fx * ratio, fy=self.fy * ratio)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def project(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        """Columns and rows of points in the camera's frame; NaN where the model does not hold.

        Written out because cv2.projectPoints also computes Jacobians, too slowly for the grid.
        """
        if turn := self.rectification:
            x, y, z = (turn[i] * x + turn[i + 1] * y + turn[i + 2] * z for i in (0, 3, 6))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            x, y = x / z, y / z
            squared = x * x + y * y
            squared = np.where((z > 0) & (squared <= self._widest_squared), squared, np.nan)
            gain = self._radial_gain(squared)
            right, down = x * gain, y * gain
            p1, p2 = self._coefficients[2:4]
            if self.model == "pinhole" and (p1 or p2):
                right += 2 * p1 * x * y + p2 * (squared + 2 * x * x)
                down += p1 * (squared + 2 * y * y) + 2 * p2 * x * y
        return self.fx * right + self.cx, self.fy * down + self.cy

    def unproject(self, pixels: Floats) -> Floats:
        """Unit rays (n, 3) through pixels (n, 2); NaN where the lens has no inverse."""
        if len(pixels) == 0:
            return np.empty((0, 3))
        points = np.asarray(pixels, np.float64).reshape(-1, 1, 2)
        coefficients = np.array(self._coefficients)
        if self.model == "fisheye":
            flat = cv2.fisheye.undistortPoints(points, self.matrix, coefficients[:4])
        else:
            flat = _undistort_pinhole(
                points, self.matrix, coefficients, R=None, P=None, criteria=_INVERSE_CRITERIA
            )
        rays = np.column_stack([flat.reshape(-1, 2), np.ones(len(points))])
        if self.rectification:
            rays = rays @ np.linalg.inv(np.reshape(self.rectification, (3, 3))).T
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        miss_px = np.abs(np.column_stack(self.project(*rays.T)) - pixels).max(axis=1)
        rays[~(miss_px < _INVERSE_TOLERANCE_PX)] = np.nan
        return rays

    @cached_property
    def rays(self) -> Floats:
        """The unit ray of every pixel, rows x columns x 3."""
        pixels = np.indices((self.height, self.width))[::-1].reshape(2, -1).T
        return self.unproject(pixels).astype(np.float32).reshape(self.height, self.width, 3)

    @property
    def folded_share(self) -> float:
        """How much of the image lies beyond where the distortion folds back, and so has no ray."""
        squared = np.array(self._widest_squared)
        if squared > math.tan(_WIDEST_FOLD_RAD) ** 2:
            return 0.0
        right = (np.linspace(0, self.width, 40) - self.cx) / self.fx
        down = (np.linspace(0, self.height, 30)[:, None] - self.cy) / self.fy
        return float(np.mean(np.hypot(right, down) > np.sqrt(squared) * self._radial_gain(squared)))

    @cached_property
    def _coefficients(self) -> tuple[float, ...]:
        return self.distortion + (0.0,) * (8 - len(self.distortion))

    def _radial_gain(self, squared: Floats) -> Floats:
        if self.model == "fisheye":
            k1, k2, k3, k4 = self._coefficients[:4]
            radius = np.sqrt(squared) + 1e-12
            angle = np.arctan(radius)
            a2 = angle * angle
            return angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / radius
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients
        gain = 1 + squared * (k1 + squared * (k2 + squared * k3))
        if k4 or k5 or k6:
            gain /= 1 + squared * (k4 + squared * (k5 + squared * k6))
        return gain

    @cached_property
    def _widest_squared(self) -> float:
        """Past this radius the polynomial folds back, and would put far-off points in the frame."""
        radius = np.tan(np.linspace(0, _WIDEST_ANGLE_RAD, 2000))
        folds = np.flatnonzero(np.diff(radius * self._radial_gain(radius**2)) <= 0)
        return float(radius[folds[0] if len(folds) else -1] ** 2)

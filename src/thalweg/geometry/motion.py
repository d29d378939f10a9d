"""How a camera turned and travelled between two frames, from points seen in both."""

from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats
from thalweg.geometry.rotations import cross_matrix

_FEWEST_POINTS = 20
_BEARINGS_RAD = np.linspace(0, np.pi, 12, endpoint=False)
_MOST_TRAVEL_SPREAD_RAD = np.radians(5)
_LEAST_PARALLAX_PX = 5
_LEAST_AGREEMENT = 0.85


@dataclass(frozen=True, eq=False)
class Motion:
    start_from_end: Floats
    travel: Floats | None  # a unit vector in the first frame; None without enough parallax


def motion_between(first: Floats, second: Floats, up: Floats, pixel_rad: float) -> Motion | None:
    """From unit rays (n, 3). `up`, in the first frame, need only be roughly right.

    OpenCV's five-point solver is unsteady at a boat's short baselines, and gives no spread.
    """
    if len(first) < _FEWEST_POINTS:
        return None
    left, _, right = np.linalg.svd(first.T @ second)
    turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    across, along = _basis_about(up)
    level = np.outer(np.cos(_BEARINGS_RAD), across) + np.outer(np.sin(_BEARINGS_RAD), along)
    turn, travel = _best_start(first, second, turn, level, pixel_rad)
    turn, travel, misses, spread_rad = _refined(first, second, turn, travel, pixel_rad)
    fits = np.abs(misses) < pixel_rad
    if fits.mean() < 0.6:
        return None
    # What is left of each point's movement runs away from the direction of travel.
    parallax = (second @ turn.T - first)[fits]
    moved = parallax[np.linalg.norm(parallax, axis=1) > _LEAST_PARALLAX_PX * pixel_rad]
    if len(moved) < _FEWEST_POINTS / 2 or spread_rad > _MOST_TRAVEL_SPREAD_RAD:
        return Motion(turn, None)
    receding = float((moved @ travel < 0).mean())
    is_agreed = max(receding, 1 - receding) >= _LEAST_AGREEMENT
    return Motion(turn, travel * np.sign(receding - 0.5) if is_agreed else None)


def _best_start(
    first: Floats, second: Floats, turn: Floats, travels: Floats, pixel_rad: float
) -> tuple[Floats, Floats]:
    """The direction of travel that fits best once the turn has been corrected for it.

    All are tried at once, and for a small correction, as it is only where `_refined` starts.
    """
    turned, normals = second @ turn.T, _crossed(travels[:, None], first)
    normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 0.1)
    unturned, slopes = (normals * turned).sum(axis=2, keepdims=True), _crossed(turned, normals)
    weights = np.ones_like(unturned)
    for _ in range(3):
        weighted = (slopes * weights).transpose(0, 2, 1)
        steps = -np.linalg.solve(weighted @ slopes + 1e-9 * np.eye(3), weighted @ unturned)
        weights = 1 / (1 + ((unturned + slopes @ steps) / pixel_rad) ** 2)
    best = np.log(weights).sum(axis=(1, 2)).argmax()
    return cv2.Rodrigues(steps[best])[0] @ turn, travels[best]


def _refined(
    first: Floats, second: Floats, turn: Floats, travel: Floats, pixel_rad: float
) -> tuple[Floats, Floats, Floats, float]:
    """Robust Gauss-Newton on each point's angle from the plane in which it should move."""
    for _ in range(6):
        turned, normals = second @ turn.T, first @ cross_matrix(travel).T
        scale = 1 / np.maximum(np.linalg.norm(normals, axis=1), 0.1)
        misses, sideways = (normals * turned).sum(axis=1) * scale, _basis_about(travel)
        slopes = np.hstack([_crossed(turned, normals), _crossed(first, turned) @ sideways.T])
        slopes *= scale[:, None]
        weighted = slopes.T / (1 + (2 * misses / pixel_rad) ** 2)
        inverse = np.linalg.inv(weighted @ slopes + 1e-9 * np.eye(5))
        step = -inverse @ weighted @ misses
        misses = misses + slopes @ step
        turn, travel = cv2.Rodrigues(step[:3])[0] @ turn, travel + step[3:] @ sideways
        travel /= np.linalg.norm(travel)
    return turn, travel, misses, 0.5 * pixel_rad * float(np.sqrt(np.trace(inverse[3:, 3:])))


def _crossed(first: Floats, second: Floats) -> Floats:
    """Several times quicker than np.cross at these sizes."""
    return (
        first[..., [1, 2, 0]] * second[..., [2, 0, 1]]
        - first[..., [2, 0, 1]] * second[..., [1, 2, 0]]
    )


def _basis_about(axis: Floats) -> Floats:
    crossing = cross_matrix(axis)
    across = crossing[:, np.abs(axis).argmin()]
    across = across / np.linalg.norm(across)
    return np.array([across, crossing @ across])

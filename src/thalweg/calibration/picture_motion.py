"""How a vehicle turned, rocked and travelled, from small pictures alone, with no model run."""

import cmath
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.geometry.flow import follow_rays
from thalweg.geometry.lens import Lens
from thalweg.geometry.motion import motion_between
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.localization.mount import CameraMount
from thalweg.sources.recording import Frame

_LONG_SIDE_PX = 384
_MOST_POINTS, _FEWEST_POINTS = 80, 20
_GUESSED_FOV_DEG = 80
# Water moves by itself, so a boat follows what is above the horizon. A drone follows the ground.
_BOAT_DESCENTS, _AERIAL_DESCENTS = (-1.0, 0.02), (0.3, 1.1)
_WATER_DESCENT = 0.1


@dataclass(frozen=True, eq=False)
class Step:
    """From one frame to a later one. Times are those that the frames came with."""

    start_s: float
    end_s: float
    turn_rad: Floats  # the vehicle's roll, pitch and yaw
    # Afloat, the parallax of the shore. Aloft, the way made: ahead + left * 1j, in heights.
    travel: complex


class PictureMotion:
    def __init__(self, config: Config, is_aerial: bool, frame: Frame) -> None:
        """`frame` is any one of the video's, for its lens."""
        camera, mount = config.camera, CameraMount(config)
        try:
            lens = mount.known_lens(frame)
        except ThalwegError:  # which the replay reports
            lens = None
        self.is_aerial, self.knows_lens = is_aerial, lens is not None
        scale = min(_LONG_SIDE_PX / max(frame.size), 1)
        self._size = (max(round(frame.size[0] * scale), 1), max(round(frame.size[1] * scale), 1))
        lens = lens or Lens.from_field_of_view(*frame.size, _GUESSED_FOV_DEG)
        self._lens = lens.resized(*self._size)
        pitch_deg = 90 * is_aerial if camera.pitch_deg is None else camera.pitch_deg
        angles_rad = map(math.radians, (camera.roll_deg, pitch_deg, camera.yaw_deg))
        self._body_from_camera = from_euler(*angles_rad) @ BODY_FROM_OPTICAL
        low, high = _AERIAL_DESCENTS if is_aerial else _BOAT_DESCENTS
        descents = -lens.resized(96, 96).rays @ self._body_from_camera[2]
        is_scene = (descents > low) & (descents < high)
        self.scene, self.water = (
            cv2.resize(region.view(np.uint8), self._size, interpolation=cv2.INTER_NEAREST)
            for region in (is_scene, ~is_scene & (descents > _WATER_DESCENT) & (not is_aerial))
        )
        if (hull := mount.hull(self._size)) is not None:
            self.scene[hull > 0] = self.water[hull > 0] = 0

    @property
    def scale_error(self) -> float:
        """Of any angle. An imperfect lens also makes that share of a turn look like travel."""
        return 0.1 if self.knows_lens else 0.4

    def pace(self, step: Step) -> float:
        """The travel in a second that its turn cannot account for."""
        travel = abs(step.travel) - self.scale_error * math.hypot(*step.turn_rad) / 2
        return max(travel, 0) / (step.end_s - step.start_s)

    def steps(
        self, frames: Iterable[Frame], is_step: Callable[[float, float], bool]
    ) -> Iterator[Step]:
        """`is_step` says whether two times are far enough apart. Safe from any thread."""
        last: tuple[float, Mask] | None = None
        for frame in frames:
            if last and not is_step(last[0], frame.time_s):
                continue
            grey = cv2.cvtColor(frame.picture(self._size), cv2.COLOR_RGB2GRAY)
            if last and (moved := self._between(last[1], grey)):
                yield Step(last[0], frame.time_s, *moved)
            last = frame.time_s, grey

    def _between(self, start: Mask, end: Mask) -> tuple[Floats, complex] | None:
        rows = slice(np.flatnonzero(self.scene.any(axis=1)).max(initial=0) + 4)
        corners = cv2.goodFeaturesToTrack(
            start[rows], _MOST_POINTS, 0.01, 10, mask=self.scene[rows]
        )
        if corners is None:
            return None
        first, second = (
            rays @ self._body_from_camera.T for rays in follow_rays(start, end, corners, self._lens)
        )
        if len(first) < _FEWEST_POINTS:
            return None
        return (self._over_ground if self.is_aerial else self._past_shore)(first, second)

    def _past_shore(self, first: Floats, second: Floats) -> tuple[Floats, complex] | None:
        motion = motion_between(first, second, np.array([0.0, 0.0, 1.0]), 1 / self._lens.fx)
        if motion is None:
            return None
        moved = second @ motion.start_from_end.T - first
        parallax = np.median(np.linalg.norm(moved - np.median(moved, axis=0), axis=1))
        return cv2.Rodrigues(motion.start_from_end)[0].ravel(), complex(parallax)

    def _over_ground(self, first: Floats, second: Floats) -> tuple[Floats, complex] | None:
        # In pixels as they are straight below, which suits the solver's tolerances.
        before, after = (self._lens.fx * rays[:, :2] / -rays[:, 2:] for rays in (first, second))
        start_from_end, fits = cv2.estimateAffinePartial2D(after, before, ransacReprojThreshold=1)
        if start_from_end is None or fits.sum() < max(_FEWEST_POINTS, len(first) / 2):
            return None
        turn, travel = complex(*start_from_end[:, 0]), complex(*start_from_end[:, 2])
        return np.array([0.0, 0.0, cmath.phase(turn)]), travel / self._lens.fx

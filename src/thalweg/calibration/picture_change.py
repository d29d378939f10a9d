"""How much a picture changes from one frame to the next, which gives a time-lapse away."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.calibration.picture_motion import PictureMotion
from thalweg.geometry.flow import follow_points
from thalweg.scaling import fit_within
from thalweg.sources.recording import Frame

_LONG_SIDE_PX, _PATCH_PX = 192, (9, 9)
_MOST_POINTS, _FEWEST_POINTS = 40, 20
_ALIKE = 0.8  # the correlation of a patch with itself, a frame later
# In grey levels. Of a sensor's noise, a slight blur leaves a third.
_LEAST_TEXTURE, _LEAST_LEFT_BY_BLUR = 1.0, 0.45


@dataclass(frozen=True)
class PictureChange:
    """Medians, which cuts do not move. Each is NaN where the picture does not show it."""

    frame_s: float  # as played
    pace: float  # `Step.travel` in a second, as played
    jolt_rad: float  # between one frame's turn and the next one's
    scene_kept: float  # the share of the shore's or the ground's points that last a frame
    water_kept: float

    @classmethod
    def of(cls, runs: Iterable[Iterable[Frame]], picture: PictureMotion) -> "PictureChange":
        """Each run is of neighbouring frames."""
        frames_s, paces, jolts_rad, scene, water = (list[float]() for _ in range(5))
        for frames in map(list, runs):
            steps = list(picture.steps(frames, lambda start_s, end_s: end_s > start_s))
            paces += [picture.pace(step) for step in steps]
            jolts_rad += [math.dist(a.turn_rad, b.turn_rad) for a, b in pairwise(steps)]
            frames_s += [b.time_s - a.time_s for a, b in pairwise(frames)]
            size = fit_within(frames[0].size, _LONG_SIDE_PX) if frames else (0, 0)
            greys = [cv2.cvtColor(frame.picture(size), cv2.COLOR_RGB2GRAY) for frame in frames]
            for pair in pairwise(greys):
                scene.append(_share_kept(*pair, picture.scene))
                water.append(_share_kept(*pair, picture.water))
        return cls(*map(_median, (frames_s, paces, jolts_rad, scene, water)))


def _median(values: list[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.median(known)) if len(known) > len(values) / 2 else math.nan


def _share_kept(earlier: Mask, later: Mask, region: Mask) -> float:
    region = cv2.resize(region, earlier.shape[::-1], interpolation=cv2.INTER_NEAREST)
    corners = cv2.goodFeaturesToTrack(earlier, _MOST_POINTS, 0.01, 5, mask=region)
    if corners is None or len(corners) < _FEWEST_POINTS or not _has_texture(earlier, region):
        return math.nan
    alike = 0
    for there in zip(*follow_points(earlier, later, corners), strict=True):
        first, second = (
            cv2.getRectSubPix(grey, _PATCH_PX, point.tolist())
            for grey, point in zip((earlier, later), there, strict=True)
        )
        alike += cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item() > _ALIKE
    return alike / len(corners)


def _has_texture(grey: Mask, region: Mask) -> bool:
    detail = grey - cv2.blur(grey.astype(np.float32), _PATCH_PX)
    sharp, blurred = (cv2.mean(np.abs(d), region)[0] for d in (detail, cv2.blur(detail, (3, 3))))
    return bool(blurred > max(_LEAST_TEXTURE, _LEAST_LEFT_BY_BLUR * sharp))

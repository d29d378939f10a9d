"""A calibration in the terms of ROS's CameraInfo, and the lens that it gives an image."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from thalweg.geometry.lens import Lens

_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")
_FISHEYE_MODELS = ("equidistant", "fisheye", "opencv_fisheye")
# Of the image's side. A matrix for two thirds of the stated size is off by a sixth.
_MOST_OFF_CENTRE = 0.15
_MOST_OFF_CENTRE_IN_STEREO = 0.35
# Of the long side: from 157 degrees across a pinhole's image down to 2.
_FOCAL_LENGTHS = (0.1, 30.0)
# Squeezing 16:9 into a square, as for a network, gives 1.78.
_MOST_STRETCH = 1.85
# A sound fit often folds in the very corners, where the chessboard never went.
_MOST_FOLDED_SHARE = 0.1

Numbers = tuple[float, ...]
Region = tuple[int, int, int, int]  # left, top, width and height, in the sensor's own pixels


@dataclass(frozen=True)
class CameraInfo:
    """Its methods raise ValueError, with the cause, where it describes no usable lens."""

    source: str = field(compare=False)  # the file or the topic
    size: tuple[int, int]
    matrix: Numbers  # K, of the raw image
    model: str = ""
    distortion: Numbers = ()
    rectification: Numbers = ()  # R
    projection: Numbers = ()  # P, of the rectified image
    binning: tuple[int, int] = (1, 1)
    region: Region | None = None

    @property
    def is_calibrated(self) -> bool:
        """A driver with no calibration leaves the matrices zero."""
        return any(self.matrix[:8]) or any(self.projection[:10])

    def after(self, earlier: CameraInfo | None) -> CameraInfo:
        """What holds once this follows `earlier`: an empty message does not undo a calibration."""
        is_blank = earlier and not self.is_calibrated and self.size in (earlier.size, (0, 0))
        return earlier if earlier and is_blank and earlier.is_calibrated else self

    def lens(self, is_rectified: bool = False) -> Lens:
        """For the whole sensor, at the stated size."""
        # With no distortion to take out, a driver may not trouble to give P.
        is_plain = self.model in _PINHOLE_MODELS and not any(self.distortion)
        if is_rectified and (any(self.projection) or not is_plain):
            return self._rectified()
        if self.model not in _PINHOLE_MODELS + _FISHEYE_MODELS:
            raise ValueError(f"the distortion model {self.model!r} is not supported")
        is_fisheye = self.model in _FISHEYE_MODELS
        if any(self.distortion[(most := 4 if is_fisheye else 8) :]):
            raise ValueError(f"{self.model} takes at most {most} distortion coefficients")
        if len(self.matrix) != 9:
            raise ValueError("the camera matrix should be nine numbers")
        fx, _, cx, _, fy, cy = self.matrix[:6]
        lens = Lens(*self.size, fx, fy, cx, cy, distortion=self.distortion[:most])
        return _possible(replace(lens, model="fisheye") if is_fisheye else lens, _MOST_OFF_CENTRE)

    def window(self, lens: Lens, image_size: tuple[int, int]) -> Lens:
        """What the region of interest and the binning leave of a whole sensor's lens."""
        sensor = self.size if all(self.size) else (lens.width, lens.height)
        left, top, width, height = self.region or (0, 0, *sensor)
        # Some drivers state the size of the region, and a user may have calibrated the region.
        if (width, height) != sensor and lens.fits(sensor) and lens.size != (width, height):
            if left + width > sensor[0] or top + height > sensor[1]:
                raise ValueError(
                    f"the region of interest is impossible: {width}x{height} at {left}, {top} "
                    f"is not inside {sensor[0]}x{sensor[1]}"
                )
            if image_size == sensor:
                raise ValueError(
                    f"the region of interest is impossible: it is {width}x{height}, but the "
                    "image has the size of the whole sensor"
                )
            lens = lens.resized(*sensor).cropped(left, top, width, height)
        across, down = self.binning
        if across != down and lens.fits((width, height)) and not lens.fits(image_size):
            return lens.resized(max(width // across, 1), max(height // down, 1))
        return lens

    def _rectified(self) -> Lens:
        if len(self.projection) != 12 or not any(self.projection):
            raise ValueError(
                "has no projection matrix, which rectified images need; use the raw image topic, "
                "or the rectified one's camera_info"
            )
        fx, _, cx, _, _, fy, cy = self.projection[:7]
        lens, turn = Lens(*self.size, fx, fy, cx, cy), np.array(self.rectification)
        if not turn.any() or np.array_equal(turn, np.eye(3).ravel()):
            return _possible(lens, _MOST_OFF_CENTRE)
        turn = turn.reshape(3, 3) if len(turn) == 9 else np.zeros((3, 3))
        if not np.allclose(turn @ turn.T, np.eye(3), atol=0.01) or np.linalg.det(turn) < 0:
            raise ValueError("the calibration is impossible: its rectification is not a rotation")
        lens = replace(lens, rectification=self.rectification)
        return _possible(lens, _MOST_OFF_CENTRE_IN_STEREO)


def _possible(lens: Lens, most_off_centre: float) -> Lens:
    (width, height), fx, fy = lens.size, lens.fx, lens.fy
    focal_lengths = f"its focal lengths, {fx:.4g} and {fy:.4g} pixels,"
    if not np.isfinite([fx, fy, lens.cx, lens.cy, *lens.distortion]).all():
        why = "it holds a value that is not a number"
    elif min(width, height) <= 0:
        why = "it states no image size"
    elif not all(
        _FOCAL_LENGTHS[0] <= f / max(width, height) <= _FOCAL_LENGTHS[1] for f in (fx, fy)
    ):
        why = f"{focal_lengths} are no camera's at {width}x{height}; is it calibrated?"
    elif max(fx / fy, fy / fx) > _MOST_STRETCH:
        why = f"{focal_lengths} are too unlike"
    elif max(abs(lens.cx / width - 0.5), abs(lens.cy / height - 0.5)) > most_off_centre:
        why = (
            f"its centre, {lens.cx:.0f}, {lens.cy:.0f}, is far from the middle of the stated "
            f"{width}x{height}; is the matrix of a binned, scaled or cropped image?"
        )
    elif (share := lens.folded_share) > _MOST_FOLDED_SHARE:
        why = f"its distortion folds back inside the image, and leaves out {share:.0%} of it"
    else:
        return lens
    raise ValueError(f"the calibration is impossible: {why}")

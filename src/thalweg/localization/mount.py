"""The camera on its vehicle: from a pose to a view, with every assumption on record."""

import math
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import Config
from thalweg.geometry.lens import Lens
from thalweg.geometry.pose import Pose, Tilt
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
from thalweg.localization.lens_choice import LensChoice
from thalweg.localization.waterline import Waterline
from thalweg.sources.recording import Frame, Size

_ASSUMED_FOV_DEG = 80
_ASSUMED_FOV_ERROR = 0.3
# On the low side for a boat, because too low a guess only shortens the free range.
_ASSUMED_HEIGHT_M = 0.5
_ASSUMED_HEIGHT_ERROR_M = 1.5
_LOWEST_FLIGHT_M = 1.0
_CAPSIZED_RAD = math.radians(60)
_LEVEL = Tilt(0.0, 0.0)


class CameraMount(LensChoice):
    def __init__(self, config: Config) -> None:
        super().__init__(config.camera)
        self._config = config
        self._waterline = Waterline()
        self._assumed: dict[str, None] = {}

    @property
    def assumptions(self) -> list[str]:
        return list(self._assumed)

    def hull(self, size: Size) -> Mask | None:
        return _hull_mask(self._camera.hull, size) if self._camera.hull else None

    def note_water(self, time_s: float, water: Segmentation) -> None:
        """Each water mask once, for a pitch that has to be guessed."""
        if self._camera.pitch_deg is None:
            self._waterline.add(time_s, water.classes)

    def view(self, frame: Frame, pose: Pose, size: Size) -> View | None:
        """For masks of `size`, with the vehicle at the origin; facing x if it has no heading.

        None when the camera's height or tilt is not known.
        """
        if self._config.vehicle == "boat" and frame.telemetry and frame.telemetry.is_aerial:
            # A drone's picture among a boat's: the boat's mount and lens say nothing of it.
            flown = frame.telemetry.height.at(frame.time_s, 2.0, 1.0)
            in_flight = replace(pose, height_m=flown[0] if flown else None)
            return CameraMount(Config(vehicle="drone")).view(frame, in_flight, size)
        camera, errors = self._camera, self._config.pose
        lens = self.known_lens(frame)
        # A wrong focal length scales the picture on the water, much as a wrong height does.
        scale_error = _ASSUMED_FOV_ERROR if lens is None else 0.0
        if lens is None:
            self._assume(f"a pinhole lens {_ASSUMED_FOV_DEG} degrees wide")
            lens = Lens.from_field_of_view(*frame.size, _ASSUMED_FOV_DEG).zoomed(frame.zoom)
        height = self._height(pose)
        if height is None or pose.has_lapsed:
            return None
        yaw_rad = pose.heading.yaw_rad if pose.heading else 0.0
        body = _LEVEL if camera.on_gimbal else pose.body_tilt or _LEVEL
        if max(abs(body.roll_rad), abs(body.pitch_rad)) > _CAPSIZED_RAD:
            self._assume("nothing of frames tilted past 60 degrees (is pose.imu_mount_deg right?)")
            return None
        world_from_body = from_euler(body.roll_rad, body.pitch_rad, yaw_rad)
        pan_rad = (
            0.0
            if pose.heading and pose.heading.source == "gimbal"
            else math.radians(camera.yaw_deg)
        )
        if tilt := pose.camera_tilt:
            pointing = from_euler(tilt.roll_rad, tilt.pitch_rad, yaw_rad + pan_rad)
        elif (pitch_rad := self._mount_pitch_rad(lens)) is not None:
            pointing = world_from_body @ from_euler(
                math.radians(camera.roll_deg), pitch_rad, pan_rad
            )
        else:
            return None
        lever_m: Floats = world_from_body @ (camera.forward_m, camera.left_m, 0.0)
        east_m, north_m, rise_m = lever_m.tolist()
        if height[0] + rise_m <= 0:
            return None
        is_measured = pose.camera_tilt or (pose.body_tilt and camera.pitch_deg is not None)
        tilt_error_deg = errors.tilt_error_deg if is_measured else errors.unmeasured_tilt_deg
        return View(
            _resized(lens, size),
            pointing @ BODY_FROM_OPTICAL,
            east_m,
            north_m,
            height[0] + rise_m,
            math.radians(tilt_error_deg) + pose.tilt_margin_rad,
            height[1] + scale_error * height[0],
            pose.heading.error_rad if pose.heading else 0.0,
            errors.drift_mps,
            pose.timing,
            yaw_rad + pan_rad * bool(pose.camera_tilt),
            self.hull(size),
            pose.travel,
            camera.height_error_m,
        )

    def _height(self, pose: Pose) -> tuple[float, float] | None:
        camera = self._camera
        if self._config.vehicle == "drone" and pose.height_m is not None:
            if "takeoff_above_water_m" not in self._config.pose.model_fields_set:
                self._assume(
                    "that the drone took off at the water's level (pose.takeoff_above_water_m)"
                )
            height_m = pose.height_m + self._config.pose.takeoff_above_water_m
            error_m = max(camera.height_error_m, 0.05 * height_m)
            return (height_m, error_m) if height_m >= _LOWEST_FLIGHT_M else None
        if camera.height_m is not None:
            if self._config.vehicle == "drone":
                self._assume(f"the configured height of {camera.height_m:g} m, as none is recorded")
                error_m = self._config.pose.unmeasured_height_error_m
                return camera.height_m, max(camera.height_error_m, error_m)
            return camera.height_m, camera.height_error_m
        if self._config.vehicle != "boat":
            return None
        self._assume(f"a boat's camera {_ASSUMED_HEIGHT_M} m above the water")
        return _ASSUMED_HEIGHT_M, _ASSUMED_HEIGHT_ERROR_M

    def _mount_pitch_rad(self, lens: Lens) -> float | None:
        if self._camera.pitch_deg is not None:
            return math.radians(self._camera.pitch_deg)
        if self._config.vehicle != "boat":
            return None
        self._assume("a pitch that puts the horizon just above the farthest water")
        return self._waterline.pitch_rad(lens)

    def _assume(self, what: str) -> None:
        self._assumed[what] = None


@lru_cache(maxsize=8)
def _resized(lens: Lens, size: Size) -> Lens:
    """One object for each size, so that its table of rays is made once."""
    return lens.resized(*size)


@lru_cache(maxsize=8)
def _hull_mask(outline: tuple[tuple[float, float], ...], size: Size) -> Mask:
    corners = np.round(np.multiply(outline, size) - 0.5).astype(np.int32)
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners], (1,))

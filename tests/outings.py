"""Videos of vehicles that turn, stop and rock, with the tracks that their autopilots would log."""

from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from helpers import view_of
from thalweg.clock import iso_of
from thalweg.config import Config
from thalweg.geometry.lens import Lens
from thalweg.reporting.video_writer import VideoWriter
from thalweg.sim.voyage import DATUM, START_S
from thalweg.sources.telemetry import Telemetry

SIZE = (320, 240)
LENS = Lens.from_field_of_view(*SIZE, 90)
BOAT = Config(vehicle="boat", camera={"horizontal_fov_deg": 90, "height_m": 0.5, "pitch_deg": 0})
DRONE = Config(
    vehicle="drone",
    camera={"horizontal_fov_deg": 90, "height_m": 40, "pitch_deg": 90, "on_gimbal": True},
    pose={"faces_its_course": True},
)
_STEP_S = 0.02


@dataclass
class Outing:
    """`legs` are seconds, metres a second and degrees a second to the left."""

    legs: list[tuple[float, float, float]]
    waves_deg: float = 0.0
    is_aerial: bool = False
    yaw_legs: list[tuple[float, float]] | None = None  # of the nose, against the course

    def __post_init__(self):
        def smooth(legs, column):
            values = np.repeat([leg[column] for leg in legs], [round(g[0] / _STEP_S) for g in legs])
            return cv2.blur(values[:, None].astype(float), (1, 40)).ravel()

        speeds, courses = smooth(self.legs, 1), np.cumsum(smooth(self.legs, 2)) * _STEP_S
        self.times_s = np.arange(len(speeds)) * _STEP_S
        self.places_m = np.cumsum(speeds * np.exp(1j * np.radians(courses))) * _STEP_S
        off_course = np.cumsum(smooth(self.yaw_legs, 1)) * _STEP_S if self.yaw_legs else 0
        rng = np.random.default_rng(0)
        phases = rng.uniform(1.5, 4, (2, 8, 1)) * self.times_s + rng.uniform(0, 7, (2, 8, 1))
        self.angles_deg = [*(self.waves_deg * np.sin(phases).sum(axis=1) / 2), courses + off_course]
        # Specks: treetops on either hand, or things on the ground.
        count = int(len(speeds) * _STEP_S * 40)
        near_m = rng.choice(self.places_m, count) + rng.normal(0, 35, (count, 2)) @ (1, 1j)
        if not self.is_aerial:
            near_m = near_m[np.abs(near_m[:, None] - self.places_m[::50]).min(axis=1) > 8]
        heights_m = rng.uniform(1, 12, len(near_m)) * (not self.is_aerial)
        self._specks = np.column_stack([near_m.real, near_m.imag, heights_m])

    def at(self, time_s):
        """The place, and roll, pitch and yaw in degrees."""
        return [np.interp(time_s, self.times_s, each) for each in (self.places_m, *self.angles_deg)]

    def picture(self, time_s):
        place_m, roll, pitch, yaw = self.at(time_s)
        height_m, pitch = (40, 90) if self.is_aerial else (0.5, pitch)
        view = view_of(LENS, yaw=yaw, pitch=pitch, roll=roll)
        offsets_m = self._specks - (place_m.real, place_m.imag, height_m)
        near = offsets_m[np.linalg.norm(offsets_m, axis=1) < 70]
        pixels = np.column_stack(LENS.project(*(near @ view.world_from_camera).T))
        image = np.full((*SIZE[::-1], 3), 60, np.uint8)
        for pixel in pixels[(np.abs(pixels) < 400).all(axis=1)]:
            cv2.circle(image, (16 * pixel).astype(int), 24, (230,) * 3, -1, cv2.LINE_AA, 4)
        return cv2.GaussianBlur(image, (5, 5), 1)

    def film(self, path, start_s, seconds, clock_error_s=0.0, rate_hz=5, speed=1):
        """`clock_error_s` is None for a video with no date."""
        date = "" if clock_error_s is None else iso_of(START_S + start_s + clock_error_s)
        with closing(VideoWriter(path, SIZE, 23, date)) as video:
            for played_s in np.arange(0, seconds / speed, 1 / rate_hz).tolist():
                video.add(self.picture(start_s + speed * played_s), played_s)
        return path

    def track(self, rate_hz=5, noise_m=0.0, has_attitude=False, seed=0):
        track, rng = Telemetry(), np.random.default_rng(seed)
        for time_s in np.arange(0, self.times_s[-1], 1 / rate_hz).tolist():
            place_m = self.at(time_s)[0] + rng.normal(0, noise_m, 2) @ (1, 1j)
            track.add_fix(START_S + time_s, *DATUM.to_degrees(place_m.real, place_m.imag))
        for time_s in np.arange(0, self.times_s[-1] * has_attitude, 0.1).tolist():
            roll_rad, pitch_rad, yaw_rad = np.radians(self.at(time_s)[1:])
            track.body_tilt.add(START_S + time_s, (roll_rad, pitch_rad))
            track.yaw.add(START_S + time_s, (np.angle(np.exp(1j * yaw_rad)),))
        return track

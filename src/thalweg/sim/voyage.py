"""A boat's run down a simulated river, saved as a camera and a GPS would save it."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from thalweg import shipped
from thalweg.arrays import Image
from thalweg.clock import iso_of
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import load_lens
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler, to_euler
from thalweg.geometry.view import View
from thalweg.parallel import ordered_map, split_cores
from thalweg.reporting.pages import write_page
from thalweg.reporting.video_writer import VideoWriter
from thalweg.sim.render import render
from thalweg.sim.scene import Obstacle, Scene, Slick
from thalweg.sources.telemetry import Telemetry

START_S = datetime(2025, 6, 1, 9, tzinfo=timezone.utc).timestamp()
DATUM = LocalFrame(40.45, -86.9)
_LENS = "lenses/hero4-1440p.yaml"
_WAVES_DEG = 0.25

DEMO_SCENE = Scene(
    width_m=11.0,
    bend_m=2.5,
    bend_length_m=70.0,
    obstacles=(
        Obstacle("buoy", 7.0, -0.3, 0.2, 0.45, (0.95, 0.25, 0.08)),
        Obstacle("log", 10.5, 4.2, 0.17, 0.2, (0.42, 0.3, 0.19), length_m=2.4, yaw_rad=1.1),
        Obstacle("rock", 14.5, -0.2, 0.5, 0.45, (0.5, 0.48, 0.44), length_m=0.4),
        Obstacle("post", 25.0, 4.2, 0.12, 1.3, (0.35, 0.27, 0.2)),
        Obstacle("buoy", 27.0, -0.6, 0.2, 0.45, (0.1, 0.7, 0.3)),
        Obstacle("rock", 33.0, 2.6, 0.6, 0.5, (0.47, 0.44, 0.4)),
    ),
    slicks=(Slick(19.5, 3.4, 6.0, 3.2),),
)


@dataclass(frozen=True, eq=False)
class Sample:
    """What a camera, a GPS and an autopilot report at one instant, in the Python API's terms."""

    time_s: float
    rgb: Image
    lat: float
    lon: float
    roll_deg: float
    pitch_deg: float
    heading_deg: float


@dataclass(frozen=True)
class Voyage:
    """Down the middle of the river, in a light chop."""

    scene: Scene = DEMO_SCENE
    seconds: float = 16.0
    start_east_m: float = 0.0
    speed_mps: float = 1.5
    rate_hz: float = 10.0
    height_m: float = 0.5

    def position_m(self, time_s: float) -> tuple[float, float]:
        east_m = self.start_east_m + self.speed_mps * time_s
        return east_m, float(self.scene.centre_m(np.array(east_m)))

    def view(self, lens: Lens, time_s: float) -> View:
        (east_m, north_m), ahead = self.position_m(time_s), self.position_m(time_s + 0.01)
        yaw_rad = math.atan2(ahead[1] - north_m, ahead[0] - east_m)
        roll_rad, pitch_rad = (math.radians(_WAVES_DEG) * math.sin(w * time_s) for w in (2.3, 3.1))
        attitude = from_euler(roll_rad, pitch_rad, yaw_rad)
        return View(lens, attitude @ BODY_FROM_OPTICAL, east_m, north_m, self.height_m)

    def samples(self) -> Iterator[Sample]:
        """As the `hero4-boat` preset would see the trip, at 512x384."""
        lens = load_lens(shipped.PRESETS / _LENS).resized(512, 384)

        def sample(time_s: float) -> Sample:
            view = self.view(lens, time_s)
            roll, pitch, yaw = map(
                math.degrees, to_euler(view.world_from_camera @ BODY_FROM_OPTICAL.T)
            )
            image, place = render(self.scene, view, time_s).image, self.position_m(time_s)
            return Sample(
                START_S + time_s, image, *DATUM.to_degrees(*place), roll, -pitch, 90 - yaw
            )

        return ordered_map(sample, self._times_s(), split_cores()[0])

    def save(self, folder: Path, progress: Callable[[float], None] = lambda share: None) -> None:
        """Writes camera.mp4, track.gpx and boat.yaml: ordinary inputs for `thalweg replay`."""
        folder.mkdir(parents=True, exist_ok=True)
        video = VideoWriter(folder / "camera.mp4", (512, 384), 19, iso_of(START_S) or "")
        track = Telemetry()
        with closing(video):
            for time_s, sample in zip(self._times_s(), self.samples(), strict=True):
                video.add(sample.rgb, time_s)
                track.add_fix(sample.time_s, sample.lat, sample.lon)
                progress(time_s / self.seconds)
        write_page("track.gpx", folder / "track.gpx", segments=[track.fixes])
        (folder / "boat.yaml").write_text(
            "vehicle: boat\n"
            f"camera: {{calibration: {_LENS}, height_m: {self.height_m}, pitch_deg: 0}}\n"
            f"pose: {{unmeasured_tilt_deg: {2 * _WAVES_DEG}}}\n"
        )

    def _times_s(self) -> list[float]:
        return (np.arange(round(self.seconds * self.rate_hz)) / self.rate_hz).tolist()

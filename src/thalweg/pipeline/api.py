"""The core as a user's program sees it: plain arguments, checked, and a plain result."""

import math
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from thalweg.arguments import require_number, require_rgb, require_time, require_water
from thalweg.arrays import Image, Mask
from thalweg.clock import iso_of
from thalweg.config import Config, load_config
from thalweg.errors import InputError
from thalweg.faults import Fault
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation, require_task
from thalweg.inference.segmenter import Segmenter
from thalweg.mapping.grid import Grid
from thalweg.mapping.scan import Scan
from thalweg.pipeline.core import Core, Step
from thalweg.pipeline.health import Health
from thalweg.pipeline.perception import own_mask
from thalweg.readings import Channels, Reading, Sensor, is_fix
from thalweg.scaling import scale_image
from thalweg.settings_file import validate
from thalweg.sources.recording import Frame, no_picture
from thalweg.spills.records import Spill


@dataclass(frozen=True, eq=False)
class Result:
    """What a robot may act on now. While a fault stops the grid, every cell of it is unknown."""

    grid: Grid | None  # None on a drone or a quay
    scan: Scan | None  # None while there is no grid to take it from
    spills: tuple[Spill, ...]  # every event of this run so far
    faults: tuple[Fault, ...]
    # The rest is of the frame that the grid was made from, and None where it is not known.
    position_m: tuple[float, float] | None = None  # east and north, as the grid has them
    heading_deg: float | None = None  # clockwise from true north
    water: Segmentation | None = None  # at the model's size
    view: View | None = None  # the camera, over the grid


class Pipeline:
    """Turns fixes, attitudes and frames into a grid, a scan and a log of spills.

    `config` is a preset's name, a vehicle file, or its settings as a dict. `log` is a GeoPackage to
    make or add to. `segmenters` replaces the models that the settings name, by task; with `{}`
    none is loaded. It reads no clock: every time is in seconds, on one clock of yours.

    >>> with Pipeline("hero4-boat") as boat:
    ...     boat.add_fix(100.0, 40.45, -86.9)
    ...     boat.add_attitude(100.0, roll_deg=0, pitch_deg=0, heading_deg=90)
    ...     result = boat.process(np.zeros((384, 512, 3), np.uint8), 100.0)
    >>> print(*result.faults)
    blind: the image is dark
    """

    def __init__(
        self,
        config: str | PathLike[str] | Mapping[str, Any] | Config,
        log: str | PathLike[str] | None = None,
        *,
        segmenters: Mapping[str, Segmenter] | None = None,
    ) -> None:
        self.config = _config_of(config)
        models = _models_of(segmenters)
        if not isinstance(log, str | PathLike | None):
            raise InputError(f"log should be a file's name, not {log!r}")
        self._core = Core(self.config, models, Path(log).expanduser() if log else None)
        with ExitStack() as stack:
            for task in self.config.tasks if segmenters is None else ():
                models[task] = Segmenter.for_task(self.config, task)
                stack.callback(models[task].close)
            self._core.spills.open()
            stack.callback(self._core.spills.close)
            self._closing = stack.pop_all()
        self._processing, self._is_closed = threading.Lock(), False
        self._now_s = self._ticked_s = -math.inf

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def origin(self) -> tuple[float, float] | None:
        """The latitude and longitude that the grid's metres count from: the first fix."""
        datum = self._core.localizer.estimator.datum
        return (datum.lat, datum.lon) if datum else None

    def add_fix(self, time_s: float, lat: float, lon: float, error_m: float = 0.0) -> None:
        """A GPS fix in WGS 84 degrees, with the receiver's own 95% error if it gives one.

        NaN and 0, 0 mean "no fix", as they do to a receiver.
        """
        lat, lon = require_number("lat", lat, 90), require_number("lon", lon, 180)
        error_m = require_number("error_m", error_m)
        fix = (lat, lon, error_m if math.isfinite(error_m) else 0.0)
        self._add("fix", time_s, {"fixes": fix} if is_fix(lat, lon) else {})

    def add_attitude(
        self, time_s: float, roll_deg: float, pitch_deg: float, heading_deg: float | None = None
    ) -> None:
        """The vehicle's attitude, as an autopilot reports it.

        Positive roll lowers the right side, positive pitch **raises the bow**, and the heading
        runs clockwise from true north. With no heading, the course over ground stands in.
        """
        values: Channels = {"body_tilt": _tilt(roll_deg, pitch_deg, 90)}
        if heading_deg is not None:
            values["yaw"] = (_yaw_rad(heading_deg),)
        self._add("imu", time_s, values)

    def add_gimbal(
        self, time_s: float, roll_deg: float, pitch_deg: float, heading_deg: float
    ) -> None:
        """Where a gimballed camera points, in `add_attitude`'s terms: -90 is straight down."""
        tilt, yaw_rad = _tilt(roll_deg, pitch_deg, 180), _yaw_rad(heading_deg)
        self._add("gimbal", time_s, {"camera_tilt": tilt, "camera_yaw": (yaw_rad,)})

    def add_height(self, time_s: float, height_m: float) -> None:
        """A drone's height above its take-off point."""
        self._add("height", time_s, {"height": (require_number("height_m", height_m),)})

    def process(self, rgb: Image | None, time_s: float, water: Mask | None = None) -> Result:
        """Takes a frame, uint8 RGB, and the time at which it was captured.

        `water` is a segmentation of your own, True on water, at the frame's size. With it, `rgb`
        may be None, but then nothing checks for a dark or frozen camera, or looks for oil.
        """
        time_s = require_time("time_s", time_s)
        frame = self._frame(rgb, time_s, water)
        with self._processing:
            self._require_open()
            work = self._core.plan(frame)
            if water is not None:
                work.wants_water, work.water = False, own_mask(work.frame, water)
            self._now_s = max(time_s, self._ticked_s)
            return self._result(self._core.process(self._core.segment(work), self._now_s))

    def tick(self, now_s: float) -> Result:
        """Tells it the time between frames, so that a camera or sensor that has died is noticed.

        A live program should call it ten times a second or more, from any thread.
        """
        self._require_open()
        self._now_s = self._ticked_s = require_time("now_s", now_s)
        return self._result(self._core.tick(self._now_s))

    def health(self) -> Health:
        """Every fault since the last call, and how much of that time the grid was usable."""
        return self._core.health.report()

    def close(self) -> None:
        """Finishes the log and frees the models. Raises if the log could not be written."""
        with self._processing:
            self._is_closed = True
            self._closing.close()

    def _add(self, sensor: Sensor, time_s: float, values: Channels) -> None:
        self._require_open()
        time_s = require_time("time_s", time_s)
        self._core.localizer.add(Reading(sensor, time_s, max(time_s, self._now_s), values))

    def _require_open(self) -> None:
        if self._is_closed:
            raise InputError("this Pipeline has been closed")

    def _frame(self, rgb: Image | None, time_s: float, water: Mask | None) -> Frame:
        image = None if rgb is None and water is not None else require_rgb(rgb)
        if water is None and self._core.grids and "water" not in self._core.segmenters:
            raise InputError("this Pipeline has no water model, so give each frame's water=")
        pixels = image if water is None else require_water(water, image)
        assert pixels is not None
        height, width = pixels.shape[:2]
        picture = no_picture if image is None else partial(scale_image, image)
        frame = Frame(time_s, (width, height), picture, f"the frame at {iso_of(time_s) or time_s}")
        self._core.localizer.require_lens(frame)
        return frame

    def _result(self, step: Step) -> Result:
        state, spills = step.state, self._core.spills.events
        if state is None or state.job is None:
            return Result(state.grid if state else None, None, spills, step.faults)
        pose, view = state.job.placement.pose, state.job.placement.view
        return Result(
            state.grid,
            state.scan,
            spills,
            step.faults,
            pose.position_m,
            (90 - math.degrees(pose.body_yaw_rad)) % 360 if pose.heading else None,
            state.job.water.mask,
            view.moved(*pose.position_m) if view and pose.position_m and pose.heading else None,
        )


def _config_of(config: object) -> Config:
    if isinstance(config, Config):
        return config
    if isinstance(config, Mapping):
        return validate(Config, dict(config), Path("the settings"))
    if not config or not isinstance(config, str | PathLike):
        raise InputError(f"config should be a preset's name, a file or a dict, not {config!r}")
    return load_config(Path(config))


def _models_of(segmenters: object) -> dict[str, Segmenter]:
    given = {} if segmenters is None else segmenters
    if not isinstance(given, Mapping) or not all(isinstance(s, Segmenter) for s in given.values()):
        raise InputError('segmenters should be like {"water": thalweg.Segmenter("water")}')
    for task, segmenter in given.items():
        require_task(segmenter.model, task)
    return dict(given)


def _tilt(roll_deg: float, pitch_deg: float, steepest_deg: float) -> tuple[float, float]:
    """In ROS's terms, where positive pitch lowers the nose."""
    roll_rad = math.radians(require_number("roll_deg", roll_deg, 360))
    pitch_rad = math.radians(require_number("pitch_deg", pitch_deg, steepest_deg))
    return (roll_rad + math.pi) % math.tau - math.pi, -pitch_rad


def _yaw_rad(heading_deg: float) -> float:
    return math.radians(90 - require_number("heading_deg", heading_deg, 720))

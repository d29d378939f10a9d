"""One closed-loop run, through the same `Pipeline` as a real boat's."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thalweg.config import Config, load_config
from thalweg.geometry.lens_file import load_lens
from thalweg.inference.segmenter import Segmenter
from thalweg.mapping.grid import FREE
from thalweg.pipeline.api import Pipeline, Result
from thalweg.sim.render import render
from thalweg.sim.silhouettes import water_mask
from thalweg.sim.trials import sensors as errors
from thalweg.sim.trials.boat import RADIUS_M, Boat, Helm
from thalweg.sim.trials.course import GOAL_M, random_course
from thalweg.sim.trials.pilot import Pilot
from thalweg.sim.trials.scoring import GroundTruth, tally

_FRAME_S = 0.1
_SIZE = (512, 384)


@dataclass(frozen=True)
class Conditions:
    """A rate that is None is drawn for each run."""

    fix_hz: float | None = None
    attitude_hz: float | None = None
    height_error_m: float = 0.0  # the camera is this much too high or too low, and is said to be
    seconds: float = 45.0


def run_trial(
    seed: int,
    segmenter: Segmenter | None = None,
    conditions: Conditions | None = None,
    watch: Callable[[Result, GroundTruth], None] = lambda result, truth: None,
) -> Counter[str]:
    """Counts of cells and outcomes. Without a segmenter the masks are exact."""
    conditions = conditions or Conditions()
    config, (course, rng) = _config(conditions.height_error_m), random_course(seed)
    assert config.camera.calibration and config.camera.height_m
    lens = load_lens(config.camera.calibration).resized(*_SIZE)
    drawn_hz = rng.choice(errors.FIX_RATES_HZ), rng.choice(errors.ATTITUDE_RATES_HZ)
    fix_hz, attitude_hz = conditions.fix_hz or drawn_hz[0], conditions.attitude_hz or drawn_hz[1]
    boat = Boat(course, config.camera.height_m + rng.choice([-1, 1]) * conditions.height_error_m)
    sensors, pilot = errors.Sensors(boat, rng, fix_hz, attitude_hz), Pilot(course.current_mps)
    pipeline = Pipeline(config, segmenters={"water": segmenter} if segmenter else {})
    helm, counts = Helm(-course.current_mps.real, 0), Counter(runs=1)
    for stamp_s in np.arange(_FRAME_S, conditions.seconds, _FRAME_S).tolist():
        # The grid for a frame is ready, and steers, half a frame after its stamp.
        boat.sail(helm, now_s := stamp_s + _FRAME_S / 2)
        sensors.deliver(pipeline, now_s)
        pipeline.tick(now_s)
        exposed_s = stamp_s - sensors.image_lateness_s.at(stamp_s)
        scene, view = course.scene.at(exposed_s), boat.true_view(lens, exposed_s)
        water = water_mask(scene, view)
        if segmenter:
            result = pipeline.process(render(scene, view, exposed_s).image, stamp_s)
        else:
            result = pipeline.process(None, stamp_s, water=water)

        scene, (place_m, yaw_rad) = course.scene.at(stamp_s), boat.true_pose(stamp_s)
        truth = GroundTruth(scene, place_m, yaw_rad, view, water)
        assert result.grid
        counts += tally(result, truth)
        has_free = int((result.grid.cells == FREE).any())
        counts.update(
            {"frames": 1, f"frames at {fix_hz:g} Hz": 1, f"free at {fix_hz:g} Hz": has_free}
        )
        watch(result, truth)
        if scene.clearance_m(np.array(place_m.real), np.array(place_m.imag)) < RADIUS_M:
            return counts + Counter(collisions=1)
        if place_m.real >= GOAL_M:
            return counts + Counter(arrivals=1)
        helm = Helm(-course.current_mps.real, 0)
        if result.position_m and result.heading_deg is not None:
            believed_rad = math.remainder(math.radians(90 - result.heading_deg), math.tau)
            helm = pilot.steer(result.grid, complex(*result.position_m), believed_rad, stamp_s)
    return counts


def _config(height_error_m: float) -> Config:
    """The preset, with the errors that the simulated sensors have."""
    config = load_config("hero4-boat").with_pose(
        tilt_error_deg=errors.TILT_ERROR_DEG,
        heading_error_deg=errors.HEADING_ERROR_DEG,
        timing_error_s=errors.TIMING_ERROR_S,
        drift_mps=errors.DRIFT_MPS,
    )
    camera = config.camera.model_copy(update={"height_error_m": height_error_m})
    return config.model_copy(update={"camera": camera})

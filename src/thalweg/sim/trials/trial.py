"""One closed-loop run, through the same estimator, mount and mapper as a real boat's."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from thalweg.config import load_config
from thalweg.inference.segmenter import Segmentation, Segmenter
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.mapping.grid import Grid
from thalweg.mapping.mapper import Mapper
from thalweg.sim.render import render
from thalweg.sim.silhouettes import water_mask
from thalweg.sim.trials import boat as vessel
from thalweg.sim.trials.course import GOAL_M, random_course
from thalweg.sim.trials.pilot import Pilot
from thalweg.sim.trials.scoring import GroundTruth, tally
from thalweg.sources.recording import Frame

_FRAME_S = 0.1
_SIZE = (512, 384)
_ALLOWED_S = 45.0


def run_trial(
    seed: int,
    segmenter: Segmenter | None = None,
    seconds: float = _ALLOWED_S,
    watch: Callable[[Grid, GroundTruth], None] = lambda grid, moment: None,
) -> Counter[str]:
    """Counts of cells and outcomes. Without a segmenter the masks are exact."""
    config = load_config("hero4-boat").with_pose(
        tilt_error_deg=vessel.TILT_ERROR_DEG,
        heading_error_deg=vessel.HEADING_ERROR_DEG,
        timing_error_s=vessel.TIMING_ERROR_S,
        drift_mps=vessel.DRIFT_MPS,
    )
    course, rng = random_course(seed)
    boat, pilot = vessel.Boat(course, rng), Pilot(course.current_mps)
    estimator, mount, mapper = PoseEstimator(config), CameraMount(config), Mapper(config.grid)
    helm, counts = vessel.Helm(-course.current_mps.real, 0), Counter(runs=1)
    for stamp_s in np.arange(_FRAME_S, seconds, _FRAME_S).tolist():
        # The grid for a frame is ready, and steers, half a frame after its stamp.
        boat.sail(helm, stamp_s + _FRAME_S / 2)
        frame = Frame(stamp_s, _SIZE, lambda _: NotImplemented, "the simulator", boat.telemetry)
        pose = estimator.on_map(estimator.pose_at(boat.telemetry, stamp_s), boat.telemetry, stamp_s)
        view = mount.view(frame, pose, _SIZE)
        assert view and pose.position_m
        view = view.moved(*pose.position_m)

        exposed_s = stamp_s - boat.lateness.at(stamp_s)
        scene, true_view = course.scene.at(exposed_s), boat.true_view(view.lens, exposed_s)
        truth = water_mask(scene, true_view)
        if segmenter:
            found = segmenter.segment(render(scene, true_view, exposed_s).image, view)
        else:
            found = Segmentation(truth.view(np.uint8), np.full(truth.shape, 255, np.uint8))
        grid = mapper.update(found, view, stamp_s)

        scene = course.scene.at(stamp_s)
        place_m, yaw_rad = boat.true_pose(stamp_s)
        moment = GroundTruth(scene, place_m, yaw_rad, true_view, truth, view, pose.body_yaw_rad)
        counts += tally(grid, (found.classes == 1) | (found.confidence < 128), moment)
        counts["frames"] += 1
        watch(grid, moment)
        if scene.clearance_m(np.array(place_m.real), np.array(place_m.imag)) < vessel.RADIUS_M:
            return counts + Counter(collisions=1)
        if place_m.real >= GOAL_M:
            return counts + Counter(arrivals=1)
        helm = pilot.steer(grid, complex(*pose.position_m), pose.body_yaw_rad, stamp_s)
    return counts

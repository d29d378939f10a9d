"""What the moving banks say of the mount, the clock and the course, on rendered frames."""

import math

import numpy as np
import pytest
import yaml

from helpers import FISHEYE, certain, poses_along
from thalweg.calibration.proposal import Proposal
from thalweg.config import Config
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.geometry.view import View
from thalweg.pipeline.localizer import Localizer
from thalweg.pipeline.perception import WaterPerception
from thalweg.sim.render import render
from thalweg.sim.scene import Scene
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry

CONFIG = Config(camera={"height_m": 0.5, "pitch_deg": 0})
SCENE = Scene(width_m=14, bend_m=0, right_bank="reeds")


def watched(pose_at, telemetry, seconds, mount=(0, 0), latency_s=0.0):
    """`pose_at` gives east, north, roll, pitch and yaw. Yields the calibrator and each pose."""
    localizer, perception = Localizer(CONFIG), WaterPerception(CONFIG)
    localizer.preload(telemetry)
    for time_s in np.arange(1, seconds, 0.4).tolist():
        east_m, north_m, *angles = pose_at(time_s - latency_s)
        pointing = from_euler(*angles) @ from_euler(*np.radians(mount), 0) @ BODY_FROM_OPTICAL
        seen = render(SCENE, View(FISHEYE, pointing, east_m, north_m, 0.5), time_s)
        frame = Frame(time_s, (512, 384), lambda _, s=seen: s.image, "", telemetry, FISHEYE)
        perceived = perception.judge(frame, certain(seen.water))
        yield localizer.calibrator, time_s, localizer.locate(perceived).on_earth
        perception.track(perceived, localizer.level_view(frame, (512, 384)))


@pytest.mark.parametrize(("roll", "pitch", "latency_s"), [(-3, 2, 0.2), (0, 0, 0)])
def test_a_wrong_mount_and_a_late_stamp_are_found(roll, pitch, latency_s):
    def slalom(time_s):
        waves = (0.05 * math.sin(2.1 * time_s), 0.04 * math.sin(2.9 * time_s))
        return 1.5 * time_s, math.sin(time_s), *waves, math.atan(math.cos(time_s) / 1.5)

    telemetry = Telemetry()
    for time_s in np.arange(0, 12, 0.02):
        telemetry.body_tilt.add(time_s, slalom(time_s)[2:4])
    *_, (calibrator, _, _) = watched(slalom, telemetry, 10, (roll, pitch), latency_s)
    errors = calibrator.errors
    assert np.degrees([errors.roll_rad.value, errors.pitch_rad.value]) == pytest.approx(
        [roll, pitch], abs=0.4
    )
    assert errors.latency_s.value == pytest.approx(latency_s, abs=0.015)
    assert len(calibrator.faults()) == 3 * bool(pitch)
    level = View(FISHEYE, BODY_FROM_OPTICAL, 0, 0, 0.5)
    assert (calibrator.widened(level).tilt_error_rad > math.radians(2)) == bool(pitch)
    proposed = yaml.safe_load(Proposal(CONFIG, errors, True, None, "").as_yaml())
    assert Config(**proposed).camera.pitch_deg == pytest.approx(pitch, abs=0.4)


@pytest.mark.parametrize("manner", ["astern", "sideways"])
def test_the_heading_stays_on_the_bow_when_the_course_leaves_it(manner):
    def path(time_s):
        if manner == "astern":
            return 6 * math.sin(time_s / 3.5), 0.0, 0, 0, 0.0
        return 1.2 * time_s, 0.0, 0, 0, 1.0

    telemetry, datum = Telemetry(), LocalFrame(50, 8)
    for time_s in np.arange(-2, 14, 0.2):
        telemetry.add_fix(time_s, *datum.to_degrees(*path(time_s)[:2]))
    seconds = 11 if manner == "astern" else 5
    headings = {t: pose.heading for _, t, pose in watched(path, telemetry, seconds)}
    errors = [math.remainder(h.yaw_rad - path(t)[4], math.tau) for t, h in headings.items() if h]
    assert np.abs(errors).max() < math.radians(CONFIG.pose.course_error_deg)
    assert headings[max(headings)]


def test_with_no_bank_in_view_a_course_that_reverses_gives_no_heading():
    telemetry, datum = Telemetry(), LocalFrame(50, 8)
    for time_s in np.arange(-2, 14, 0.2):
        telemetry.add_fix(time_s, *datum.to_degrees(6 * math.sin(time_s / 3.5), 0))
    headings = [pose.heading for pose in map(poses_along(telemetry, CONFIG), range(11))]
    assert all(headings[:4]) and not any(headings[6:])

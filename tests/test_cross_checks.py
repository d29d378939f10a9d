"""The picture, the heading and the course against each other, on rendered trips."""

import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from helpers import certain, view_of
from thalweg.config import Config, GridConfig
from thalweg.faults import Fault, FaultKind
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.lens import Lens
from thalweg.localization.estimator import PoseEstimator
from thalweg.mapping.grid import FREE, UNKNOWN
from thalweg.mapping.mapper import Mapper
from thalweg.mapping.survey import SurveyMap
from thalweg.pipeline.core import Core, Work
from thalweg.readings import Reading
from thalweg.sim.render import render
from thalweg.sim.scene import Scene
from thalweg.sim.voyage import DEMO_SCENE, Voyage
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry

LENS, DATUM = Lens.from_field_of_view(384, 288, 95), LocalFrame(50, 8)
CAMERA = {"horizontal_fov_deg": 95, "height_m": 0.5, "pitch_deg": 0}
RIVER = Scene(width_m=10, bend_m=0, right_bank="reeds")
FRAME_S = 0.4
HEADING, PICTURE = FaultKind.WRONG_HEADING, FaultKind.TURNED_PICTURE
UNEXPLAINED = FaultKind.UNEXPLAINED_MOTION


def waves(time_s):
    return 2 * math.sin(2.3 * time_s), 1.5 * math.sin(3.1 * time_s)


# East and north; then roll, pitch and yaw in degrees.
def straight(time_s):
    return 1.5 * time_s, 0, *waves(time_s), 0


def slalom(time_s):
    yaw_deg = math.degrees(math.atan(0.6 * math.cos(time_s) / 1.5))
    return 1.5 * time_s, 0.6 * math.sin(time_s), *waves(time_s), yaw_deg


def crabbing(time_s):
    return 1.2 * time_s, 0, *waves(time_s), 50 + 5 * math.sin(time_s)


def astern(time_s):
    return 4 * math.sin(time_s / 1.8), 0, *waves(time_s), 0


def on_station(time_s):
    return 0.2 * math.sin(time_s / 2), 0.2 * math.sin(time_s / 3), 0, 0, 20 * math.sin(time_s / 2)


@cache
def shot(path, index):
    east_m, north_m, roll, pitch, yaw = path(index * FRAME_S)
    return render(RIVER, view_of(LENS, east_m, north_m, 0.5, yaw, pitch, roll), index * FRAME_S)


def sail(path, sensed=lambda time_s, *pose: pose, source="imu", frames=18, shown=shot, noise_m=0):
    """`sensed` turns the true pose into the reported one. Gives the core, its map and its steps."""
    config, survey = Config(camera=CAMERA, live={"timeout_s": 1}), SurveyMap(0.2)
    core, steps, rng = Core(config, {}, survey=survey), [], np.random.default_rng(0)
    for tenth in range(-15, 4 * frames):
        time_s = tenth / 10
        east_m, north_m, *angles = sensed(time_s, *path(time_s))
        *tilt, yaw_rad = np.radians(angles).tolist()
        readings = {"imu": {"body_tilt": tilt, "yaw": (yaw_rad,)}} if source == "imu" else {}
        if source == "odometry":
            pose = {"odometry": (east_m, north_m), "odometry_yaw": (yaw_rad,)}
            readings["odometry"] = pose | {"odometry_tilt": tilt}
        elif tenth % 2 == 0:
            place_m = rng.normal((east_m, north_m), noise_m)
            readings["fix"] = {"fixes": (*DATUM.to_degrees(*place_m), 0.0)}
        for sensor, values in readings.items():
            core.localizer.add(Reading(sensor, time_s, time_s, values))
        if tenth >= 0 and tenth % 4 == 0:
            seen = shown(path, tenth // 4)
            frame = Frame(time_s, (384, 288), lambda _, seen=seen: seen.image, "")
            steps.append(core.process(Work(frame, False, False, certain(seen.water)), time_s))
    return core, survey, steps


def disagreements(step):
    return [each for each in step.faults if each.kind in (HEADING, PICTURE, UNEXPLAINED)]


def assert_disproved(trip, kind, words, within_s):
    core, survey, steps = trip
    first = next(index for index, step in enumerate(steps) if disagreements(step))
    assert first * FRAME_S <= within_s
    for step in steps[first:]:
        assert disagreements(step)[0].is_error and (step.state.grid.cells == UNKNOWN).all()
        assert step.estimate.on_map.heading is None and step.mapping.placement.view is None
    (fault,) = disagreements(steps[-1])
    assert fault.kind == kind and re.search(words, fault.message)
    assert not list(survey.sheets(1024)) and not core.localizer.calibrator.errors


def turned(by_deg):
    return lambda time_s, *pose: (*pose[:4], pose[4] - by_deg)


@pytest.mark.parametrize(
    ("path", "sensed", "words", "within_s"),
    [
        (straight, turned(90), "is (8[7-9]|9[0-3]) degrees clockwise", 2),
        (straight, turned(180), "is (17[7-9]|180) degrees", 2),
        (straight, turned(-20), "is (1[7-9]|2[0-3]) degrees anticlockwise", 6),
        (crabbing, lambda time_s, *pose: (*pose[:4], 0), "degrees clockwise", 3),
        (slalom, lambda time_s, *pose: (*pose[:4], 0), "constant", 3),
        (slalom, lambda time_s, *pose: (*pose[:4], -pose[4]), "turns against", 3),
        (slalom, lambda _, e, n, r, p, yaw: (e, n, r, -p, 90 - yaw), "north-east-down", 3),
    ],
)
def test_a_wrong_heading_is_named_and_leaves_nothing_on_the_map(path, sensed, words, within_s):
    trip = core, _, steps = sail(path, sensed)
    assert_disproved(trip, HEADING, words, within_s)
    assert core.localizer.disproofs == 1 and steps[-1].estimate.on_earth.heading is None
    assert steps[-1].estimate.on_earth.fix


def test_odometry_is_checked_against_its_own_positions():
    assert_disproved(sail(straight, turned(90), "odometry"), HEADING, "odometry's heading", 2)
    assert sail(straight, source="odometry", frames=8)[2][-1].state.is_usable


@pytest.mark.parametrize("source", ["imu", "course"])
def test_a_mirrored_picture_is_blamed_and_not_the_heading(source):
    def mirrored(path, index):
        seen = shot(path, index)
        return replace(seen, image=seen.image[:, ::-1].copy(), water=seen.water[:, ::-1])

    trip = core, _, steps = sail(slalom, source=source, shown=mirrored)
    assert_disproved(trip, PICTURE, "mirrored", 4.5)
    frame, pose = steps[-1].mapping.water.frame, steps[-1].estimate.on_earth
    assert core.localizer.place(frame, pose, (384, 288)).view is None


def test_an_imu_whose_roll_and_pitch_are_swapped_is_not_believed():
    trip = sail(straight, lambda _, e, n, roll, pitch, yaw: (e, n, 2 * pitch, -2 * roll, yaw))
    assert_disproved(trip, UNEXPLAINED, "pose.imu_mount_deg", 3)


@pytest.mark.parametrize("path", [straight, slalom, crabbing, astern, on_station])
@pytest.mark.parametrize(("source", "noise_m"), [("imu", 0), ("imu", 0.3), ("course", 0)])
def test_sensors_that_agree_are_believed(path, source, noise_m):
    core, survey, steps = sail(path, source=source, noise_m=noise_m)
    assert not any(map(disagreements, steps)) and core.localizer.disproofs == 0
    assert source == "course" or (next(survey.sheets(1024)).cells == FREE).sum() > 200


def test_a_heading_that_is_put_right_is_believed_again_on_a_clean_grid():
    def settling(time_s, *pose):
        return turned(90 * (time_s < 2))(time_s, *pose)

    _, survey, steps = sail(straight, settling, frames=30)
    assert disagreements(steps[6]) and not disagreements(steps[-1])
    for grid in (steps[-1].state.grid, next(survey.sheets(1024))):
        rows = np.nonzero(grid.cells == FREE)[0]
        assert len(rows) > 200 and np.abs((grid.row + rows) * grid.cell_m).max() <= 5


@cache
def looped(index):
    voyage = Voyage(DEMO_SCENE)
    return render(voyage.scene, voyage.view(LENS, index * FRAME_S), index * FRAME_S)


@pytest.mark.parametrize("speed_mps", [0, 1.5])
def test_a_pose_that_does_not_match_its_video_is_not_blamed_on_the_mount(speed_mps):
    def level(time_s):
        return speed_mps * time_s, 0, 0, 0, 0

    trip = _, _, steps = sail(level, frames=45, shown=lambda _, index: looped(index % 5))
    assert not any(fault.kind == FaultKind.MOUNT for step in steps for fault in step.faults)
    if not speed_mps:
        assert_disproved(trip, UNEXPLAINED, "the position stands still", 5)


def test_a_wrong_pitch_is_still_found_on_a_straight_run():
    def bow_down(time_s):
        return 1.5 * time_s, 0, 0, 4, 0

    *_, steps = sail(bow_down, source="course", frames=19)
    (fault,) = steps[-1].faults
    assert fault.subject == "camera.pitch_deg"
    assert float(fault.message.split()[-1]) == pytest.approx(4, abs=0.7)


def test_a_frame_that_its_recording_doubts_frees_nothing_but_keeps_its_view_for_oil():
    core, _, steps = sail(straight, frames=5)
    doubt, last = Fault(FaultKind.CLOCK, "out of step", subject="track"), steps[-1].mapping
    frame = replace(last.water.frame, time_s=1.9, fault=doubt)
    step = core.process(Work(frame, False, False, last.water.mask), 1.9)
    assert steps[-1].state.is_usable and not step.state.is_usable and doubt in step.faults
    assert step.mapping.placement.view is None
    assert core.localizer.place(frame, step.estimate.on_earth, (384, 288)).view


@pytest.mark.parametrize(("everything", "kept"), [(False, [0, 1]), (True, [0])])
def test_the_survey_map_gives_up_only_what_was_not_confirmed(everything, kept):
    survey, view = SurveyMap(0.2), view_of()
    open_water = certain(view.descent_of(view.lens.rays) > 0)
    for place, then in enumerate([survey.begin, survey.confirm, survey.confirm, lambda: None]):
        mapper = Mapper(GridConfig(), survey)
        for index in range(3):
            mapper.update(open_water, view.moved(20 * place, 0), index / 10)
        then()
    survey.retract(everything)
    (sheet,) = survey.sheets(1024)
    assert [place for place in range(4) if sheet.at(20 * place + 4, 0) == FREE] == kept


def test_far_from_the_datum_a_course_and_a_compass_agree_on_each_north():
    by_course, by_compass = Telemetry(), Telemetry()
    for telemetry in (by_course, by_compass):
        for second in range(6):
            telemetry.add_fix(second, 50 + 2e-5 * second, 28)  # due north
    for tenth in range(60):
        by_compass.yaw.add(tenth / 10, (math.pi / 2,))
    on_map = []
    for telemetry in (by_course, by_compass):
        estimator = PoseEstimator(Config())
        estimator.datum = DATUM
        estimator.sensors.preload(telemetry)
        estimate = estimator.estimate(3)
        assert math.degrees(estimate.on_earth.heading.yaw_rad) == pytest.approx(90, abs=0.01)
        on_map.append(math.degrees(estimate.on_map.heading.yaw_rad))
    assert on_map[0] == pytest.approx(on_map[1], abs=0.01) and on_map[0] > 100

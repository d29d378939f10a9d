"""The pose from slow, late and failing sensors."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helpers import centres
from sailing import DATUM, START_S, boat, free_cells, kinds, settled, step, water_at
from thalweg import FREE
from thalweg.config import Config
from thalweg.geometry.rotations import from_euler
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.origin import OriginFile
from thalweg.pipeline.localizer import Localizer
from thalweg.readings import Reading
from thalweg.ros_io.incoming import odometry_values


def fix(time_s, east_m, north_m=0.0, late_s=0.0):
    return Reading(
        "fix", time_s, time_s + late_s, {"fixes": (*DATUM.to_degrees(east_m, north_m), 0)}
    )


def attitude(time_s, roll=0.0, pitch=0.0, yaw=0.0, late_s=0.0):
    return Reading("imu", time_s, time_s + late_s, {"body_tilt": (roll, pitch), "yaw": (yaw,)})


def under_way(fix_hz, attitude_hz, late_s=0.1, seconds=12):
    """East at 1.5 m/s, in waves of a degree."""
    pipeline, results = boat(), []
    waiting = [
        *((at_s, "fix") for at_s in np.arange(0, seconds, 1 / fix_hz)),
        *(
            (at_s, "imu")
            for at_s in (np.arange(0, seconds, 1 / attitude_hz) if attitude_hz else ())
        ),
    ]
    for time_s in np.arange(0.13, seconds, 0.1).tolist():
        for at_s, sensor in [each for each in waiting if each[0] + late_s <= time_s]:
            waiting.remove((at_s, sensor))
            if sensor == "fix":
                pipeline.add_fix(START_S + at_s, *DATUM.to_degrees(1.5 * at_s, 0.0))
            else:
                pipeline.add_attitude(START_S + at_s, 0, math.sin(2 * at_s), 90)
        water = water_at(0.0, pitch=-math.sin(2 * time_s))
        results.append(pipeline.process(None, START_S + time_s, water))
    return results


@pytest.mark.parametrize(("attitude_hz", "late_s"), [(4, 0.1), (4, 0.3), (50, 0), (None, 0.1)])
def test_fixes_at_one_hertz_give_a_steady_grid(attitude_hz, late_s):
    results = under_way(1, attitude_hz, late_s)[16:]
    areas = [len(free_cells(result)) for result in results]
    assert min(areas) > 0.5 * max(areas) > 200 and not any(result.faults for result in results)
    assert results[-1].position_m == pytest.approx((1.5 * 11.93, 0), abs=0.01)
    assert results[-1].heading_deg == pytest.approx(90, abs=0.01)


@pytest.mark.parametrize(("fix_hz", "attitude_hz", "named"), [(0.5, 10, "fix"), (5, 2, "imu")])
def test_a_rate_too_low_to_be_safe_is_named_with_its_cure(fix_hz, attitude_hz, named):
    for result in under_way(fix_hz, attitude_hz)[70:]:
        assert kinds(result) == ["slow_sensor"] and not free_cells(result)
    assert f"the {named} comes at only {min(fix_hz, attitude_hz)} Hz; raise" in str(
        result.faults[0]
    )


def test_a_slow_camera_is_named():
    pipeline = boat()
    for index in range(60):
        pipeline.add_fix(START_S + index / 10, 40, 10)
        pipeline.add_attitude(START_S + index / 10, 0, 0, 90)
        if index % 5 == 0:
            result = pipeline.process(None, START_S + index / 10, water_at(0.0))
    assert free_cells(result) and "at only 2 Hz" in str(result.faults[0])


@pytest.mark.parametrize("silent", ["fix", "imu"])
def test_a_sensor_that_stops_is_named_within_half_a_second(silent):
    pipeline, _ = settled(frames=10)
    for time_s in START_S + np.arange(10, 15) / 10:
        if silent == "imu":
            pipeline.add_fix(time_s, 40, 10)
        else:
            pipeline.add_attitude(time_s, 0, 0, 90)
        result = pipeline.process(None, time_s, water_at(0.0))
    assert [str(fault) for fault in result.faults] == [f"stale input: {silent}"]


@given(
    st.sampled_from([4, 10, 50]),
    st.floats(0, 0.1),
    st.floats(0, 5),
    st.floats(2, 4),
    st.floats(0, math.tau),
)
@example(4, 0.0, 2.0, 2.0, 2.0)
def test_the_margin_covers_what_carrying_an_attitude_adds(
    rate_hz, late_s, size_deg, period_s, phase
):
    def pitch(time_s):
        chop = 0.15 * math.sin(1.7 * math.tau * time_s / period_s)
        return (
            math.radians(size_deg) * (math.sin(math.tau * time_s / period_s + phase) + chop) / 1.5
        )

    estimator, samples = PoseEstimator(Config()), np.arange(0, 6, 1 / rate_hz).tolist()
    for time_s in np.arange(0.11, 5.5, 0.1).tolist():
        while samples[0] + late_s <= time_s:
            estimator.add(attitude(samples[0], pitch=pitch(samples.pop(0)), late_s=late_s))
        pose = estimator.attitude_at(time_s)
        allowed_rad = pose.tilt_margin_rad + abs(pose.timing.pitch_rad)
        for exposed_s in (time_s - 0.03, time_s + 0.03):
            assert abs(pose.body_tilt.pitch_rad - pitch(exposed_s)) <= allowed_rad + 1e-3


def test_margins_grow_while_the_pose_is_carried():
    estimator = PoseEstimator(Config())
    for time_s in np.arange(0, 5.01, 0.25).tolist():
        estimator.add(attitude(time_s, pitch=0.05 * math.sin(2 * time_s)))
        if time_s % 1 == 0:
            estimator.add(fix(time_s, 1.5 * time_s))
    poses = [estimator.estimate(5 + ahead_s).on_earth for ahead_s in (0, 0.1, 0.3)]
    for margins in ([pose.tilt_margin_rad for pose in poses], [pose.fix.error_m for pose in poses]):
        assert margins[0] < margins[1] < margins[2]
    assert estimator.estimate(7).on_earth.fix is None


def test_a_boats_track_turns_with_its_bow_between_fixes():
    estimator, rate = PoseEstimator(Config()), 0.6
    for time_s in np.arange(0, 4.95, 0.1).tolist():
        estimator.add(attitude(time_s, yaw=rate * time_s))
    for time_s in range(5):
        estimator.add(fix(time_s, 3 * math.sin(rate * time_s), 3 - 3 * math.cos(rate * time_s)))
    truth = (3 * math.sin(rate * 4.9), 3 - 3 * math.cos(rate * 4.9))
    assert math.dist(estimator.estimate(4.9).on_earth.position_m, truth) < 0.05


@pytest.mark.parametrize("true_height_m", [0.4, 0.6])
def test_the_cameras_height_error_gets_a_margin(true_height_m):
    def free_on_the_rock(error_m):
        pipeline = boat(camera={"height_error_m": error_m}, pose={"tilt_error_deg": 0})
        grid = [step(pipeline, n, 0.0, (rock,), height=true_height_m) for n in range(4)][-1].grid
        east, north = centres(grid)
        assert (grid.cells == FREE).sum() > 200
        return (grid.cells[np.hypot(east - rock[0], north - rock[1]) < rock[2]] == FREE).any()

    rock = (4.0, 0.0, 0.5)
    assert free_on_the_rock(0) and not free_on_the_rock(0.1)


def test_a_transform_that_stops_is_replaced_by_the_fix_in_the_same_frame():
    estimator, found = PoseEstimator(Config()), {}
    for index in range(100):
        time_s = index / 10
        estimator.add(fix(time_s, time_s))
        estimator.add(attitude(time_s))
        # In the vehicle's frame the boat, which goes east, runs along y from 300, -200.
        if not 30 <= index < 90:
            values = odometry_values("transform", 300, time_s - 200, from_euler(0, 0, math.pi / 2))
            estimator.add(Reading("transform", time_s, time_s, values))
        found[index] = estimator.estimate(time_s).on_map, estimator.map_faults(time_s)
    assert [[f.kind for f in found[n][1]] for n in (20, 40, 70, 99)] == [
        [],
        ["silent_sensor"],
        ["fallback"],
        [],
    ]
    assert not found[70][1][0].is_error
    assert found[70][0].position_m == pytest.approx((300, -193), abs=0.01)
    assert found[70][0].heading.yaw_rad == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    ("later_s", "east_m", "is_kept"),
    [(8, 40, True), (3600, 40, False), (8, 9000, False), (-90, 40, False)],
)
def test_the_origin_is_kept_across_a_restart_but_not_for_another_trip(
    tmp_path, later_s, east_m, is_kept
):
    def started():
        return Localizer(Config(), may_assume=True, origin=OriginFile(tmp_path / "origin"))

    first, second = started(), started()
    for time_s in range(20):
        first.add(fix(time_s, 1.5 * time_s))
    second.add(fix(20 + later_s, east_m))
    place_m = second.estimate(20 + later_s).on_map.position_m
    assert place_m == pytest.approx((east_m * is_kept, 0), abs=1e-3)


def test_a_damaged_or_unwritable_origin_file_costs_only_the_origin(tmp_path):
    (tmp_path / "file").write_text("[1, 2")
    for path in (tmp_path / "file", tmp_path / "file/origin"):
        localizer = Localizer(Config(), may_assume=True, origin=OriginFile(path))
        localizer.add(fix(5, 100))
        assert localizer.estimate(5).on_map.position_m == pytest.approx((0, 0), abs=1e-3)


def test_a_first_fix_from_far_away_is_not_the_origin():
    pipeline = boat()
    pipeline.add_fix(START_S - 1, 60, -30)
    assert free_cells(settled(pipeline, frames=12)[1]) and pipeline.origin == pytest.approx(
        (40, 10)
    )


def test_the_course_takes_over_from_a_compass_that_is_lost():
    pipeline = boat()
    for index in range(30):
        pipeline.add_fix(index / 10, *DATUM.to_degrees(index / 10, 0.0))
        pipeline.add_attitude(index / 10, 0, 0, 80 if index < 10 else None)
        result = pipeline.process(None, index / 10, water_at(0.0))
    assert result.heading_deg == pytest.approx(90, abs=0.01) and free_cells(result)

"""The scan, against the grid that it comes from and against REP 117."""

import numpy as np
import pytest

from sailing import START_S, boat, settled, step, water_at
from thalweg import FREE
from thalweg.ros_io import outgoing

AHEAD = 180


def test_there_is_no_scan_until_water_could_have_been_earned():
    pipeline = boat()
    assert [step(pipeline, index).scan is None for index in range(4)] == [True, True, False, False]


@pytest.mark.parametrize("speed_mps", [0, 2])
@pytest.mark.parametrize("tilt_error_deg", [0.5, 3])
def test_open_water_is_infinite_and_range_max_is_the_limit_of_sight(speed_mps, tilt_error_deg):
    pipeline = boat(pose={"tilt_error_deg": tilt_error_deg})
    result = [step(pipeline, index, speed_mps * index / 10) for index in range(12)][-1]
    scan, in_view = result.scan, np.abs(result.scan.angles_rad) < np.radians(30)
    assert np.isposinf(scan.ranges_m[in_view]).all() and not np.isfinite(scan.ranges_m).any()
    assert np.isnan(scan.ranges_m[np.abs(scan.angles_rad) > np.radians(41)]).all()
    assert (6 if tilt_error_deg < 1 else 4) < scan.range_max_m < 7.7
    along_m = result.position_m[0] + np.arange(0, scan.range_max_m, 0.05)
    assert (result.grid.at(along_m, 0.01) == FREE).all()
    assert outgoing.laser_scan({}, scan)["range_max"] == scan.range_max_m


def test_an_obstacle_to_port_is_at_a_positive_angle():
    scan = settled(discs=((4.0, 2.0, 0.3),))[1].scan
    nearest = np.nanargmin(scan.ranges_m)
    assert np.degrees(scan.angles_rad[nearest]) == pytest.approx(26.6, abs=4)
    assert 3 < scan.ranges_m[nearest] < 4.2 and np.isposinf(scan.ranges_m[AHEAD - 27])


def test_an_obstacle_that_is_seen_only_every_other_frame_gives_a_steady_range():
    pipeline, discs = boat(), ((3.0, 0.0, 0.3),)
    results = [step(pipeline, index, 0.0, discs * (index % 2)) for index in range(20)]
    ranges_m = [result.scan.ranges_m[AHEAD] for result in results[2:]]
    assert 2 < min(ranges_m) == max(ranges_m) < 2.7


def test_a_boat_that_faces_a_wall_still_has_a_scan():
    assert settled(discs=((0.0, 0.0, 50.0),))[1].scan.ranges_m[AHEAD] < 1.2


def test_a_log_under_the_bow_stays_in_the_scan_after_its_mark_has_aged():
    pipeline, discs = boat(), ((3.0, 0.0, 0.15),)
    last = [step(pipeline, index, min(index / 10, 2.4), discs) for index in range(160)][-1]
    assert last.scan.ranges_m[AHEAD] < 0.6


def test_turning_puts_no_obstacle_at_the_edge_of_the_view():
    pipeline = boat()
    for index in range(20):
        pipeline.add_fix(START_S + index / 10, 40, 10)
        pipeline.add_attitude(START_S + index / 10, 0, 0, 4.5 * index)
        scan = pipeline.process(None, START_S + index / 10, water_at(0.0)).scan
        assert scan is None or not np.isfinite(scan.ranges_m).any()
    assert np.isposinf(scan.ranges_m[AHEAD])


def test_a_rock_that_passed_below_a_high_cameras_view_stays_in_the_scan():
    pipeline, rock = boat(camera={"height_m": 2.0}), ((6.0, 0.0, 0.4),)
    last = [step(pipeline, n, min(n / 10, 3.9), rock, height=2.0) for n in range(200)][-1]
    assert 1 < last.scan.ranges_m[AHEAD] < 1.8 and np.isposinf(last.scan.ranges_m[AHEAD + 30])

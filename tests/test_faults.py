"""No fault frees a cell, and each one is named."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sailing import (
    DATUM,
    START_S,
    boat,
    free_cells,
    kinds,
    picture,
    report,
    settled,
    step,
    water_at,
)
from thalweg import FREE, OCCUPIED, UNKNOWN

FRAMES = 60
FAULTS = ["repeat", "back", "ahead", "dark", "frozen", "lost", "no pose", "nan", "jump", "late"]
# A picture or a pose that is missing for less than the timeout is not yet a fault.
OUTAGES, TIMEOUT_FRAMES = ("frozen", "lost", "no pose", "nan"), 5


def run(log_m, stop_m, faults):
    """Up to a log at 1 m/s, to a halt. `faults` gives the one that spoils each frame, if any."""
    pipeline, results, discs = boat(), [], ((log_m, 0.1, 0.15),)
    shown, stamp_s = (0, 0.0), 0.0
    pipeline.add_fix(
        START_S - 100, *DATUM.to_degrees(-0.03, -0.03)
    )  # keeps it off the cells' edges
    for index in range(FRAMES):
        fault, time_s = faults.get(index), index / 10
        east_m = min(time_s, stop_m)
        if fault == "nan":
            pipeline.add_fix(START_S + time_s, np.nan, np.nan)
            pipeline.add_attitude(START_S + time_s, np.nan, np.nan, np.nan)
        elif fault != "no pose":
            report(pipeline, time_s, east_m, 40.0 * (fault == "jump"))
        if fault == "lost":
            results.append(pipeline.tick(START_S + time_s))
            continue
        if fault == "late":
            pipeline.tick(START_S + time_s + 1.5)
        shown = shown if fault == "frozen" else (index, east_m)
        wrong_s = {"repeat": stamp_s, "back": stamp_s - 0.25, "ahead": time_s + 1000}
        stamp_s = wrong_s.get(fault, time_s)
        rgb = picture(shown[0]) // (20 if fault == "dark" else 1)
        results.append(pipeline.process(rgb, START_S + stamp_s, water_at(shown[1], discs)))
    return results


@cache
def without_faults(log_m, stop_m):
    return [free_cells(result) for result in run(log_m, stop_m, {})]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_log_under_the_bow_is_still_occupied_after_a_fault(fault):
    results = run(3.0, 2.4, dict.fromkeys(range(35, 41 if fault != "repeat" else 36), fault))
    assert results[34].grid.at(2.9, 0.1) == OCCUPIED and not results[34].faults
    assert any(result.faults for result in results[35:41])
    assert all(result.grid.at(2.9, 0.1) != FREE for result in results)
    assert results[-1].grid.at([2.9, 5], [0.1, -1]).tolist() == [OCCUPIED, FREE]


def test_a_log_that_slips_under_the_bow_in_the_dark_is_not_called_free():
    # It comes into the grid's range, and goes under the bow, all unseen.
    last = run(3.0, 2.4, dict.fromkeys(range(24), "dark"))[-1]
    assert last.grid.at([2.9, 5], [0.1, -1]).tolist() == [UNKNOWN, FREE]
    assert kinds(last) == ["bow"] and not last.faults[0].is_error


@given(
    st.sampled_from([(0.9, 0.4), (2.0, 1.5), (3.0, 2.4), (4.0, 9.0), (6.5, 9.0)]),
    st.lists(
        st.tuples(st.sampled_from(FAULTS), st.integers(0, 20), st.integers(1, 15)),
        min_size=1,
        max_size=4,
    ),
)
@example((3.0, 2.4), [("repeat", 30, 1)])
def test_no_sequence_of_faults_frees_a_cell_that_the_same_run_without_them_keeps(scene, spells):
    faults, not_yet, end = {}, set(), 0
    for fault, wait, length in spells:
        start, grace = end + wait, TIMEOUT_FRAMES * (fault in OUTAGES)
        end = start + grace + length
        faults |= dict.fromkeys(range(start, end), fault)
        not_yet |= {*range(start, start + grace)}
    clean = without_faults(*scene)
    for index, result in enumerate(run(*scene, faults)):
        assert index in not_yet or free_cells(result) <= clean[index], index


@pytest.mark.parametrize("fault", ["repeat", "dark", "no pose"])
def test_a_boat_in_open_water_can_start_again_after_a_brief_fault(fault):
    last = run(50.0, 0.0, dict.fromkeys(range(20, 28), fault))[-1]
    assert last.grid.at(0.3, 0.0) == FREE and not last.faults


def test_a_silent_camera_withdraws_the_grid_until_it_has_been_earned_again():
    pipeline, result = settled()
    assert pipeline.tick(START_S + 0.7).grid is result.grid
    for index in range(5, 12):
        report(pipeline, index / 10)
    stale = pipeline.tick(START_S + 1.1)
    assert kinds(stale) == ["no_image"] and stale.scan is None
    assert (stale.grid.cells == UNKNOWN).all()
    assert [bool(free_cells(step(pipeline, n))) for n in (12, 13, 14)] == [False, False, True]


def test_a_clock_that_stops_does_not_keep_the_last_grid_alive():
    pipeline = boat()
    for index in range(5):
        report(pipeline, index / 10)
        result = pipeline.process(picture(index), START_S + index / 10, water_at(0.0))
    assert free_cells(result)
    stuck = pipeline.process(picture(4), START_S + 0.4, water_at(0.0))
    assert kinds(stuck) == ["clock"] and not free_cells(stuck)


def test_a_clock_that_goes_back_for_good_is_followed():
    pipeline, _ = settled()
    results = [step(pipeline, index) for index in range(-600, -595)]
    assert kinds(results[0]) == ["clock"] and free_cells(results[-1]) and not results[-1].faults


def test_health_gives_the_worst_of_an_interval_and_the_usable_share():
    pipeline, _ = settled()
    pipeline.health()
    for index in range(5, 25):
        report(pipeline, index / 10)
        rgb = picture(index) // (20 if index < 19 else 1)
        result = pipeline.process(rgb, START_S + index / 10, water_at(0.0))
    health = pipeline.health()
    assert not result.faults and health.has_error and kinds(health) == ["blind"]
    assert health.usable_share == pytest.approx(0.2)
    step(pipeline, 25)
    assert pipeline.health().faults == ()


def test_a_grid_with_nothing_free_is_not_healthy():
    pipeline, _ = settled(discs=((0.0, 0.0, 50.0),))
    assert kinds(pipeline.health()) == ["nothing_free"]


def test_what_is_known_moves_with_a_correction_of_the_position():
    pipeline, discs = boat(), ((3.0, 0.1, 0.15),)
    for index in range(60):
        east_m, error_m = min(index / 10, 2.4), 1.2 * (index >= 35)
        pipeline.add_fix(START_S + index / 10, *DATUM.to_degrees(east_m, error_m))
        pipeline.add_attitude(START_S + index / 10, 0, 0, 90)
        result = pipeline.process(None, START_S + index / 10, water_at(east_m, discs))
        assert result.grid.at(2.9, 0.1 + error_m) != FREE
    assert result.grid.at(5, error_m) == FREE


def test_every_frame_of_a_backlog_is_too_old():
    pipeline, _ = settled()
    for index in range(5, 55):
        report(pipeline, index / 10)
    pipeline.tick(START_S + 5.4)
    for index in range(5, 40):
        result = pipeline.process(None, START_S + index / 10, water_at(0.0))
        assert "late_image" in kinds(result) and not free_cells(result)


def test_a_fix_from_the_future_does_not_hide_a_dead_receiver():
    pipeline, _ = settled(frames=10)
    pipeline.add_fix(START_S + 13, 40, 10)
    for time_s in START_S + np.arange(10, 110) / 10:
        pipeline.add_attitude(time_s, 0, 0, 90)
        result = pipeline.process(None, time_s, water_at(0.0))
        assert time_s < START_S + 1.4 or (result.faults and not free_cells(result))

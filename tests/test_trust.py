"""The grid under bad poses and bad pictures, and against the simulator's truth."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import FISHEYE, PINHOLE, centres, certain, ground_points, poses_along, view_of
from thalweg.calibration.proposal import hull_outline
from thalweg.config import Config, GridConfig
from thalweg.geometry.pose import Pose, TimingMargin, Travel
from thalweg.inference.blindness import why_blind
from thalweg.inference.freezing import FreezeDetector
from thalweg.inference.self_check import check_frame
from thalweg.localization.mount import CameraMount
from thalweg.mapping.grid import FREE, OCCUPIED
from thalweg.mapping.mapper import Mapper
from thalweg.mapping.survey import SurveyMap
from thalweg.sim.render import render
from thalweg.sim.silhouettes import water_mask
from thalweg.sim.trials.course import random_course
from thalweg.sim.trials.trial import run_trial
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry

SCENE = random_course(3)[0].scene
OPEN_WATER = certain(ground_points(view_of())[0] < 1e9)


def drive(views, settings=None, masks=None, survey=None):
    mapper = Mapper(settings or GridConfig(), survey)
    for index, view in enumerate(views):
        water = masks[index] if masks else certain(water_mask(SCENE, view))
        grid = mapper.update(water, view, index / 10)
    return grid


def ahead(count, **changes):
    under_way = replace(view_of(), travel=Travel(1.5 + 0j), **changes)
    return [under_way.moved(0.15 * index, 0) for index in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_a_boat_steered_by_the_grid_arrives_and_no_obstacle_is_ever_free(seed):
    counts = run_trial(seed)
    assert counts["arrivals"] == 1 and counts["thalweg solid"] == 0 < counts["plain solid"]
    assert counts["thalweg open"] > 0.8 * counts["open"]


def test_the_quick_mask_agrees_with_the_rendering():
    view = replace(view_of(FISHEYE), east_m=6.0)
    near = np.hypot(*(ground_points(view) - np.array([6.0, 0])[:, None, None])) < 15
    assert (water_mask(SCENE, view) != render(SCENE, view).water)[near].mean() < 0.003


@given(
    st.sampled_from(
        [
            "tilt_error_rad",
            "heading_error_rad",
            "drift_mps",
            "height_margin_m",
            "timing",
            "debris_mps",
        ]
    ),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_more_uncertainty_never_frees_a_cell(name, one, other):
    def free(amount):
        if name == "debris_mps":
            return drive(ahead(5), GridConfig(debris_mps=9 * amount, beam_m=0)).cells == FREE
        value = TimingMargin(0.01, -0.02, 0.03, 0.2).times(amount) if name == "timing" else amount
        value = value / 20 if name in ("tilt_error_rad", "height_margin_m") else value
        return drive(ahead(5, **{name: value}), GridConfig(beam_m=0)).cells == FREE

    assert not (free(max(one, other)) & ~free(min(one, other))).any()


@given(st.integers(-(10**7), 10**7), st.integers(-(10**7), 10**7))
def test_the_grid_is_the_same_far_from_the_origin(east_m, north_m):
    views = [view.moved(0.03, 0.07) for view in ahead(4)]
    masks = [certain(water_mask(SCENE, view)) for view in views]
    far = drive([view.moved(east_m, north_m) for view in views], masks=masks)
    assert (far.cells != drive(views, masks=masks).cells).sum() <= 2


def test_a_course_and_a_position_hold_across_the_antimeridian():
    telemetry = Telemetry()
    for second in range(9):
        telemetry.add_fix(second, 0.001, math.remainder(179.99996 + 1e-5 * second, 360))
    poses = [*map(poses_along(telemetry), (2, 4.2, 6))]
    assert [pose.position_m[0] for pose in poses] == pytest.approx([0, 2.45, 4.45], abs=0.01)
    assert all(abs(pose.heading.yaw_rad) < 1e-3 for pose in poses)


def test_water_out_of_sight_is_given_up_as_fast_as_debris_could_reach_it():
    turned = [view_of(yaw=180)] * 10
    grid = drive([view_of()] * 3 + turned, masks=[OPEN_WATER] * 13)
    east, north = (axis[grid.cells == FREE] for axis in centres(grid))
    half_field_rad = math.atan(PINHOLE.width / 2 / PINHOLE.fx)
    inside_m = east * math.sin(half_field_rad) - np.abs(north) * math.cos(half_field_rad)
    assert 0.5 < inside_m[east > 1].min() < 1.1


@pytest.mark.parametrize(("frames", "lasts"), [(1, False), (2, True)])
def test_a_glint_of_one_frame_leaves_no_obstacle(frames, lasts):
    east, north = ground_points(view_of())
    glint = certain(OPEN_WATER.classes.view(bool) & ~(np.hypot(east - 3, north) < 0.3))
    survey, views = SurveyMap(0.2), [view_of()] * frames + [view_of(yaw=180)] * 10
    grid = drive(views, masks=[glint] * frames + [OPEN_WATER] * 10, survey=survey)
    for cells in (grid.cells, next(survey.sheets(1024)).cells):
        assert (cells == OCCUPIED).any() == lasts


def test_a_masked_hull_is_no_obstacle_and_the_boat_can_start():
    wet = OPEN_WATER.classes.copy()
    cv2.fillPoly(wet, [np.array([[150, 384], [256, 290], [362, 384]])], (0,))
    camera = {"height_m": 0.5, "pitch_deg": 0, "hull": hull_outline(wet.astype(float))[0]}
    frame = Frame(0, (512, 384), None, "", Telemetry(), PINHOLE)
    view = CameraMount(Config(camera=camera)).view(frame, Pose(), (512, 384))
    masked, bare = (drive([v] * 3, masks=[certain(wet > 0)] * 3) for v in (view, view_of()))
    on_the_way = masked.index_of(np.arange(0, 4, 0.1), np.zeros(40))
    assert (masked.cells[on_the_way] == FREE).all() and not (masked.cells == OCCUPIED).any()
    assert not (bare.cells[on_the_way] == FREE).all()


@pytest.mark.parametrize(
    ("change", "time_s", "why"),
    [
        ({"east_m": math.nan}, 0.4, "not a number"),
        ({"world_from_camera": np.full((3, 3), np.nan)}, 0.4, "not a number"),
        ({"north_m": 4.0}, 0.4, "jumped"),
        ({}, 0.1, "backwards"),
        ({}, 0.3, "stopped"),
    ],
)
def test_an_impossible_pose_or_time_frees_nothing_and_says_why(change, time_s, why):
    mapper = Mapper(GridConfig())
    for index in range(4):
        assert (mapper.update(OPEN_WATER, view_of(), index / 10).cells == FREE).any() == (index > 1)
    grid = mapper.update(OPEN_WATER, replace(view_of(), **change), time_s)
    assert why in mapper.fault.message and not (grid.cells == FREE).any()


@pytest.mark.parametrize("stays", [False, True])
def test_a_gps_jump_gives_no_position_and_no_false_course(stays):
    telemetry = Telemetry()
    for second in range(21):
        is_off = second >= 10 if stays else second == 10
        telemetry.add_fix(second, 40 + 2e-4 * is_off, 10 + 2e-5 * second)
    pose_at = poses_along(telemetry)
    poses = {t: pose_at(t) for t in np.arange(1, 19, 0.25).tolist()}
    assert (
        poses[9.5].has_jumped
        and poses[9.5].fix is None
        and poses[5].is_placed
        and poses[15].is_placed
    )
    assert all(abs(pose.heading.yaw_rad) < 0.01 for pose in poses.values() if pose.heading)


def test_fog_and_a_leaking_lens_cover_are_blind_but_haze_is_not():
    rows, columns = np.indices((384, 512))
    grain = np.random.default_rng(0).normal(0, 3, (384, 512, 3))
    fog = (200 - 0.2 * rows)[..., None] + grain
    cover = (150 - 0.3 * np.hypot(rows, columns - 500))[..., None].clip(8) * (1, 0.4, 0.3) + grain
    for picture in (fog, cover):
        assert "featureless" in why_blind(picture.clip(0, 255).astype(np.uint8))
    assert why_blind((0.7 * fog + 0.3 * check_frame()).astype(np.uint8)) is None


def test_a_repeated_picture_is_skipped_and_then_called_frozen():
    rng, watch = np.random.default_rng(0), FreezeDetector()
    still, moving = rng.integers(5, 250, (2, 96, 128), np.uint8)

    def judged(glance, time_s):
        noise = rng.integers(0, 2, glance.shape, np.uint8)
        return watch.judged(replace(OPEN_WATER, glance=glance + noise), time_s)

    assert judged(still, 0).blind is None and judged(still, 0.1) is None
    assert "frozen" in judged(still, 0.5).blind and judged(moving, 0.6).blind is None


def test_something_doubtful_that_passes_under_the_bow_is_never_free():
    mapper = Mapper(GridConfig())
    for index in range(45):
        view = replace(view_of(east=index / 10), travel=Travel(1 + 0j))
        east, north = ground_points(view)
        water = OPEN_WATER.classes.view(bool) & ~(np.hypot(east - 4.1, north - 0.1) < 0.25)
        unsure = replace(certain(water), confidence=np.where(water, 255, 100).astype(np.uint8))
        grid = mapper.update(unsure, view, index / 10)
        assert grid.cells[grid.index_of(np.array(4.1), np.array(0.1))] != FREE


def test_a_jump_in_the_newest_fix_is_not_carried_forward():
    telemetry = Telemetry()
    for step in range(10):
        telemetry.add_fix(step / 5, 40 + 0.002 * (step == 9), 10)
    assert poses_along(telemetry)(1.85).has_jumped

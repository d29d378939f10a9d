from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import FISHEYE, PINHOLE, centres, certain, ground_points, load_map, view_of
from thalweg.config import GridConfig
from thalweg.geometry.pose import Travel
from thalweg.inference.segmentation import Segmentation
from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN, Grid
from thalweg.mapping.map_files import write_map
from thalweg.mapping.mapper import Mapper, single_frame_grid
from thalweg.mapping.survey import SurveyMap
from thalweg.sim.render import render
from thalweg.sim.scene import Obstacle, Scene, random_scene

SETTINGS = GridConfig()


def water_until(east_m, view=None):
    return ground_points(view or view_of())[0] < east_m


def cell(grid, east_m, north_m=0.1):
    row, column = (int(np.floor(at / grid.cell_m)) for at in (north_m, east_m))
    row, column = row - grid.row, column - grid.column
    is_inside = 0 <= row < grid.cells.shape[0] and 0 <= column < grid.cells.shape[1]
    return grid.cells[row, column] if is_inside else UNKNOWN


def test_a_bank_is_occupied_where_it_meets_the_water_and_hides_the_rest():
    grid = single_frame_grid(certain(water_until(4.1)), view_of(), SETTINGS)
    assert [cell(grid, east) for east in (-2, 3.1, 4.1, 6)] == [UNKNOWN, FREE, OCCUPIED, UNKNOWN]


def test_an_upside_down_camera_sees_the_same_bank():
    view = view_of(roll=180)
    grid = single_frame_grid(certain(water_until(4.1, view)), view, SETTINGS)
    assert [cell(grid, east) for east in (3.1, 4.1)] == [FREE, OCCUPIED]


def test_one_pixel_of_obstacle_takes_its_cell_out_of_free():
    water = water_until(50)
    column, row = view_of().pixels_of(np.array([1.53]), np.array([0.04]))
    water[round(row[0]), round(column[0])] = False
    assert cell(single_frame_grid(certain(water), view_of(), SETTINGS), 1.53, 0.04) == OCCUPIED


def test_doubt_is_neither_free_nor_occupied():
    water = water_until(4.1)
    doubtful = Segmentation(water.view(np.uint8), np.where(water, 255, 90).astype(np.uint8))
    grid = single_frame_grid(doubtful, view_of(), SETTINGS)
    assert cell(grid, 4.1) == UNKNOWN
    assert not (grid.cells == OCCUPIED).any()


def test_free_space_ends_where_a_small_obstacle_could_not_be_seen():
    grid = single_frame_grid(certain(water_until(1e9)), view_of(), SETTINGS)
    assert 14.5 < np.hypot(*centres(grid))[grid.cells == FREE].max() < 0.2 * PINHOLE.fx / 4


@given(st.floats(0, 3), st.floats(0, 3), st.floats(-180, 180))
def test_more_uncertainty_never_frees_a_cell(error, extra, yaw):
    water = certain(water_until(7))
    less, more = (
        single_frame_grid(water, view_of(yaw=yaw, error=e), SETTINGS).cells == FREE
        for e in (error, error + extra)
    )
    assert less.any()
    assert not (more & ~less).any()


@pytest.mark.parametrize("seed", range(12))
def test_no_obstacle_is_free_under_the_worst_allowed_tilt(seed):
    rng = np.random.default_rng(seed)
    scene, lens = random_scene(rng), (FISHEYE, PINHOLE)[seed % 2]
    place = {"lens": lens, "yaw": rng.uniform(-50, 50), "roll": rng.uniform(-5, 5)}
    truth = render(scene, view_of(pitch=3, **place))
    believed = view_of(pitch=3 + rng.choice([-0.5, 0.5]), error=0.5, **place)
    grid = single_frame_grid(certain(truth.water), believed, SETTINGS)
    free = grid.cells == FREE
    assert free.sum() > 50
    assert scene.clearance_m(*centres(grid))[free].min() > 0


def test_free_is_earned_lost_at_once_and_earned_again():
    mapper, clear, blocked = Mapper(SETTINGS), certain(water_until(9)), certain(water_until(4.1))
    frames = [clear] * 3 + [blocked] + [clear] * 3
    history = [cell(mapper.update(w, view_of(), i / 10), 4.1) for i, w in enumerate(frames)]
    assert history == [UNKNOWN, UNKNOWN, FREE, OCCUPIED, OCCUPIED, OCCUPIED, FREE]


def settled(survey=None):
    mapper = Mapper(SETTINGS, survey)
    for index in range(3):
        mapper.update(certain(water_until(4.1)), view_of(), 100 + index / 10)
    return mapper


def test_evidence_ages():
    rolling = settled().rolling
    states = [{*np.unique(rolling.snapshot(time_s).cells)} for time_s in (0.8, 2.8, 10.8)]
    assert states == [{FREE, OCCUPIED, UNKNOWN}, {OCCUPIED, UNKNOWN}, {UNKNOWN}]


@pytest.mark.parametrize(
    ("blind", "view", "time_s"),
    [("dark", view_of(), 100.3), (None, None, 100.3), (None, view_of(), 5)],
)
def test_nothing_is_free_when_blind_lost_or_sent_back_in_time(blind, view, time_s):
    water = certain(water_until(4.1))
    grid = settled().update(Segmentation(water.classes, water.confidence, blind), view, time_s)
    assert not (grid.cells == FREE).any()


def test_the_window_follows_the_boat_and_the_world_stays_put():
    # Its velocity, averaged with the rest before it, accounts for the step.
    view = replace(view_of(east=-0.6, north=0.4, yaw=180), travel=Travel(-12 + 8j))
    grid = settled().update(certain(water_until(0)), view, 100.3)
    assert grid.origin_m == pytest.approx((-20.6, -19.6), abs=0.21)
    assert (cell(grid, 2.5), cell(grid, 4.1)) == (FREE, OCCUPIED)


def test_the_survey_keeps_a_long_trip_in_sheets():
    survey = SurveyMap(0.2)
    water = certain(water_until(4.1))
    for index in range(100):
        single_frame_grid(water, view_of(east=index * 60.0), SETTINGS, survey)
    sheets = list(survey.sheets(4096))
    each = (single_frame_grid(water, view_of(), SETTINGS).cells == FREE).sum()
    assert len(sheets) == 8
    assert sum((sheet.cells == FREE).sum() for sheet in sheets) == pytest.approx(
        100 * each, rel=0.01
    )
    assert cell(sheets[0], 3.1) == FREE


def test_what_drifts_in_is_not_left_free_on_the_survey():
    mapper = settled(survey := SurveyMap(0.2))
    for time_s in (100.3, 100.4):
        mapper.update(certain(water_until(2.1)), view_of(), time_s)
    (sheet,) = survey.sheets(4096)
    assert (cell(sheet, 2.1), cell(sheet, 2.5)) == (OCCUPIED, UNKNOWN)


def test_map_server_reads_unknown_as_neither(tmp_path):
    cells = np.array([[FREE, OCCUPIED], [UNKNOWN, UNKNOWN]], np.int8)
    write_map(Grid(cells, 10, -5, 0.5), tmp_path / "map.yaml", "map", None)
    free, occupied, x, y, _ = load_map(tmp_path / "map.yaml")
    assert (free == (cells == FREE)).all() and (occupied == (cells == OCCUPIED)).all()
    assert (x[0, 0], y[0, 0]) == (-2.25, 5.25)


def test_the_patch_under_the_bow_is_free_only_while_the_water_beyond_it_is():
    mapper = settled()
    assert cell(mapper.update(certain(water_until(4.1)), view_of(), 100.3), 0.3) == FREE
    assert cell(mapper.update(certain(water_until(1.5)), view_of(), 100.4), 0.3) == UNKNOWN


def test_the_scan_stops_short_of_an_obstacle_and_says_nothing_of_what_is_out_of_view():
    view, mapper = view_of(east=500, yaw=90), Mapper(SETTINGS)
    east, north = ground_points(view)
    for time_s in (0, 0.1, 0.2):
        grid = mapper.update(certain((north < 9) & ~((north > 3) & (east < 499.5))), view, time_s)
    ranges_m = mapper.scan(grid, 500, 0, np.pi / 2).ranges_m
    left, right = ranges_m[180 + 25], ranges_m[180 - 25]
    assert 2.8 < left < 3 / np.cos(np.radians(25)) and 8 < right < 10
    assert np.isnan(ranges_m[:130]).all() and np.nanmin(ranges_m) > 2.5


def test_what_a_round_buoy_hides_is_not_marked_as_an_obstacle():
    rows, columns = np.indices((384, 512))
    water = water_until(1e9) & (np.hypot(rows - 218, columns - 256) > 20)
    grid = single_frame_grid(certain(water), view_of(), SETTINGS)
    marked = centres(grid)[0][grid.cells == OCCUPIED]
    assert 3 < marked.min() <= marked.max() < 4.4


@pytest.mark.parametrize("height_m", [0.05, 0.15])
def test_a_log_that_slips_under_the_bow_never_turns_free(height_m):
    log = Obstacle("log", 4.1, 0, 0.1, height_m, (0.4, 0.3, 0.2), length_m=1, yaw_rad=np.pi / 2)
    scene, mapper = Scene(bend_m=0, obstacles=(log,)), Mapper(SETTINGS)
    for index, east in enumerate(np.arange(2.4, 3.8, 0.1).tolist()):
        view = replace(view_of(east=east, height=0.8, pitch=8), travel=Travel(1 + 0j))
        water = certain(render(scene, view).water)
        grid = mapper.update(water, view, index / 10)
        assert cell(grid, 4.1) != FREE
        assert index < 2 or mapper.scan(grid, east, 0, 0).ranges_m[180] < 4.1 - east
    view = replace(view, travel=Travel())
    for later_s in np.arange(2, 30, 0.5):
        assert cell(mapper.update(water, view, later_s), 4.1) != FREE


def test_water_that_was_last_seen_in_doubt_is_not_free_on_the_survey():
    mapper, water = settled(survey := SurveyMap(0.2)), water_until(2.1)
    doubtful = Segmentation(water.view(np.uint8), np.where(water, 255, 90).astype(np.uint8))
    mapper.update(doubtful, view_of(), 100.3)
    (sheet,) = survey.sheets(4096)
    assert (cell(sheet, 1.5), cell(sheet, 3.5)) == (FREE, UNKNOWN)

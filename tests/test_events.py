"""One slick is one event, in the right place and of the right size."""

import math
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import shapely

from helpers import FISHEYE, certain, ground_points, poses_along, read_spills, view_of
from surveying import ABOVE, DATUM, Surveyor, centre_m
from thalweg.config import Config, load_config
from thalweg.geometry.pose import Fix, Heading, Pose, Tilt
from thalweg.localization.mount import CameraMount
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.event import Event
from thalweg.spills.patches import Patch
from thalweg.spills.reading import reading
from thalweg.spills.records import Evidence

CURRENTS = [{"current_mps": 0.5}, {"current_mps": 0.5, "current_towards_deg": 90}]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "spills.gpkg"


def fly_over(surveyor, start_s, slicks, speed_mps=0.5):
    """Eastwards over slicks that drift east."""
    for time_s in np.arange(start_s, start_s + 3, 0.5).tolist():
        discs = [(east + speed_mps * time_s, north, 5) for east, north in slicks]
        surveyor.look(time_s, discs, east=speed_mps * start_s + 4 * (time_s - start_s), **ABOVE)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("current", CURRENTS)
@pytest.mark.parametrize("slicks", [[(5, 0)], [(5, -12), (8, 14)]])
def test_a_second_pass_in_a_current_adds_to_the_same_events(log, slicks, current, restarts):
    surveyor = Surveyor(log, **current)
    fly_over(surveyor, 0, slicks)
    if restarts:
        surveyor.close()
        surveyor = Surveyor(log, **current)
    fly_over(surveyor, 120, slicks)
    surveyor.close()
    spills = sorted(read_spills(log), key=lambda spill: centre_m(spill)[1])
    assert len(spills) == len(slicks)
    for spill, (east, north) in zip(spills, slicks, strict=True):
        assert centre_m(spill) == pytest.approx((east + 61, north), abs=1)
        assert spill.attributes.area_m2 == pytest.approx(25 * math.pi, rel=0.2)
        first, second = spill.observations
        assert (second.first_s - first.first_s, spill.attributes.sightings) == (120, 12)


@pytest.mark.parametrize(
    ("settings", "speed_mps"), [({}, 0.5), (CURRENTS[0], 1), (CURRENTS[1], -0.5)]
)
def test_oil_that_the_current_could_not_have_carried_is_another_event(log, settings, speed_mps):
    with closing(Surveyor(log, **settings)) as surveyor:
        for start_s in (0, 120):
            fly_over(surveyor, start_s, [(5, 0)], speed_mps)
    assert len(read_spills(log)) == 2


@pytest.mark.parametrize("ripples", [False, True])
@pytest.mark.parametrize("step_m", [2.5, 30])
def test_a_streak_along_the_track_is_an_event(log, step_m, ripples):
    streak = [(east, 0, 4) for east in range(-30, 330, 4)]
    with closing(Surveyor(log, ripples=ripples)) as surveyor:
        for index in range(9):
            near = [disc for disc in streak if abs(disc[0] - index * step_m) < 32]
            surveyor.look(index / 2, near, east=index * step_m, **ABOVE)
    assert len(read_spills(log)) == 1


def test_an_oblique_view_gives_the_area_of_each_class_and_a_volume(log):
    with closing(Surveyor(log)) as surveyor:
        surveyor.look(0, [(50, 0, 20), (42, 0, 10, 2)], alone=True, height=40, pitch=40)
    (spill,) = read_spills(log)
    row = spill.attributes
    assert centre_m(spill) == pytest.approx((50, 0), abs=0.5)
    assert (row.oil_m2, row.sheen_m2) == pytest.approx((100 * math.pi, 300 * math.pi), rel=0.05)
    assert (row.volume_min_l, row.volume_max_l) == pytest.approx((15.7, 62.8 + 47.1), rel=0.08)


def test_a_boat_places_a_slick_ten_metres_off(log):
    with closing(Surveyor(log, min_frame_share=0.001)) as surveyor:
        surveyor.look(0, [(9.5, 2, 2)], alone=True, lens=FISHEYE, error=0.5)
    assert centre_m(read_spills(log)[0]) == pytest.approx((9.5, 2), abs=0.5)


@pytest.mark.parametrize(
    ("vehicle", "height_m", "pitch", "slick"),
    [("drone", 40, 60, (25, 5, 6)), ("boat", 0.5, 0, (4, 1, 1))],
)
def test_the_truth_lies_within_the_stated_uncertainty(log, vehicle, height_m, pitch, slick):
    """Each setting is taken as the bound of 95% of its errors."""
    camera = {"height_m": height_m, "height_error_m": height_m / 20, "horizontal_fov_deg": 80}
    config, rng, runs = Config(vehicle=vehicle, camera=camera), np.random.default_rng(0), 60
    x, y = ground_points(view_of(height=height_m, pitch=pitch))
    mask, mount = (
        certain(4 * (np.hypot(x - slick[0], y - slick[1]) < slick[2])),
        CameraMount(config),
    )
    with closing(Surveyor(log, merge_within_s=0)) as surveyor:
        for run in range(runs):
            tilt = Tilt(*np.radians(rng.normal((0, pitch), config.pose.tilt_error_deg / 2.45)))
            pose = Pose(
                fix=Fix(*DATUM.to_degrees(*rng.normal(0, 3 / 2.45, 2)), 3),
                heading=Heading(rng.normal(0, 0.05 / 1.96), 0.05, "imu"),
                camera_tilt=tilt,
            )
            view = mount.view(surveyor.frame(100 * run), pose, mask.size)
            view = replace(view, height_m=rng.normal(height_m, height_m / 20 / 1.96))
            surveyor.recorder.observe(surveyor.frame(100 * run), mask, view, pose, True)
    inside = [
        math.dist(centre_m(s), slick[:2]) <= s.attributes.uncertainty_m for s in read_spills(log)
    ]
    assert len(inside) == runs and np.mean(inside) >= 0.95


def test_the_log_holds_the_water_that_was_looked_at_and_oil_is_never_hidden_by_it(log):
    view, pose = view_of(**ABOVE), Pose(Fix(40, 10, 3), heading=Heading(0, 0.05, "imu"))
    x, y = ground_points(view)
    oil = np.hypot(x, y - 15) < 6
    mask = replace(certain(2 * oil), water=((y > 0) & ~oil).view(np.uint8))
    with closing(Surveyor(log)) as surveyor:
        surveyor.recorder.observe(surveyor.frame(0), mask, view, pose, True)
        surveyor.look(60, [], east=200.0, heading=False, **ABOVE)
    with reading(log) as reader:
        (seen, unplaced), spills = reader.stretches(), reader.spills()
    spots = [
        shapely.Point(DATUM.to_degrees(*at)[::-1]) for at in ((0, 15), (9, 3), (0, -9), (60, 9))
    ]
    assert [seen.water.contains(spot) for spot in spots] == [True, True, False, False]
    assert unplaced.water is None and unplaced.track is not None and len(spills) == 1


def test_a_quay_logs_waste_and_oil_in_one_place_as_two_events(log):
    config = load_config("quay").with_pose(fixed_lat=40, fixed_lon=10, fixed_heading_deg=0)
    classes = np.zeros((384, 512), np.uint8)
    classes[170:215, 226:286] = 4
    mask = replace(certain(classes), waste=50 * classes)
    with closing(Surveyor(log)) as surveyor:
        for time_s in range(3):
            frame = surveyor.frame(time_s)
            pose = poses_along(frame.telemetry, config)(frame.time_s)
            surveyor.recorder.observe(
                frame, mask, CameraMount(config).view(frame, pose, mask.size), pose
            )
    sheen, waste = read_spills(log)
    assert (sheen.kind, waste.kind, waste.attributes.volume_max_l) == ("sheen", "waste", None)
    assert centre_m(waste) == pytest.approx((0, 4 / math.tan(math.radians(30))), abs=0.3)


def test_a_glint_neither_joins_two_slicks_nor_trails_behind_a_fast_drone(log):
    with closing(Surveyor(log, ripples=True)) as surveyor:
        for index in range(60):
            east_m = 2.0 * index - 25
            discs = [(0, 0, 5), (70, 0, 5), (east_m - 12, 2, 4)]
            surveyor.look(index / 2, discs, east=east_m, **ABOVE)
        for index in range(9):
            east_m = 500 + 7.5 * index
            surveyor.look(99 + index / 2, [(east_m - 15, 0, 4)], east=east_m, **ABOVE)
    first, second = read_spills(log)
    assert centre_m(first)[0] == pytest.approx(0, abs=4)
    assert centre_m(second)[0] == pytest.approx(70, abs=4)


def test_a_leak_in_a_current_stays_where_it_is(log):
    with closing(Surveyor(log, **CURRENTS[1])) as surveyor:
        for index in range(60):
            surveyor.look(index / 2, [(3, 0, 6)], **ABOVE)
    (spill,) = read_spills(log)
    assert spill.attributes.area_m2 == pytest.approx(36 * math.pi, rel=0.05)


def test_water_too_far_off_to_show_a_slick_does_not_count_as_checked(log):
    with closing(Surveyor(log)) as surveyor:
        surveyor.look(0, [], height=40, pitch=25)
    with reading(log) as reader:
        lon, lat = shapely.get_coordinates(reader.stretches()[0].water).T
    assert 40 < DATUM.to_metres(lat, lon)[0].max() < 80


def seen_as(outline, time_s):
    patch = Patch(None, None, Counter(sheen=100), 0.9, outline)
    return Event.of(SpillDetection(patch, time_s, "", Evidence, outline=outline, error_m=3))


def test_a_long_winding_slick_keeps_its_shape():
    east = np.arange(0, 2000, 5.0)
    line = np.column_stack([east, 20 * np.sin(east / 60)])
    pieces = [shapely.LineString(line[n : n + 3]).buffer(1.5) for n in range(len(line) - 2)]
    event, truth = seen_as(pieces[0], 0), shapely.union_all(pieces)
    for time_s, piece in enumerate(pieces):
        event.absorb(seen_as(piece, time_s), Current(0, 0j))
    assert (event.outline & truth).area > 0.95 * (event.outline | truth).area


def test_taking_in_an_older_event_does_not_move_the_oil_back_upstream():
    event = seen_as(shapely.Point(100, 0).buffer(5), 200)
    event.absorb(seen_as(shapely.Point(0, 0).buffer(5), 0), Current(0.5, 0.5 + 0j))
    assert (round(event.outline.centroid.x), event.outline_s, event.first_s) == (100, 200, 0)

"""Doubt changes where oil is put, never whether it is logged."""

import base64
import math
import random
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from helpers import FISHEYE, certain, ground_points, read_spills, thalweg, view_of
from passes import Pass, Told, miss_m, survey
from surveying import ABOVE, DATUM, START_S, Surveyor, water_picture
from thalweg.config import SpillConfig
from thalweg.errors import ThalwegError
from thalweg.geometry.pose import Fix, Heading, Pose
from thalweg.reporting.survey_report import write_survey_report
from thalweg.sim.render import render
from thalweg.sim.voyage import DEMO_SCENE, Voyage
from thalweg.spills.current import Current
from thalweg.spills.mosaic import Mosaic
from thalweg.spills.reading import reading
from thalweg.spills.recorder import SpillRecorder

DRONE = Pass("drone", ((20, 12, 5), (25, 15, 3), (90, -15, 6)), speed_mps=6, seconds=20)
BOAT = Pass("boat", ((12, 2, 1.5), (13.5, 2.5, 1)), speed_mps=1.5, seconds=9)
STOPPING = replace(BOAT, stops_s=5, seconds=12)
SLICKS_M = {"drone": (21 + 13j, 90 - 15j), "boat": (12.4 + 2.1j,)}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "spills.gpkg"


def set_aside_in(log):
    with reading(log) as reader:
        return [replace(row, jpeg=reader.set_aside_photo(row)) for row in reader.set_aside()]


def _noise(time_s):
    return complex(*np.random.default_rng(round(4 * time_s) + 99).normal(size=2))


def _rounded(place_m, step_m):
    return complex(round(place_m.real / step_m), round(place_m.imag / step_m)) * step_m


# Each takes a size from -1 to 1, when it began, the time and what the sensors would have said.
# A fix that is steadily off from the start is not here: nothing on board could show that.
CORRUPTIONS = {
    "no fix": lambda k, start_s, t, told: replace(told, place_m=None),
    "no heading": lambda k, start_s, t, told: replace(told, heading_deg=None),
    "no height": lambda k, start_s, t, told: replace(told, height_m=None),
    "turned": lambda k, start_s, t, told: replace(told, heading_deg=180 * k),
    "spinning": lambda k, start_s, t, told: replace(told, heading_deg=60 * k * (t - start_s)),
    "height": lambda k, start_s, t, told: replace(told, height_m=told.height_m and 40 * 4**k),
    "tilted": lambda k, start_s, t, told: replace(told, tilt_deg=(20 * k, 25 * k)),
    "noisy": lambda k, start_s, t, told: replace(
        told, place_m=told.place_m and told.place_m + 15 * k * _noise(t)
    ),
    "coarse": lambda k, start_s, t, told: replace(
        told, place_m=told.place_m and _rounded(told.place_m, 5 + 25 * abs(k))
    ),
    "stuck": lambda k, start_s, t, told: replace(
        told, place_m=told.place_m and told.place_m * max(start_s, 0) / max(t, 0.1)
    ),
    "camera's clock": lambda k, start_s, t, told: replace(
        told, stamp_s=math.copysign(2 + 40 * abs(k) ** 3, k)
    ),
}


def drawn(seed):
    """A pass, and one or two spells of corruption: a kind, a size, a start and a length."""
    rng = random.Random(seed)
    return rng.choice([DRONE, BOAT, STOPPING]), [
        (
            rng.choice(sorted(CORRUPTIONS)),
            rng.randint(-10, 10) / 10,
            rng.choice([-9, -9, 1, 2.5, 4, 6, 13]),
            rng.choice([99, 99, 1, 3, 8]),
        )
        for _ in range(rng.choice([1, 1, 2]))
    ]


def corrupted(spells):
    def tell(time_s, told):
        for name, size, start_s, lasts_s in spells:
            if start_s <= time_s < start_s + lasts_s + 9 * (start_s < 0):
                told = CORRUPTIONS[name](size, start_s, time_s, told)
        return told

    return tell


def is_accounted_for(place_m, spills):
    return any(spill.lat is None or miss_m(spill, place_m) <= 0 for spill in spills)


@pytest.mark.parametrize("trip", [DRONE, BOAT, STOPPING])
def test_with_a_true_pose_each_slick_is_one_tight_outline_and_with_none_it_is_still_logged(trip):
    spills = survey(trip)
    assert [spill.attributes.placement for spill in spills] == ["outline"] * len(spills)
    for spill, place_m in zip(spills, SLICKS_M[trip.vehicle], strict=True):
        assert miss_m(spill, place_m) < -2 and spill.attributes.uncertainty_m < 7
    assert survey(trip, lambda *_: Told(None, None))


@pytest.mark.parametrize(
    ("trip", "spells"),
    [
        (DRONE, [("turned", -0.7, 4, 3)]),
        (DRONE, [("height", 0.3, -9, 1)]),
        (STOPPING, [("tilted", -0.5, -9, 99)]),
        *map(drawn, range(50)),
    ],
)
def test_whatever_the_pose_says_every_slick_is_logged_within_its_uncertainty(trip, spells):
    spills = survey(trip, corrupted(spells))
    assert all(is_accounted_for(place_m, spills) for place_m in SLICKS_M[trip.vehicle])


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        ({"heading_deg": 180}, "180 degrees off the track"),
        ({"height_m": 16}, "2.5 times as far"),
        ({"place_m": 0j}, "while the position does not"),
    ],
)
def test_a_pose_that_the_oil_contradicts_leaves_points_and_names_the_cause(log, says, cause):
    notes = set()
    spills = survey(DRONE, lambda _, told: replace(told, **says), log, notes=notes)
    assert spills and {spill.attributes.placement for spill in read_spills(log)} == {"vehicle"}
    assert any(cause in note for note in notes)
    # An area that rests on a disproved height is no area.
    assert all(spill.attributes.area_m2 is None for spill in spills) == ("height_m" in says)


@pytest.mark.parametrize("interval_s", [1, 2, 4, 8])
def test_one_look_from_a_slow_camera_is_enough(interval_s):
    spills = survey(replace(DRONE, interval_s=interval_s, seconds=25))
    assert all(is_accounted_for(place_m, spills) for place_m in SLICKS_M["drone"])


def test_a_low_fast_drone_logs_a_slick_that_it_sees_once():
    (spill,) = survey(Pass("drone", ((30, 0, 1),), 15, 4, height_m=8))
    assert spill.attributes.sightings == 1 and miss_m(spill, 30) < -2


def test_a_recording_of_one_frame_logs_its_oil():
    assert len(survey(replace(DRONE, seconds=0.5))) == 1


def test_oil_seen_before_and_after_a_long_loss_of_the_fix_is_not_all_put_at_one_end():
    streak = Pass("drone", tuple((east, 3, 4) for east in range(0, 300, 3)), 8, 36)
    spills = survey(streak, lambda t, told: replace(told, place_m=None) if 8 < t < 28 else told)
    assert [spill.attributes.placement for spill in spills] == ["outline", "none", "outline"]


@pytest.mark.parametrize("drift_mps", [0.4, -1.2, 0.8j, 1.5 + 0.5j])
@pytest.mark.parametrize(
    "trip",
    [
        Pass("drone", ((-15, -10, 6),), 0, 12),
        Pass("drone", ((35, -5, 6),), 4, 18),
        Pass("drone", ((6, -5, 3), (9, -4, 4), (14, -6, 3)), 2, 14),
    ],
)
def test_a_drifting_slick_does_not_grow_into_its_track(trip, drift_mps):
    trip = replace(trip, drift_mps=drift_mps)
    slick = shapely.union_all([shapely.Point(x, y).buffer(radius) for x, y, radius in trip.discs])
    (spill,) = survey(trip)
    assert spill.attributes.area_m2 == pytest.approx(slick.area, rel=0.1)
    assert DATUM.on_map(spill.geometry).area == pytest.approx(slick.area, rel=0.15)
    last_m = complex(*slick.centroid.coords[0]) + drift_mps * (spill.attributes.last_s - START_S)
    assert miss_m(spill, last_m) < -2


@pytest.mark.parametrize(("speed_mps", "drift_mps"), [(0, -1.5), (5, 1), (5, -1), (5, 0.5j)])
def test_a_slick_longer_than_the_picture_is_measured_on_the_moving_water(speed_mps, drift_mps):
    discs = tuple((east, 6 * math.sin(east / 7), 4) for east in range(32, 110, 2))
    trip = Pass("drone", discs, speed_mps, 150 / abs(speed_mps - drift_mps.real), drift_mps)
    slick = shapely.union_all([shapely.Point(x, y).buffer(radius) for x, y, radius in discs])
    (spill,) = survey(trip)
    assert spill.attributes.area_m2 == pytest.approx(slick.area, rel=0.1)


@pytest.mark.parametrize("drift_mps", [0.5, -0.7])
def test_a_boat_measures_a_drifting_slick(drift_mps):
    (spill,) = survey(Pass("boat", ((12, 1, 1.5),), 1.5, 14, drift_mps))
    assert spill.attributes.area_m2 == pytest.approx(math.pi * 1.5**2, rel=0.2)


def test_a_long_ragged_slick_keeps_its_area_and_a_bounded_outline():
    rng, mosaic, looks = np.random.default_rng(0), None, []
    for index in range(300):
        specks = shapely.buffer(
            shapely.points(rng.uniform((20 * index, 0), (20 * index + 20, 20), (4, 2))), 2
        )
        looks.append(shapely.union_all(specks))
        field = shapely.box(20 * index - 5, -5, 20 * index + 25, 25)
        look = Mosaic(looks[-1], index, looks[-1].area, field, drift_mps=0j)
        mosaic = mosaic.then(look, Current(0, 0j)) if mosaic else look
        assert shapely.get_num_coordinates(mosaic.shape) <= 1000
    truth = shapely.union_all(looks)
    assert mosaic.area_m2 == pytest.approx(truth.area, rel=0.03)
    assert mosaic.shape.is_valid and mosaic.shape.buffer(10).contains(truth)


def with_glint(log, **pose):
    with closing(Surveyor(log, ripples=True)) as surveyor:
        for index in range(24):
            east_m = index * 2.5
            surveyor.look(index / 2, [(east_m + 5, 0, 6)], east=east_m, **ABOVE, **pose)


@pytest.mark.parametrize("pose", [{}, {"fix": False}, {"heading": False}])
def test_a_glint_is_set_aside_with_or_without_a_pose(log, pose):
    with_glint(log, **pose)
    (row,) = set_aside_in(log)
    assert (read_spills(log), row.reason, row.sightings) == ([], "glint", 24)


@pytest.mark.parametrize("centre_px", [(256, 280), (90, 230), (470, 360)])
def test_a_mark_on_a_boats_lens_is_set_aside(log, centre_px):
    voyage = Voyage(replace(DEMO_SCENE, slicks=()))
    mark = cv2.circle(np.zeros((384, 512), np.uint8), centre_px, 35, 2, -1)
    with closing(Surveyor(log)) as surveyor:
        for time_s in np.arange(0, 7, 0.5).tolist():
            view = voyage.view(FISHEYE, time_s)
            image = np.where(mark[..., None], np.uint8(40), _rendered(voyage.scene, view, time_s))
            pose = Pose(
                Fix(*DATUM.to_degrees(view.east_m, view.north_m), 3),
                heading=Heading(0, 0.05, "imu"),
            )
            at_origin = replace(view, east_m=0, north_m=0)
            surveyor.recorder.observe(
                surveyor.frame(time_s, image),
                certain(mark),
                at_origin,
                pose,
                level=view_of(FISHEYE),
            )
    assert read_spills(log) == [] and {row.reason for row in set_aside_in(log)} == {"glint"}


def _rendered(scene, view, time_s):
    small = replace(view, lens=view.lens.resized(256, 192))
    return cv2.resize(render(scene, small, time_s).image, (512, 384))


def test_a_leak_under_a_hovering_drone_is_no_glint(log):
    with closing(Surveyor(log)) as surveyor:
        view = view_of(**ABOVE)
        x, y = ground_points(view)
        for index in range(12):
            frame = surveyor.frame(index / 2, water_picture(x - index, y, 40))
            surveyor.recorder.observe(
                frame, certain(4 * (np.hypot(x, y) < 6)), view, Pose(Fix(40, 10, 3))
            )
    assert len(read_spills(log)) == 1


def test_what_is_set_aside_is_in_the_report_with_its_photo(log, tmp_path):
    with closing(Surveyor(log)) as surveyor:
        for index in range(20):
            surveyor.look(index / 2, [(0, 0, 8)] * (index in (3, 4)), **ABOVE)
    (row,) = set_aside_in(log)
    assert (row.reason, row.sightings, row.vehicle.coords[0]) == (
        "brief",
        2,
        pytest.approx((10, 40)),
    )
    page = write_survey_report([log], tmp_path / "survey.html").read_text()
    assert "No oil" not in page and "Seen too briefly" in page
    assert base64.b64encode(row.jpeg).decode() in page


def test_a_patch_in_the_sky_is_set_aside_but_not_for_a_wrong_tilt(log):
    sky, afloat = np.zeros((2, 384, 512), np.uint8)
    sky[40:100, 100:200] = afloat[250:300, 100:200] = 4
    water = (np.indices(sky.shape)[0] > 192).view(np.uint8)
    with closing(Surveyor(log)) as surveyor:
        for time_s, classes in enumerate((sky, afloat)):
            mask, looking_up = replace(certain(classes), water=water), view_of(pitch=-40)
            surveyor.recorder.observe(
                surveyor.frame(time_s), mask, looking_up, Pose(), True, view_of()
            )
    assert [row.reason for row in set_aside_in(log)] == ["ashore"] and len(read_spills(log)) == 1


def test_oil_is_kept_while_the_log_cannot_be_opened(log):
    log.write_bytes(b"not yet a log" * 100)
    recorder, surveyor = SpillRecorder(log, SpillConfig()), Surveyor(None)
    surveyor.recorder = recorder
    with pytest.raises(ThalwegError):
        surveyor.look(0, [(0, 0, 8)], alone=True, **ABOVE)
    log.unlink()
    surveyor.close()
    assert len(read_spills(log)) == 1


def test_two_programs_on_one_log_keep_each_others_events(log):
    with closing(Surveyor(log)) as one, closing(Surveyor(log)) as other:
        for index, surveyor in enumerate((one, other, one, other)):
            surveyor.look(index, [(100 * index, 0, 8)], 100.0 * index, alone=True, **ABOVE)
    assert [spill.id for spill in read_spills(log)] == [1, 2, 3, 4]


def test_no_oil_is_said_only_of_frames_that_could_be_seen(tmp_path):
    cv2.imwrite(str(tmp_path / "night.png"), np.zeros((96, 128, 3), np.uint8))
    thalweg("replay", tmp_path / "night.png", "--out", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "No frame could be checked" in page and "No oil" not in page


@pytest.mark.parametrize("speed_mps", [1.2, 2.2])
def test_a_drone_that_follows_a_slick_over_a_riverbed_logs_it(log, speed_mps):
    with closing(Surveyor(log, ripples=True)) as surveyor:
        for index in range(20):
            east_m = index * speed_mps / 2
            surveyor.look(index / 2, [(east_m, 0, 4)], east=east_m, **ABOVE)
    (spill,) = read_spills(log)
    assert spill.attributes.area_m2 == pytest.approx(16 * math.pi, rel=0.1)


def test_an_area_that_may_rest_on_a_wrong_height_says_so():
    slow, notes = replace(DRONE, speed_mps=3, seconds=12), set()
    survey(slow, notes=notes)
    assert not notes
    survey(slow, lambda _, told: replace(told, height_m=20), notes=notes)
    assert any("true area is 4 times" in note for note in notes)


def test_a_slick_that_is_passed_with_no_heading_is_one_point_near_it():
    trip = Pass("drone", ((40, 3, 4),), 5, 16)
    (spill,) = survey(trip, lambda _, told: replace(told, heading_deg=None))
    assert abs(complex(*DATUM.to_metres(spill.lat, spill.lon)) - 40) < 5


def test_a_boat_with_no_view_still_knows_how_far_it_can_see():
    (spill,) = survey(BOAT, lambda _, told: replace(told, tilt_deg=(80, 0)))
    assert miss_m(spill, 12) < 0 and spill.attributes.uncertainty_m < 80


def test_a_far_slick_is_not_lost_in_a_near_one():
    trip = Pass("boat", ((9, 2, 1.5), (42, -16, 10)), 1.5, 4)
    near, far = sorted(survey(trip), key=lambda spill: spill.attributes.placement)
    assert miss_m(near, 9 + 2j) < 0 and miss_m(far, 42 - 16j) < 0

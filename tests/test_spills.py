import math
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pyogrio
import pytest
import shapely

from helpers import FISHEYE, read_spills
from surveying import ABOVE, Surveyor, centre_m
from thalweg.errors import ThalwegError
from thalweg.spills.log import SpillLog


@pytest.fixture
def log(tmp_path):
    return tmp_path / "spills.gpkg"


@pytest.fixture
def look(log):
    with closing(Surveyor(log)) as surveyor:
        yield surveyor.look


def test_a_drone_measures_a_slick(look, log):
    look(0, [(6, -9, 8)], alone=True, **ABOVE)
    (spill,) = read_spills(log)
    assert centre_m(spill) == pytest.approx((6, -9), abs=0.1)
    assert spill.attributes.area_m2 == pytest.approx(math.pi * 64, rel=0.02)
    assert (spill.attributes.kind, spill.attributes.heading_source) == ("sheen", "imu")
    assert 3 <= spill.attributes.uncertainty_m < 4
    assert cv2.imdecode(np.frombuffer(spill.evidence.jpeg, np.uint8), 1).shape == (768, 1024, 3)


def test_a_boat_passing_a_slick_logs_it_once_as_it_happens(look, log):
    for index in range(10):
        look(index / 2, [(8, 1, 2)], east=index * 0.75, lens=FISHEYE)
        assert len(read_spills(log)) <= 1
    (spill,) = read_spills(log)
    assert centre_m(spill) == pytest.approx((8, 1), abs=0.3)
    assert spill.attributes.area_m2 == pytest.approx(math.pi * 4, rel=0.15)
    assert spill.attributes.last_time == "2025-06-01T09:00:04.500Z"


def test_a_glint_in_a_few_frames_of_video_is_no_event(look, log):
    for time_s in (0, 0.5, 20):
        look(time_s, [(0, 0, 8)], **ABOVE)
    assert read_spills(log) == []


def test_two_slicks_stay_two_until_oil_joins_them(look, log):
    look(0, [(0, -15, 5), (0, 15, 5)], alone=True, **ABOVE)
    look(120, [(0, -15, 5)], east=4.0, alone=True, **ABOVE)
    assert [spill.id for spill in read_spills(log)] == [1, 2]
    ((spill, replaced),) = look(130, [(0, 0, 12)], alone=True, **ABOVE)
    assert (spill.id, replaced, len(read_spills(log))) == (1, [2], 1)


def test_without_a_fix_the_event_has_no_geometry(look, log):
    for index in range(6):
        look(index / 2, [(0, index, 8)], fix=False, **ABOVE)
    (spill,) = read_spills(log)
    assert (spill.geometry, spill.attributes.lat, spill.attributes.uncertainty_m) == (None,) * 3


def test_without_a_heading_the_event_is_the_vehicle_with_the_oil_inside_its_error(look, log):
    look(0, [(0, 20, 5)], heading=False, alone=True, **ABOVE)
    (spill,) = read_spills(log)
    assert (spill.geometry.geom_type, spill.attributes.placement) == ("Point", "vehicle")
    assert 25 < spill.attributes.uncertainty_m < 35


def test_gdal_reads_the_log_while_it_is_open(look, log):
    look(0, [(0, 0, 8)], alone=True, **ABOVE)
    look(9, [(0, 0, 8)], fix=False, alone=True, **ABOVE)
    meta, _, geometry, columns = pyogrio.raw.read(log, layer="spills")
    assert meta["crs"] == "EPSG:4326"
    assert shapely.from_wkb(geometry[0]).contains(shapely.Point(10, 40))
    assert geometry[1] is None
    assert pyogrio.read_info(log, layer="spills")["features"] == 2
    assert dict(zip(meta["fields"], columns, strict=True))["class"].tolist() == ["sheen"] * 2


def test_a_reopened_log_is_added_to(look, log):
    look(0, [(0, 0, 8)], alone=True, **ABOVE)
    reopened = SpillLog(log)
    assert reopened.next_id == 2
    reopened.close()


def test_a_newer_format_is_refused_untouched(log):
    SpillLog(log).close()
    with sqlite3.connect(log) as database:
        database.execute("UPDATE thalweg SET format_version = 99")
    before = log.read_bytes()
    with pytest.raises(ThalwegError, match="newer Thalweg"):
        SpillLog(log)
    assert log.read_bytes() == before


def test_a_long_slick_with_no_heading_is_covered_by_points_along_it(look, log):
    for index in range(40):
        look(index / 2, [(index * 5.0, 0, 8)], east=index * 5.0, heading=False, **ABOVE)
    discs = [(centre_m(spill)[0], spill.attributes.uncertainty_m) for spill in read_spills(log)]
    assert all(any(abs(east - at) <= radius for at, radius in discs) for east in range(0, 185, 5))
    assert max(radius for _, radius in discs) < 30


def test_the_photo_of_an_unplaced_event_outlines_all_its_patches(look, log):
    look(0, [(0, -15, 8), (0, 15, 4)], fix=False, alone=True, **ABOVE)
    (spill,) = read_spills(log)
    is_outline = cv2.imdecode(np.frombuffer(spill.evidence.jpeg, np.uint8), 1)[..., 2] > 150
    assert is_outline[:, :512].any() and is_outline[:, 512:].any()

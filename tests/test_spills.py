import gzip
import math
import sqlite3
from pathlib import Path

import cv2
import numpy as np
import pyogrio
import pytest
import shapely

from helpers import FISHEYE, certain, ground_points, view_of
from thalweg.config import SpillConfig
from thalweg.errors import ThalwegError
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Fix, Heading, Pose
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.log import SpillLog, read_spills
from thalweg.spills.recorder import SpillRecorder

DATUM = LocalFrame(40, 10)
START_S = 1748768400
ABOVE = {"height": 40, "pitch": 90}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "spills.gpkg"


@pytest.fixture
def look(log):
    """Shows the recorder discs of sheen (east, north, radius) from a vehicle at `east`."""
    recorder = SpillRecorder(log, SpillConfig())

    def look(time_s, discs, east=0.0, *, fix=True, heading=True, alone=False, **camera):
        view = view_of(**camera)
        x, y = ground_points(view.moved(east, 0))
        oil = np.any([np.hypot(x - a, y - b) < radius for a, b, radius in discs], axis=0)
        pose = Pose(
            fix=Fix(*DATUM.to_degrees(east, 0.0), 3) if fix else None,
            heading=Heading(0, 0.05, "imu") if heading else None,
        )
        grey = lambda size: np.full((*size[::-1], 3), 90, np.uint8)  # noqa: E731
        frame = Frame(START_S + time_s, (1024, 768), grey, f"{time_s}", Telemetry())
        return recorder.observe(frame, certain(4 * oil), view, pose, alone)

    yield look
    recorder.close()


def centre_m(spill):
    return DATUM.to_metres(spill.attributes.lat, spill.attributes.lon)


def test_a_drone_measures_a_slick(look, log):
    look(0, [(6, -9, 8)], alone=True, **ABOVE)
    (spill,) = read_spills(log)
    assert centre_m(spill) == pytest.approx((6, -9), abs=0.1)
    assert spill.attributes.area_m2 == pytest.approx(math.pi * 64, rel=0.02)
    assert (spill.attributes.kind, spill.attributes.heading_source) == ("sheen", "imu")
    assert 3 <= spill.attributes.uncertainty_m < 4
    assert cv2.imdecode(np.frombuffer(spill.photo, np.uint8), 1).shape == (768, 1024, 3)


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


def test_a_log_of_format_1_opens_whole(log):
    log.write_bytes(gzip.decompress((Path(__file__).parent / "format-1.gpkg.gz").read_bytes()))
    spills = read_spills(log)
    assert [spill.attributes.placement for spill in spills] == ["outline", "vehicle", "none"]
    assert centre_m(spills[0]) == pytest.approx((6, -9), abs=0.1)
    assert all(spill.photo.startswith(b"\xff\xd8") for spill in spills)


def test_the_photo_of_an_unplaced_event_outlines_all_its_patches(look, log):
    look(0, [(0, -15, 8), (0, 15, 4)], fix=False, alone=True, **ABOVE)
    (spill,) = read_spills(log)
    is_outline = cv2.imdecode(np.frombuffer(spill.photo, np.uint8), 1)[..., 2] > 150
    assert is_outline[:, :512].any() and is_outline[:, 512:].any()

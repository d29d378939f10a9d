import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import poses_along, refusal, thalweg, write_gpx
from thalweg.clock import iso_of
from thalweg.config import Config
from thalweg.geometry.geodesy import LocalFrame
from thalweg.sources import gpmf
from thalweg.sources.opening import read_telemetry
from thalweg.sources.telemetry import Telemetry


def record(key, kind, size, content):
    header = struct.pack(">4scBH", key, kind, size, len(content) // size)
    return header + content + bytes(-len(content) % 4)


def payload(lock=3, when=b"250601090000.000"):
    stream = (
        record(b"GPSF", b"L", 4, struct.pack(">I", lock))
        + record(b"GPSU", b"U", 16, when)
        + record(b"SCAL", b"l", 4, struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100))
        + record(b"GPS5", b"l", 20, struct.pack(">5i", 405000000, -869000000, 0, 0, 0) * 2)
    )
    return record(b"DEVC", b"\0", 1, record(b"STRM", b"\0", 1, stream))


def test_gpmf_samples_count_only_with_a_lock():
    fixes = gpmf.read_raw(payload(lock=0) + payload()).fixes
    assert [(iso_of(t), at[:2]) for t, at in fixes] == [
        ("2025-06-01T09:00:00.000Z", (40.5, -86.9)),
        ("2025-06-01T09:00:00.500Z", (40.5, -86.9)),
    ]


@given(st.lists(st.tuples(st.integers(0, len(payload()) - 1), st.integers(0, 255))), st.integers(0))
def test_damaged_gpmf_gives_only_possible_fixes(changes, length):
    content = bytearray(payload())
    for place, value in changes[:4]:
        content[place] = value
    for _, (lat, lon, _) in gpmf.read_raw(bytes(content[:length])).fixes:
        assert abs(lat) <= 90 and abs(lon) <= 180


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("gopro/max-heromode.mp4", 191, (33.1267700, -117.3273436)),
        ("gopro/karma.mp4", 0, None),
        ("gpmf/karma.raw", 0, None),
        ("gpmf/hero5.raw", 18, (33.1264969, -117.3273542)),
        ("gpmf/hero6.raw", 0, None),
        ("gpmf/consecutive1.raw", 0, None),
        ("gpmf/hero7.raw", 308, (42.3425835, -8.7526142)),
        ("gpmf/hero11.raw", 110, (42.4261529, -8.6499795)),
        ("gpmf/Fusion.raw", 19, (33.1266299, -117.3274386)),
        ("gpx/cerknicko-jezero.gpx", 296, (45.7721750, 14.3576592)),
        ("dji_photos/DJI_0025.JPG", 1, (46.8427739, -91.9938259)),
    ],
)
def test_real_files(data, name, count, first):
    fixes = [at[:2] for _, at in read_telemetry(data / "files" / name).fixes]
    assert len(fixes) == count
    assert not fixes or fixes[0] == pytest.approx(first, abs=1e-7)


def test_the_gopro_looks_down_as_far_as_its_horizon_shows(data):
    _, (roll, pitch) = next(iter(read_telemetry(data / "files/gopro/max-heromode.mp4").camera_tilt))
    assert np.degrees([roll, pitch]) == pytest.approx([0, 7.6], abs=0.3)


def test_the_command_prints_csv_without_null_island(tmp_path):
    points = [("2025-06-01T11:00:00+02:00", 40.5, -86.9), ("2025-06-01T09:00:01Z", 0, 0)]
    result = thalweg("telemetry", write_gpx(tmp_path / "A.GPX", points))
    assert result.stdout.splitlines() == [
        "time,lat,lon,error_m",
        "2025-06-01T09:00:00.000Z,40.5000000,-86.9000000,",
    ]


def test_a_cut_off_track_is_refused(tmp_path):
    (path := tmp_path / "a.gpx").write_text("<gpx><trk>")
    assert "a.gpx: not valid GPX" in refusal(thalweg("telemetry", path))


def northwards(times_s, speed_mps=2.0):
    telemetry, frame = Telemetry(), LocalFrame(40, 10)
    for time_s in times_s:
        telemetry.add_fix(time_s, *frame.to_degrees(0.0, speed_mps * time_s))
    return telemetry


def test_the_pose_is_interpolated_to_the_frame():
    pose_at = poses_along(northwards(range(10)))
    pose_at(0)
    pose = pose_at(4.25)
    assert pose.position_m == pytest.approx((0, 8.5), abs=1e-3)
    assert (pose.heading.yaw_rad, pose.heading.source) == (pytest.approx(math.pi / 2), "course")


@pytest.mark.parametrize("time_s", [-1, 30, 62])
def test_no_position_is_invented_in_a_gap_or_past_the_ends(time_s):
    pose = poses_along(northwards([0, 1, 60, 61]))(time_s)
    assert (pose.fix, pose.position_m, pose.heading) == (None, None, None)


def test_a_fix_between_sparse_points_is_less_certain():
    errors = [poses_along(northwards([0, 10]))(t).fix.error_m for t in (0, 5)]
    assert errors[1] > errors[0] + 5


def test_course_is_no_heading_at_rest_or_in_the_air():
    assert poses_along(northwards(range(10), 0.1))(5).heading is None
    assert poses_along(northwards(range(10)), Config(vehicle="drone"))(5).heading is None


def test_longitude_is_interpolated_the_short_way_round():
    telemetry = Telemetry()
    telemetry.add_fix(0, 10, 179.99999)
    telemetry.add_fix(1, 10, -179.99999)
    assert abs(poses_along(telemetry)(0.5).fix.lon) == pytest.approx(180)

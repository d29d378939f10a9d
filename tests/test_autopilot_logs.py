import math
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autopilot_logs import WRITERS, State, dataflash, tlog
from helpers import PINHOLE, read_spills, refusal, thalweg
from thalweg.clock import iso_of
from thalweg.config import load_config
from thalweg.errors import ThalwegError
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, to_euler
from thalweg.replay.job import replay
from thalweg.sim.voyage import DATUM, START_S
from thalweg.sources.track_file import read_track

every_format = pytest.mark.parametrize("name", WRITERS)


def trip(count=50, step_s=0.1, start_s=START_S, **more):
    return [State(start_s + n * step_s, 40 + n * 1e-6, -86.9, **more) for n in range(count)]


def read(folder, name, content):
    (folder / name).write_bytes(content)
    return read_track(folder / name)


@every_format
def test_a_log_gives_utc_and_ros_angles(tmp_path, name):
    states = trip(roll=5, pitch=10, heading=300, height_m=80, gimbal=(0, -60, 20))
    states[:10] = [state._replace(fix=1) for state in states[:10]]
    track = read(tmp_path, name, WRITERS[name](states, flies=True))
    assert np.subtract(track.fixes.times, START_S) == pytest.approx(np.arange(1, 5, 0.1), abs=1e-3)
    assert track.fixes.row(0)[:2] == pytest.approx((40.00001, -86.9), abs=1e-7)
    assert 1 < track.fixes.row(0)[2] < 3

    def degrees(series):
        return [math.degrees(angle) % 360 for angle in series.at(START_S + 2.05, 0.2)]

    # The right side is down, the nose is up, and it faces west-north-west.
    assert degrees(track.body_tilt) + degrees(track.yaw) == pytest.approx([5, 350, 150], abs=0.01)
    assert degrees(track.camera_tilt)[1:] + degrees(track.camera_yaw) == pytest.approx([60, 130])
    assert track.height.row(0) == pytest.approx((80,)) and track.is_aerial and not track.notes


@every_format
def test_a_boat_in_a_lock_is_not_in_flight(tmp_path, name):
    assert not read(tmp_path, name, WRITERS[name](trip(height_m=25))).is_aerial


@every_format
def test_a_log_with_no_fix_gives_none(tmp_path, name):
    assert not read(tmp_path, name, WRITERS[name](trip(fix=1))).fixes


def test_an_older_log_has_fewer_leap_seconds(tmp_path):
    track = read(tmp_path, "a.bin", dataflash(trip(start_s=1_464_771_600), leap_s=17))
    assert iso_of(track.fixes.times[0]) == "2016-06-01T09:00:00.000Z"


@pytest.mark.parametrize("name", ["00000042.BIN", "trip.log", "trip.tlog"])
def test_what_follows_a_hole_is_read(tmp_path, name):
    content = bytearray(WRITERS[name](trip()))
    middle = len(content) // 2
    content[middle : middle + 200] = b"\xa3\x95\x07\0" * 50
    fixes = read(tmp_path, name, content).fixes
    assert len(fixes) >= 46 and fixes.times[-1] == pytest.approx(START_S + 4.9, abs=1e-3)


@every_format
def test_a_log_that_was_cut_off_is_read_up_to_there(tmp_path, name):
    assert len(read(tmp_path, name, WRITERS[name](trip())[:-7]).fixes) >= 49


@cache
def short_log(name):
    return WRITERS[name](trip(12, gimbal=(0, -90, 0)))


@every_format
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 255)), max_size=8), st.floats(0.01, 2))
def test_no_damage_gives_a_traceback(tmp_path_factory, name, changes, share):
    content = bytearray(short_log(name))
    for place, value in changes:
        content[int(place * (len(content) - 1))] = value
    try:
        track = read(tmp_path_factory.getbasetemp(), name, content[: int(share * len(content))])
    except ThalwegError as error:
        assert name in str(error)
    else:
        assert all(iso_of(time_s) and abs(lat) <= 90 for time_s, (lat, _, _) in track.fixes)


def test_a_tlog_runs_on_over_a_restart_and_a_change_of_protocol(tmp_path):
    content = tlog(trip(), version=1) + tlog(trip(start_s=START_S + 600))
    times_s = np.subtract(read(tmp_path, "a.tlog", content).fixes.times, START_S)
    assert times_s[[0, 49, 50, 99]] == pytest.approx([0, 4.9, 600, 604.9], abs=1e-3)


def test_a_tlog_with_no_gps_time_says_whose_clock_it_is_on(tmp_path):
    track = read(tmp_path, "a.tlog", tlog(trip(), station_off_s=2, has_gps_time=False))
    assert track.fixes.times[0] - START_S == pytest.approx(2, abs=1e-3)
    assert "ground station's clock" in track.notes[0]


def test_a_tlog_of_two_vehicles_is_refused(tmp_path):
    with pytest.raises(ThalwegError, match=r"a.tlog: .* several vehicles \(systems 1, 7\)"):
        read(tmp_path, "a.tlog", tlog(trip()) + tlog(trip(), system=7))


@pytest.mark.parametrize(("step_s", "has_yaw"), [(0.5, True), (1.0, False)])
def test_an_attitude_too_slow_for_waves_is_set_aside(tmp_path, step_s, has_yaw):
    track = read(tmp_path, "a.tlog", tlog(trip(step_s=step_s)))
    assert (len(track.fixes), bool(track.body_tilt), bool(track.yaw)) == (50, False, has_yaw)
    assert f"only {1 / step_s:g} Hz" in track.notes[0]


def test_the_command_prints_only_the_table_or_names_the_missing_extra(tmp_path):
    (path := tmp_path / "trip.ulg").write_bytes(WRITERS["trip.ulg"](trip(2)) + b"\xff" * 40)
    assert thalweg("telemetry", path).stdout.splitlines()[1:] == [
        "2025-06-01T09:00:00.000Z,40.0000000,-86.9000000,2.0",
        "2025-06-01T09:00:00.100Z,40.0000010,-86.9000000,2.0",
    ]
    without = "import sys; sys.modules['pyulog'] = None; from thalweg.cli import main; main()"
    command = [sys.executable, "-c", without, "telemetry", str(path)]
    assert "thalweg[autopilot]" in refusal(subprocess.run(command, capture_output=True, text=True))


def states_of(run):
    """As the voyage's autopilot would log them, at 10 Hz, from before the camera starts."""
    for time_s in np.arange(-2, run.seconds + 2, 0.1).tolist():
        attitude = run.view(PINHOLE, time_s).world_from_camera @ BODY_FROM_OPTICAL.T
        roll, pitch, yaw = map(math.degrees, to_euler(attitude))
        yield State(
            START_S + time_s, *DATUM.to_degrees(*run.position_m(time_s)), roll, -pitch, 90 - yaw
        )


def test_a_camera_with_no_gps_and_the_autopilots_log_place_the_slick(voyage, tmp_path):
    run, folder = voyage
    (log := tmp_path / "00000042.BIN").write_bytes(dataflash(list(states_of(run))))
    summary = replay(
        [folder / "camera.mp4"], tmp_path / "out", load_config("hero4-boat"), track=log
    )
    (spill,), (slick,) = read_spills(tmp_path / "out/spills.gpkg"), run.scene.slicks
    found_m = DATUM.to_metres(spill.lat, spill.lon)
    assert found_m == pytest.approx((slick.east_m, slick.north_m), abs=1.5)
    assert spill.attributes.heading_source == "imu"
    assert summary.frames_mapped == summary.frames and summary.free_m2 > 30

"""DJI subtitles, NMEA logs and tables."""

import math
from functools import reduce
from operator import xor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import poses_along, write_video
from thalweg.clock import iso_of
from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.localization.mount import CameraMount
from thalweg.sources.opening import open_recordings, read_telemetry

FIRST_FIXES = {
    "dji_srt/mavic_pro.SRT": (-20.2533, 149.0251),
    "dji_srt/matrice_300.srt": (36.6146, -6.1120),
    "dji_srt/mavic_mini.SRT": (48.0771, -121.7458),
    "dji_srt/m2zoom.SRT": (31.452012, 74.398751),
    "dji_srt/MAVIC3.srt": (3.41531, -3.37440),
    "dji_srt/air2s.srt": (41.424724, 2.234156),
    "dji_srt/mini5pro.SRT": (53.365108, 6.460719),
    "dji_srt/p4_rtk.SRT": (-34.237922, -58.851745),
    "dji_srt/broken_incomplete.SRT": (-34.7383, -58.4563),
    "dji_srt/neo2_nogps.SRT": (32.848932, -84.861966),  # after three frames at 0, 0
    "dji_srt/mavic_air.SRT": None,
    "dji_srt/broken_empty.SRT": None,
    "nmea/navsat_driver_nmea.log": (48.7733478, 8.9120818),
    "nmea/pygpsdata-nmea4.log": (53.4506570, -2.2404103),
    "nmea/pygpsdata-nmeastartup.log": None,
}
CUE = (
    "{n}\n00:00:{n:02},000 --> 00:00:{n:02},999\n"
    "GPS (10.0000{n}0, 40.000000, 15), H 50.00m{more}\n\n"
)


@pytest.mark.parametrize("name", FIRST_FIXES)
def test_the_first_fix_of_a_real_file(data, name):
    telemetry = read_telemetry(data / "files" / name)
    fixes = [values[:2] for _, values in telemetry.fixes]
    assert fixes[:1] == ([pytest.approx(FIRST_FIXES[name], abs=1e-7)] if FIRST_FIXES[name] else [])
    assert "navsat" not in name or len(fixes) == 120
    pose_at = poses_along(telemetry, Config(vehicle="drone"))
    jumps = [pose_at(time_s).has_jumped for time_s in telemetry.fixes.times]
    assert sum(jumps) <= len(jumps) / 100


@pytest.mark.parametrize(
    ("more", "settings", "pitch_deg", "source"),
    [
        (", G.PRY (-60.0°, 0.0°, 90.0°)", {}, 60, "gimbal"),
        ("", {"camera": {"pitch_deg": 90}, "pose": {"faces_its_course": True}}, 90, "course"),
        ("", {}, None, None),
    ],
)
def test_a_video_takes_its_pose_from_the_srt_beside_it(tmp_path, more, settings, pitch_deg, source):
    video = write_video(tmp_path / "DJI_0001.MP4", [0, 2500])
    cues = "".join(CUE.format(n=n, more=more) for n in range(6))
    video.with_suffix(".SRT").write_bytes(cues.replace("\n", "\r\n").encode("latin-1"))
    config = Config(vehicle="drone", **settings)
    (recording,) = open_recordings([video], config.pose)
    frame = [*recording.frames()][-1][0]
    pose = poses_along(frame.telemetry, config)(frame.time_s)
    view = CameraMount(config).view(frame, pose, (64, 48))
    assert recording.is_aerial and pose.fix.lon == pytest.approx(10.000025)
    assert (pose.heading and pose.heading.source) == source and bool(view) == bool(source)
    if view:
        east, _, up = view.world_from_camera[:, 2]
        assert (math.degrees(math.atan2(-up, east)), view.height_m) == pytest.approx(
            (pitch_deg, 50)
        )


@given(
    st.lists(
        st.one_of(
            st.text(max_size=4),
            st.sampled_from(
                [
                    *CUE.format(n=1, more="").split(" "),
                    "9" * 400,
                    "2025-13-45 10:00:00",
                    ", G.PRY (1,2,3",
                ]
            ),
        ),
        max_size=30,
    )
)
def test_no_text_breaks_the_srt_reader(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzz.srt"
    path.write_text(" ".join(pieces), "utf-8", "replace")
    assert all(
        abs(lat) <= 90 and abs(lon) <= 180 for _, (lat, lon, _) in read_telemetry(path).fixes
    )


def test_nmea_among_binary_messages_and_over_midnight(tmp_path):
    bodies = [
        "GPGGA,235959.00,4000.0,N,01000.0,W,1,08,1.0,5,M,4,M,,",
        "GPGGA,000000.00,4000.0,N,01000.0,W,6,08,1.0,5,M,4,M,,",
        "GPRMC,000001.00,A,4000.6,N,01000.0,W,0,0,020625,,,A",
    ]
    lines = [f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode() for body in bodies]
    (path := tmp_path / "gps.ubx").write_bytes(
        b"\xb5b\x01$G\xff".join([b"", *lines, lines[2].replace(b"01.", b"02.")])
    )
    assert [(iso_of(time_s), *values[:2]) for time_s, values in read_telemetry(path).fixes] == [
        ("2025-06-01T23:59:59.000Z", 40, -10),
        ("2025-06-02T00:00:01.000Z", 40.01, -10),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("time,lat,lon\n2025-06-13T09:00:05Z,40.5,-10.25\n", "utf-8"),
        (
            "sep=;\r\nTime;Latitude;Longitude\r\n13.06.2025 09:00:05;40,5;-10,25\r\n;;\r\n",
            "utf-8-sig",
        ),
        ("Date\tTime\tLon (°)\tLat (°)\r\n6/13/2025\t9:00:05 AM\t10.25 W\t40.5°N\r\n", "utf-16"),
        ('"timestamp","Lat [°]","lng"\r"1749805205000","40,5","-10,25"\r', "cp1252"),
        ("Time,Lat,Lon\n45821.37505787037,40.5,-10.25\n45821.4,,\n", "utf-8"),
        (
            "DATE,TIME,VALID,LAT,N/S,LON,E/W\n"
            "2025/06/13,09:00:05,SPS,40.5,N,10.25,W\n,,NO FIX,1,N,1,E",
            "ascii",
        ),
        ("time,lat,lon\n2025-06-13 11:00:05+02:00,40.5,-10.25", "utf-8"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, encoding):
    (path := tmp_path / "track.CSV").write_bytes(text.encode(encoding))
    ((time_s, values),) = read_telemetry(path).fixes
    assert (iso_of(time_s), *values[:2]) == ("2025-06-13T09:00:05.000Z", 40.5, -10.25)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("01/06/2025 09:00:05,40,10", "day or month first"),
        ("2025-06-01 09:00,40,10\n2025-06-01 09:00,41,10", "lost their seconds"),
        ("27:52.4,40,10", "line 2: '27:52.4' is not a date"),
        ("2025-06-01 09:00:00 UTC+2,40,10", "is not a date"),
        ("2025-06-01T09:00:00Z,40,5,10,2", "more cells"),
        ("2025-06-01T09:00:00Z,140,10", "no latitude"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, rows, cause):
    (path := tmp_path / "track.csv").write_text(f"time,lat,lon\n{rows}\n")
    with pytest.raises(ThalwegError, match=cause):
        read_telemetry(path)


def test_a_hover_has_a_fix_up_to_its_last_frame(tmp_path):
    cue = (
        "{0}\n00:00:0{1},{2}00 --> 00:00:09,000\n[latitude: 40.450001] [longitude: -86.900001]\n\n"
    )
    (tmp_path / "a.srt").write_text("".join(cue.format(n, *divmod(n, 10)) for n in range(30)))
    assert read_telemetry(tmp_path / "a.srt").fixes.times[-1] == pytest.approx(2.9)

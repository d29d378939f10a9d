"""When each frame of a video was taken, by what the file itself says."""

import struct
from datetime import datetime, timezone
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import write_video
from thalweg.config import PoseConfig
from thalweg.sim.voyage import START_S
from thalweg.sources.capture_clock import CaptureClock
from thalweg.sources.opening import open_recordings

RATE_HZ = 10


def klv(key, kind, size, content):
    header = struct.pack(">4scBH", key, kind, size, len(content) // size)
    return header + content + bytes(-len(content) % 4)


def payload_of(taken_s, gps, error_s, is_locked):
    """One sample a frame. Latitude and pitch both count the seconds, to show a sample's time."""
    lats = [round((40 + time_s * 1e-5) * 1e7) for time_s in taken_s]
    if gps == "GPS9":
        days, seconds = np.divmod(START_S - 946_684_800 + taken_s + error_s, 86_400)
        rows = b"".join(
            struct.pack(">7i2H", lat, 10**8, 0, 0, 0, int(day), round(s * 1000), 150, 3 * is_locked)
            for lat, day, s in zip(lats, days, seconds, strict=True)
        )
        scales = struct.pack(">9i", 10**7, 10**7, 1000, 1000, 100, 1, 1000, 100, 1)
        fixes = klv(b"TYPE", b"c", 9, b"lllllllSS") + klv(b"GPS9", b"?", 32, rows)
    else:
        moment = datetime.fromtimestamp(START_S + taken_s[0] + error_s, timezone.utc)
        scales = struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100)
        fixes = (
            klv(b"GPSF", b"L", 4, struct.pack(">I", 3 * is_locked))
            + klv(b"GPSU", b"U", 16, moment.strftime("%y%m%d%H%M%S.%f")[:16].encode())
            + klv(b"GPS5", b"l", 20, b"".join(struct.pack(">5i", a, 10**8, 0, 0, 0) for a in lats))
        )
    downs = b"".join(struct.pack(">3f", 0, np.cos(t / 1000), np.sin(t / 1000)) for t in taken_s)
    gravity = (
        klv(b"STMP", b"J", 8, struct.pack(">Q", round(taken_s[0] * 1e6) + 85_000)) * (gps is None)
        + klv(b"SCAL", b"s", 2, struct.pack(">h", 1))
        + klv(b"GRAV", b"f", 12, downs)
    )
    streams = [gravity, *([klv(b"SCAL", b"l", 4, scales) + fixes] if gps else [])]
    return klv(b"DEVC", b"\0", 1, b"".join(klv(b"STRM", b"\0", 1, each) for each in streams))


def write_gopro(path, taken_s, gps, frames_a_payload, error_s=lambda time_s: 0, locks_at_s=0):
    with av.open(str(path), "w") as container:
        container.metadata["creation_time"] = "2025-06-01T09:00:00Z"
        video = container.add_stream("mpeg4", RATE_HZ)
        video.codec_context.width = video.codec_context.height = 16
        data = container.add_data_stream("bin_data")
        data.time_base = tick = Fraction(1, RATE_HZ)
        for index, time_s in enumerate(taken_s):
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")))
            if index % frames_a_payload == 0:
                times_s = taken_s[index : index + frames_a_payload]
                packet = av.Packet(payload_of(times_s, gps, error_s(time_s), time_s >= locks_at_s))
                packet.stream, packet.time_base, packet.duration = data, tick, len(times_s)
                packet.pts = packet.dts = index
                container.mux(packet)
        container.mux(video.encode(None))
    return path


def opened(path):
    (recording,) = open_recordings([path], PoseConfig())
    return recording, np.array([frame.time_s for frame, _ in recording.frames()]) - START_S


def taken_at(*speeds):
    """Each speed lasts a second of playing time."""
    return np.cumsum(np.r_[0, np.repeat(speeds, RATE_HZ)[:-1]]) / RATE_HZ


@pytest.mark.parametrize(
    ("gps", "frames_a_payload"), [("GPS9", 10), ("GPS9", 1), ("GPS5", 1), ("GPS5", 10), (None, 1)]
)
@pytest.mark.parametrize(
    ("speeds", "kind"),
    [
        ([5] * 4, "a time-lapse"),
        ([300] * 4, "a time-lapse"),
        ([10, 10, 10, 14, 20, 30, 30, 1, 1, 1, 1, 1, 10, 10, 10, 10, 10, 10], "a time-lapse"),
        ([0.25] * 16, "slow motion"),
    ],
)
def test_a_gopro_at_another_speed_gets_its_capture_times(
    tmp_path, gps, frames_a_payload, speeds, kind
):
    taken_s = taken_at(*speeds)
    recording, times_s = opened(write_gopro(tmp_path / "a.MP4", taken_s, gps, frames_a_payload))
    # Just at a change of speed, a frame may be most of a second off.
    assert times_s == pytest.approx(taken_s, abs=0.9) and kind in recording.notes[0]
    assert np.quantile(np.abs(times_s - taken_s), 0.95) < 0.05
    assert recording.end_s - recording.start_s == pytest.approx(sum(speeds), abs=0.25)
    fixes, tilts = recording.telemetry.fixes, recording.telemetry.camera_tilt
    assert len(fixes) == len(taken_s) * bool(gps) and len(tilts) == len(taken_s)
    assert np.subtract(tilts.times, START_S) == pytest.approx(times_s, abs=0.01)
    assert [(lat - 40) * 1e5 for lat in fixes.columns[0]] == pytest.approx(
        np.subtract(fixes.times, START_S), abs=0.9
    )


@pytest.mark.parametrize("gps", ["GPS5", "GPS9"])
@pytest.mark.parametrize("speed", [1, 5])
@pytest.mark.parametrize("jump_s", [-5, 3, -1e8])
@pytest.mark.parametrize("wrong_s", [(0, 1), (0, 3), (4, 5), (8, 10)])
def test_a_jump_in_gps_time_does_not_move_the_video(tmp_path, gps, speed, jump_s, wrong_s):
    def error_s(time_s):
        return jump_s * (wrong_s[0] <= time_s / speed < wrong_s[1])

    taken_s = taken_at(*[speed] * 10)
    recording, times_s = opened(write_gopro(tmp_path / "a.MP4", taken_s, gps, 10, error_s))
    assert times_s == pytest.approx(taken_s, abs=0.05)
    assert len(recording.notes) == (speed != 1)


def test_a_time_lapse_runs_on_through_chapters_and_back_to_before_its_lock(tmp_path):
    taken_s = taken_at(*[15] * 6, *[5] * 3)
    for chapter, part_s in enumerate(np.split(taken_s, 3), 1):
        write_gopro(tmp_path / f"GX0{chapter}0007.MP4", part_s, "GPS5", 1, locks_at_s=50)
    assert opened(tmp_path)[1] == pytest.approx(taken_s, abs=0.05)


@given(st.lists(st.tuples(st.floats(0, 100), st.floats(0, 2e9)), max_size=12))
def test_time_never_runs_backwards_whatever_the_stamps(stamps):
    clock = CaptureClock.fit([(round(played_s, 3), read_s) for played_s, read_s in stamps])
    elapsed_s = [clock.elapsed_s(played_s) for played_s in range(0, 120, 5)]
    assert np.isfinite(elapsed_s).all() and min(np.diff(elapsed_s)) >= 0


def test_a_real_gopro_whose_first_gps_time_is_late_plays_in_real_time(data):
    recording, times_s = opened(data / "files/gopro/max-heromode.mp4")
    assert not recording.notes and np.diff(times_s) == pytest.approx(1 / 29.97, abs=1e-4)


def write_tagged(path, tags, handler="VideoHandler"):
    """Ten seconds at 10 Hz, dated 09:00:10."""
    plain = write_video(path.with_name("plain.mp4"), range(0, 10_000, 100), size=(16, 16))
    options = {"movflags": "use_metadata_tags"}
    with av.open(str(plain)) as source, av.open(str(path), "w", options=options) as copy:
        copy.metadata.update({"creation_time": "2025-06-01T09:00:10Z"} | tags)
        stream = copy.add_stream_from_template(source.streams.video[0])
        stream.metadata["handler_name"] = handler
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    return path


ANDROID = {"com.android.version": "14"}


@pytest.mark.parametrize(
    ("name", "tags", "handler", "start_s", "length_s"),
    [
        ("a", {}, "VideoHandler", 10, 10),
        ("a", ANDROID, "VideoHandler", 0, 10),
        ("a", {}, "VideoHandle", 0, 10),
        ("VID_20250601_143000", {}, "VideoHandler", 0, 10),
        ("VID_20250601_110010", ANDROID, "VideoHandle", 10, 10),
        ("a", {"com.android.capture.fps": "2.000000"}, "VideoHandle", -40, 50),
        ("a", {"com.android.capture.fps": "120.000000"}, "VideoHandle", 10 - 10 / 12, 10 / 12),
        ("a", {"com.android.capture.fps": "30.000000"}, "VideoHandle", 0, 10),  # in dim light
        ("a", {"com.android.capture.fps": "nan"}, "VideoHandle", 0, 10),
        ("a", {"com.apple.quicktime.creationdate": "2025-06-01T10:59:00+0200"}, "Core", -60, 10),
    ],
)
def test_a_phone_s_tags_give_its_start_and_speed(tmp_path, name, tags, handler, start_s, length_s):
    _, times_s = opened(write_tagged(tmp_path / f"{name}.mp4", tags, handler))
    assert times_s == pytest.approx(start_s + np.arange(100) * length_s / 100, abs=0.05)


@pytest.mark.parametrize(
    ("speed", "date_format"), [(60, "%H:%M:%S"), (0.25, "%H:%M:%S.%f"), (1, "%H:%M:%S")]
)
def test_a_dji_video_runs_at_the_speed_of_its_srt_s_dates(tmp_path, speed, date_format):
    video = write_video(tmp_path / "DJI_0001.MP4", range(0, 20_000, 100), size=(16, 16))
    cues = []
    for n in range(200):
        moment = datetime.fromtimestamp(START_S + n * speed / 10, timezone.utc)
        cue = f"00:00:{n // 10:02},{n % 10}00"
        cues.append(
            f"{n + 1}\n{cue} --> {cue}\n2025-06-01 {moment.strftime(date_format)[:12]}\n"
            f"[latitude: {40 + n * speed * 1e-5:.7f}] [longitude: 10.000000] [rel_alt: 40.0]\n\n"
        )
    video.with_suffix(".SRT").write_text("".join(cues))
    recording, times_s = opened(video)
    assert times_s == pytest.approx(np.arange(200) * speed / 10, abs=0.01)
    assert recording.telemetry.fixes.times[-1] - START_S == pytest.approx(times_s[-1], abs=0.01)

"""A video against its --track, by their motion."""

from datetime import datetime, timezone

import av
import numpy as np
import pytest

from helpers import read_spills, refusal, thalweg, write_gpx, write_video
from outings import BOAT, DRONE, Outing
from thalweg.clock import iso_of
from thalweg.config import Config, load_config
from thalweg.geometry.geodesy import distance_m
from thalweg.replay.job import replay
from thalweg.replay.track_clock import align_to_track
from thalweg.sim.voyage import DATUM, START_S
from thalweg.sources.opening import open_recordings, read_telemetry
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.video_samples import SampleSize, plan_runs


def legs_at(mps):
    """Bends at 20 s and 47 s, and a stop at 34 s. From 52 s it runs straight."""
    return [
        (20, mps, 0),
        (6, mps, 12),
        (8, mps, 0),
        (7, 0, 0),
        (6, mps, 0),
        (5, mps, -15),
        (50, mps, 0),
    ]


@pytest.fixture(scope="module")
def boat():
    return Outing(legs_at(1.5), waves_deg=1)


@pytest.fixture(scope="module")
def bends(boat, tmp_path_factory):
    return boat.film(tmp_path_factory.mktemp("card") / "clip1.mp4", 16, 38)


@pytest.fixture(scope="module")
def straight(boat, bends):
    return boat.film(bends.with_name("clip2.mp4"), 60, 12)


def aligned(paths, track, config=BOAT, clock_error_s=0):
    """The videos, how far each one's clock is still off, and the track."""
    videos = open_recordings(paths, config.pose)
    true_s = [video.start_s for video in videos]
    for video in videos:
        video.shift(clock_error_s)
    track = align_to_track(videos, track, config)
    return videos, np.subtract([video.start_s for video in videos], true_s), track


def is_untouched(paths, track, config=BOAT):
    (video,), off_s, same = aligned(paths, track, config)
    return not (off_s.any() or video.notes or video.fault) and same is track


def is_kept_unconfirmed(paths, track, config=BOAT):
    (video,), off_s, _ = aligned(paths, track, config)
    is_named = ["neither confirms" in note for note in video.notes] == [True]
    return is_named and not (off_s.any() or video.fault)


@pytest.mark.parametrize("clock_error_s", [-7, 7200])
@pytest.mark.parametrize(
    ("log", "within_s"),
    [({}, 0.3), ({"rate_hz": 1, "noise_m": 0.5}, 1), ({"has_attitude": True}, 0.05)],
)
def test_turns_and_stops_set_a_wrong_clock(boat, bends, log, within_s, clock_error_s):
    (video,), off_s, _ = aligned([bends], boat.track(**log), clock_error_s=clock_error_s)
    assert abs(off_s[0]) <= within_s and video.fault is None
    assert "its motion matches the track's" in video.notes[0]


@pytest.mark.parametrize("log", [{}, {"rate_hz": 1, "noise_m": 2}, {"has_attitude": True}])
def test_a_right_clock_is_left_alone(boat, bends, straight, log):
    assert is_untouched([bends], boat.track(**log))
    # Only its rocking can confirm the clock of a straight run.
    is_kept = is_untouched if "has_attitude" in log else is_kept_unconfirmed
    assert is_kept([straight], boat.track(**log))


def test_an_unconfirmed_clock_is_named_and_allowed_for(boat, straight):
    (video,), _, track = aligned([straight], boat.track(), clock_error_s=3)
    assert "by up to 1.5 m" in video.notes[0] and video.fault is None
    assert track.fixes.at(video.start_s, 1)[2] == pytest.approx(3 + 4.5, abs=0.1)


@pytest.mark.parametrize("clock_error_s", [0, 8])
def test_gentle_bends_in_noisy_fixes_cover_a_wrong_clock_and_keep_a_right_one(
    tmp_path, clock_error_s
):
    outing = Outing([(25, 1.5, 0), (12, 1.5, 2.5), (12, 1.5, -2.5), (30, 1.5, 0)])
    path = outing.film(tmp_path / "a.mp4", 18, 36)
    for seed in range(4):
        (video,), off_s, track = aligned(
            [path], outing.track(1, 0.6, seed=seed), BOAT, clock_error_s
        )
        assert 1.5 * abs(off_s[0]) <= max(track.fixes.at(video.start_s + 9, 1)[2], 3)
        assert clock_error_s or not (off_s[0] or video.fault)


@pytest.mark.parametrize("clock_error_s", [0.5, 4])
def test_rocking_alone_sets_the_clock_to_a_fraction_of_a_second(boat, straight, clock_error_s):
    off_s = aligned([straight], boat.track(has_attitude=True), clock_error_s=clock_error_s)[1]
    assert abs(off_s[0]) <= 0.05


def test_a_straight_run_says_nothing_but_takes_the_clock_of_its_card(boat, bends, straight):
    (video,), off_s, _ = aligned([straight], boat.track(), clock_error_s=9)
    assert off_s[0] == 9 and "neither confirms" in video.notes[0]
    videos, off_s, _ = aligned([bends, straight], boat.track(), clock_error_s=9)
    assert np.abs(off_s).max() <= 0.3 and "other videos of its camera" in videos[1].notes[0]


def test_a_contradicted_clock_widens_the_fixes_to_cover_the_true_place(boat, straight):
    (video,), off_s, track = aligned([straight], boat.track(), clock_error_s=-30)
    assert off_s[0] == -30 and all(frame.fault for frame, _ in video.frames())
    stated, true = (track.fixes.at(video.start_s + later_s, 1) for later_s in (0, 30))
    assert distance_m(*stated[:2], *true[:2]) < stated[2]


def test_another_trip_s_track_is_neither_believed_nor_matched(bends):
    track = Outing([(20, 1.5, 0), (30, 1.5, -9), (50, 1.5, 0)]).track()
    (video,), off_s, _ = aligned([bends], track)
    assert off_s[0] == 0 and video.fault
    assert aligned([bends], track, clock_error_s=7200)[1][0] == 7200


def test_a_start_time_that_the_motion_contradicts_is_named_and_mended(boat, bends):
    config = BOAT.with_pose(start_time=datetime.fromtimestamp(START_S + 30, timezone.utc))
    (video,), _, _ = aligned([bends], boat.track(), config)
    assert (
        video.start_s == pytest.approx(START_S + 16, abs=0.3) and "--start-time" in video.notes[0]
    )


def test_a_video_with_no_date_gets_one(boat, tmp_path):
    path = boat.film(tmp_path / "a.mkv", 18, 10, clock_error_s=None)
    (video,), _, _ = aligned([path], boat.track(has_attitude=True))
    assert video.start_s == pytest.approx(START_S + 18, abs=0.05)


def test_a_mirrored_picture_is_not_moved_to_the_opposite_bend(tmp_path, monkeypatch):
    outing = Outing([(10, 1.5, 0), (6, 1.5, 12), (15, 1.5, 0), (6, 1.5, -12), (15, 1.5, 0)])
    picture = outing.picture
    monkeypatch.setattr(outing, "picture", lambda time_s: picture(time_s)[:, ::-1].copy())
    (video,), off_s, _ = aligned([outing.film(tmp_path / "a.mp4", 5, 16)], outing.track())
    assert off_s[0] == 0 and video.fault


@pytest.mark.parametrize("log", [{}, {"rate_hz": 1, "noise_m": 0.6}])
def test_a_time_lapse_that_does_not_say_so_is_timed_by_its_track(boat, tmp_path, log):
    path = boat.film(tmp_path / "a.mp4", 12, 48, rate_hz=30, speed=15)
    (video,), off_s, _ = aligned([path], boat.track(**log), clock_error_s=3600)
    times_s = [frame.time_s for frame, _ in video.frames()]
    assert abs(off_s[0]) <= 0.5 and np.diff(times_s) == pytest.approx(0.5, abs=0.02)
    assert "is a time-lapse" in video.notes[0]


def test_a_drone_is_matched_by_the_ground_below(tmp_path):
    drone = Outing(legs_at(5), is_aerial=True, yaw_legs=[(17, 0), (12, -10), (73, 0)])
    path = drone.film(tmp_path / "a.mp4", 16, 28)
    assert is_untouched([path], drone.track(), DRONE)
    for track in (drone.track(), drone.track(has_attitude=True)):
        assert abs(aligned([path], track, DRONE, 20)[1][0]) <= 0.3


def test_a_drone_that_turns_without_changing_course_keeps_its_clock(tmp_path):
    turns = [(8, 0), (6, 15), (46, 0)]
    drone = Outing([(40, 5, 0), (6, 5, 15), (14, 5, 0)], is_aerial=True, yaw_legs=turns)
    assert is_kept_unconfirmed([drone.film(tmp_path / "a.mp4", 5, 12)], drone.track(), DRONE)


def test_a_few_seconds_of_the_demo_keep_their_clock(voyage):
    folder = voyage[1]
    track = read_telemetry(folder / "track.gpx")
    assert is_kept_unconfirmed([folder / "camera.mp4"], track, load_config("hero4-boat"))


def test_a_video_s_own_fixes_are_matched_to_the_track(boat, tmp_path):
    path = write_video(tmp_path / "a.mp4", [0, 30_000], created=iso_of(START_S + 7216))
    (video,) = open_recordings([path], BOAT.pose)
    video.telemetry.fixes = boat.track(1, 0.2).fixes.between(START_S + 16, START_S + 46)
    video.telemetry.shift(7200)
    align_to_track([video], boat.track(), BOAT)
    assert video.start_s == pytest.approx(START_S + 16, abs=0.5)


def test_a_real_gopro_keeps_its_clock_even_by_its_picture(data):
    path = data / "files/gopro/max-heromode.mp4"
    track = read_telemetry(path)
    assert is_untouched([path], track, Config())
    (video,) = open_recordings([path], BOAT.pose)
    video.telemetry, video.is_on_gps_time, start_s = Telemetry(), False, video.start_s
    align_to_track([video], track, Config())
    assert (video.start_s, video.fault) == (start_s, None)


@pytest.mark.parametrize("times_s", [[20], [20, 20, 20, 20], [0, 100], [-1e8, 20, 21, 22, 1e8]])
def test_a_track_with_no_motion_in_it_changes_nothing(bends, times_s):
    track = Telemetry()
    for time_s in times_s:
        track.add_fix(START_S + time_s, 40.45, -86.9)
    assert is_untouched([bends], track)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_the_sample_of_a_long_video_is_bounded_and_spread(tmp_path, suffix):
    with av.open(str(path := tmp_path / f"a.{suffix}"), "w") as container:
        stream = container.add_stream("libx264", 5, {"g": "10", "preset": "ultrafast"})
        stream.codec_context.width = stream.codec_context.height = 16
        blank = np.zeros((16, 16, 3), np.uint8)
        for _ in range(3000):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(blank, format="rgb24")))
        container.mux(stream.encode(None))
    (video,) = open_recordings([path], BOAT.pose)
    (runs,) = plan_runs(video, SampleSize(24, 0.9, 0.06), 0.35, 1)
    times_s = [frame.time_s for frames in runs.frames() for frame in frames]
    assert len(times_s) == 24 * 6 and max(np.diff([0, *times_s, 600])) < 30


def test_a_clock_that_is_hours_off_and_unsettled_is_still_refused(boat, straight, tmp_path):
    points = [(iso_of(time_s - 7200), *fix[:2]) for time_s, fix in boat.track(1).fixes]
    result = thalweg(
        "replay",
        straight,
        "--track",
        write_gpx(tmp_path / "t.gpx", points),
        "--out",
        tmp_path / "o",
    )
    assert "--clock-offset" in refusal(result)


def test_on_a_doubted_clock_nothing_is_free_and_oil_is_within_its_uncertainty(voyage, tmp_path):
    run, folder = voyage
    # The boat lay still for ten seconds first, and the camera's clock is ten seconds slow.
    points = [
        (iso_of(START_S + time_s), *DATUM.to_degrees(*run.position_m(max(time_s - 10, 0))))
        for time_s in np.arange(-5, 25, 0.2).tolist()
    ]
    track = write_gpx(tmp_path / "t.gpx", points)
    summary = replay(
        [folder / "camera.mp4"], tmp_path / "out", load_config("hero4-boat"), track=track
    )
    assert summary.free_m2 == 0 and any("does not turn and stop" in n for n in summary.notes)
    spill = read_spills(tmp_path / "out/spills.gpkg")[0].attributes
    assert distance_m(spill.lat, spill.lon, *DATUM.to_degrees(19.5, 3.4)) < spill.uncertainty_m

"""Videos that play faster than they were taken and do not say so, and fast ones that do not."""

from contextlib import closing

import numpy as np
import pytest

from helpers import read_spills, write_gpx
from outings import BOAT, DRONE, Outing
from thalweg.clock import iso_of
from thalweg.config import Config, load_config
from thalweg.geometry.geodesy import distance_m
from thalweg.replay.inputs import open_inputs
from thalweg.replay.job import replay
from thalweg.replay.time_lapse import Haste
from thalweg.replay.track_clock import align_to_track
from thalweg.reporting.video_writer import VideoWriter
from thalweg.sim.voyage import DATUM, START_S
from thalweg.sources.opening import open_recordings
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.video_file import VideoFile


def write_at_30_hz(path, pictures):
    with closing(VideoWriter(path, pictures[0].shape[1::-1], 19, iso_of(START_S))) as video:
        for index, picture in enumerate(pictures):
            video.add(picture, index / 30)
    return path


@pytest.fixture(scope="module")
def pictures(voyage):
    """The demo's, ten to a second."""
    return [picture(size) for _, size, picture in VideoFile(voyage[1] / "camera.mp4").decode()]


@pytest.mark.parametrize("every", [2, 5, 20])
def test_a_time_lapse_with_no_track_keeps_its_oil(pictures, tmp_path, every):
    path = write_at_30_hz(tmp_path / "a.mp4", pictures[::every])
    summary = replay([path], tmp_path / "out", load_config("hero4-boat"))
    assert summary.spills and any("a.mp4 changes" in note for note in summary.notes)
    assert (summary.free_m2 == 0) == (every > 2)


def test_at_a_guessed_speed_nothing_is_free_and_oil_is_within_its_uncertainty(
    voyage, pictures, tmp_path
):
    # Fixes this far apart give no turns to match.
    points = [
        (iso_of(START_S + time_s), *DATUM.to_degrees(*voyage[0].position_m(time_s)))
        for time_s in range(-5, 40, 5)
    ]
    path = write_at_30_hz(tmp_path / "a.mp4", pictures[::5])
    track = write_gpx(tmp_path / "t.gpx", points)
    summary = replay([path], tmp_path / "out", load_config("hero4-boat"), track=track)
    assert summary.free_m2 == 0 and any("It is guessed" in note for note in summary.notes)
    spill = read_spills(tmp_path / "out/spills.gpkg")[0].attributes
    assert distance_m(spill.lat, spill.lon, *DATUM.to_degrees(19.5, 3.4)) < spill.uncertainty_m


@pytest.mark.parametrize(
    ("outing", "config", "speed"),
    [
        (Outing([(3, 20, 0), (3, 20, 15), (6, 20, 0)], waves_deg=2), BOAT, 1),
        (Outing([(12, 1, 0)], yaw_legs=[(2, 0), (3, 120), (7, 0)]), BOAT, 1),
        (Outing([(12, 25, 0)], is_aerial=True), DRONE, 1),
        (Outing([(60, 5, 0)], is_aerial=True), DRONE, 15),
    ],
    ids=["speedboat", "pan", "fast drone", "hyperlapse"],
)
def test_a_fast_picture_is_retimed_only_if_its_track_is_too_slow(tmp_path, outing, config, speed):
    path = outing.film(tmp_path / "a.mp4", 2, 2 * speed, rate_hz=30, speed=speed)
    (video,), _ = open_inputs([path], config, None, ())
    assert video.clock.is_real_time and video.fault is None and (speed == 1 or video.haste > 5)
    (video,) = open_recordings([path], config.pose)
    align_to_track([video], outing.track(1, 0.6), config)
    assert video.clock.is_real_time == (video.fault is None) == (speed == 1)


def test_a_dash_in_a_long_log_at_rest_is_no_time_lapse(tmp_path):
    path = Outing([(8, 20, 0)]).film(tmp_path / "a.mp4", 2, 2, rate_hz=30)
    (video,), track = open_recordings([path], BOAT.pose), Telemetry()
    for time_s in range(1000):
        track.add_fix(START_S + time_s, *DATUM.to_degrees(20 * min(time_s, 8), 0))
    align_to_track([video], track, BOAT)
    assert video.clock.is_real_time and video.fault is None and video.haste > 1


@pytest.mark.parametrize("kind", ["cuts", "noise"])
def test_cuts_and_a_noisy_sensor_are_no_haste(pictures, tmp_path, kind):
    rng = np.random.default_rng(0)
    frames = [
        pictures[index // 8 * 14]
        if kind == "cuts"
        else rng.normal(40, 12, (240, 320, 1)).clip(0).astype(np.uint8).repeat(3, axis=2)
        for index in range(40)
    ]
    (video,) = open_recordings([write_at_30_hz(tmp_path / "a.mp4", frames)], BOAT.pose)
    assert Haste.of(video, BOAT) is None


@pytest.mark.parametrize("name", ["aerial_spill", "lake_swan", "river_boats"])
@pytest.mark.parametrize("config", [Config(), DRONE])
def test_real_clips_are_no_haste(data, name, config):
    (video,) = open_recordings([data / f"clips/{name}.mp4"], config.pose)
    assert Haste.of(video, config) is None

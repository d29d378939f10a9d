"""A bag replays as the boat lived it."""

import pytest

from bag_making import write_trip
from helpers import load_map
from thalweg.config import load_config
from thalweg.replay.job import replay


@pytest.fixture
def replayed(voyage, tmp_path):
    def run(topics=(), record=False, **trip):
        bag = write_trip(tmp_path / "bag", *voyage, **trip)
        config = load_config(voyage[1] / "boat.yaml")
        return replay([bag], tmp_path / "out", config, topics=topics, record=record)

    return run


def test_fixes_at_one_hertz_and_attitudes_at_four_keep_the_grid_up(replayed):
    summary = replayed(fix_hz=1, imu_hz=4)
    assert summary.grid_usable_share > 0.9 and summary.spills == 1
    assert len(summary.notes) <= 3 and not any("stale" in note for note in summary.notes)


def test_no_fix_is_used_before_it_arrived(replayed):
    summary = replayed(fix_hz=10, imu_hz=20, fix_late_s=0.9, frames=20)
    assert summary.frames_mapped == 11


def test_a_rate_too_low_and_the_time_without_a_grid_are_in_the_summary(replayed):
    summary = replayed(fix_hz=5, imu_hz=1)
    assert summary.grid_usable_share < 0.3
    assert any("/mavros/imu/data comes at only 1 Hz; raise" in note for note in summary.notes)
    assert any("The live grid was usable for only" in note for note in summary.notes)


def test_the_time_after_a_camera_died_counts_against_the_grid(replayed):
    assert replayed(fix_hz=10, imu_hz=20, frames=20).grid_usable_share == pytest.approx(
        0.33, abs=0.04
    )


@pytest.mark.parametrize(
    ("topics", "frame"), [((), "odom"), (["/mavros/global_position/global"], "map")]
)
def test_the_vehicles_own_transform_places_the_map_unless_the_fix_is_named(
    replayed, tmp_path, topics, frame
):
    replayed(topics, fix_hz=5, imu_hz=20, tf_hz=20, frames=10)
    free, _, x, _, meta = load_map(tmp_path / "out/map.yaml")
    assert meta["frame"] == frame and (x[free].min() > 300) == (frame == "odom")


def test_thalwegs_own_transform_is_not_taken_for_the_vehicles(replayed, voyage, tmp_path):
    replayed(fix_hz=5, imu_hz=20, frames=40, record=True)
    replay([tmp_path / "out/recording"], tmp_path / "again", load_config(voyage[1] / "boat.yaml"))
    assert load_map(tmp_path / "again/map.yaml")[4]["frame"] == "map"


def test_one_late_sensor_does_not_move_the_vehicles_clock(replayed):
    summary = replayed(fix_hz=10, imu_hz=20, fix_late_s=1.2)
    assert summary.frames_mapped == 48 and summary.spills == 1 and summary.grid_usable_share > 0.6

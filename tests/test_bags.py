import math
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader

from helpers import FISHEYE, read_spills, refusal, thalweg
from thalweg.config import Config, PoseConfig, load_config
from thalweg.errors import ThalwegError
from thalweg.geometry.pose import Fix
from thalweg.geometry.rotations import from_euler, from_quaternion, to_euler, to_quaternion
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.ros_io import outgoing
from thalweg.ros_io.bag_writer import BagWriter
from thalweg.ros_io.incoming import reading_of
from thalweg.sources.opening import open_recordings, read_telemetry
from thalweg.sources.recording import Frame

RED = np.full((4, 6, 3), (200, 30, 30), np.uint8)
START_S = 1748768400.0


@given(st.floats(-180, 180), st.sampled_from([0, 30, -80, 89.99, 90, 95]), st.floats(-180, 180))
def test_rotations_survive_quaternions_and_angles(roll, pitch, yaw):
    rotation = from_euler(*np.radians([roll, pitch, yaw]))
    again = from_euler(*to_euler(from_quaternion(*to_quaternion(rotation))))
    assert again == pytest.approx(rotation, abs=2e-3)


def quaternion(*degrees):
    return SimpleNamespace(**outgoing.quaternion(from_euler(*np.radians(degrees))))


def imu(*degrees):
    return SimpleNamespace(orientation=quaternion(*degrees), orientation_covariance=[0])


def hearing(config, **messages):
    """An estimator that got these messages, by sensor, at 5 s."""
    estimator = PoseEstimator(config)
    for sensor, message in messages.items():
        estimator.add(reading_of(sensor, message, 5.0, config.pose))
    return estimator


def test_a_gimbal_as_mavros_reports_it():
    gimbal = quaternion(0, -90, 30)  # straight down, turned to the right
    pose = (
        hearing(Config(vehicle="drone"), imu=imu(10, 10, 90), gimbal=gimbal).estimate(5.0).on_earth
    )
    angles = (pose.camera_tilt.pitch_rad, pose.heading.yaw_rad, pose.body_yaw_rad)
    assert np.degrees(angles) == pytest.approx([90, 60, 90])


def test_an_imu_on_its_side_can_be_declared():
    reading = reading_of("imu", imu(90, 0, 40), 5.0, PoseConfig(imu_mount_deg=(90, 0, 0)))
    assert reading.values["body_tilt"] == pytest.approx((0, 0), abs=1e-9)


def write_bag(path, cameras, frames=3):
    with closing(BagWriter(path)) as bag:
        for time_s in START_S + np.arange(frames) / 10:
            head = outgoing.header(time_s, "camera")
            fix = outgoing.fix(head, Fix(40, 10, 5))
            bag.write("/gps", "sensor_msgs/msg/NavSatFix", fix, time_s + 0.2)
            bag.write("/gps", "sensor_msgs/msg/NavSatFix", fix | {"status": {"status": -1}}, time_s)
            for name in cameras:
                info = outgoing.camera_info(head, (6, 4), FISHEYE)
                bag.write(f"{name}/camera_info", "sensor_msgs/msg/CameraInfo", info, time_s)
                bag.write(
                    f"{name}/image", "sensor_msgs/msg/Image", outgoing.image(head, RED), time_s
                )
    return path


def test_a_bag_gives_frames_at_their_stamps_with_a_lens_and_valid_fixes(tmp_path):
    (bag,) = open_recordings([write_bag(tmp_path / "bag", ["/bow"])], PoseConfig())
    frames = [frame for frame, _ in bag.frames()]
    assert [frame.time_s - START_S for frame in frames] == pytest.approx([0, 0.1, 0.2], abs=1e-5)
    assert CameraMount(Config()).known_lens(frames[0]) == FISHEYE.resized(6, 4)
    assert [values for _, values in bag.telemetry.fixes] == [pytest.approx((40, 10, 5))] * 3


def test_several_cameras_are_listed_and_one_can_be_chosen(tmp_path):
    path = write_bag(tmp_path / "bag", ["/bow", "/stern"])
    assert "--topic: /bow/image, /stern/image" in refusal(
        thalweg("replay", path, "--out", tmp_path)
    )
    (bag,) = open_recordings([path], PoseConfig(), ["/stern/image"])
    assert "/stern/camera_info" in bag.notes[0]


def test_a_bag_without_its_metadata_is_read_and_a_cut_off_one_is_named(tmp_path):
    path = write_bag(tmp_path / "bag", ["/bow"])
    (path / "metadata.yaml").unlink()
    assert len(read_telemetry(path).fixes) == 3
    (path / "bag.mcap").write_bytes((path / "bag.mcap").read_bytes()[:-400])
    with pytest.raises(ThalwegError, match="damaged or cut off"):
        read_telemetry(path)


def test_a_recorded_replay_replays_to_the_same_spill(voyage, tmp_path):
    folder, first, second = voyage[1], tmp_path / "first", tmp_path / "second"
    config = ("--config", folder / "boat.yaml")
    thalweg(
        "replay",
        folder / "camera.mp4",
        "--track",
        folder / "track.gpx",
        *config,
        "--record",
        "--out",
        first,
    )
    with AnyReader([first / "recording"]) as reader:
        counts = {topic: info.msgcount for topic, info in reader.topics.items()}
    # Five frames have no heading, until the banks bear the course out. Two more earn the grid.
    assert (counts["/thalweg/grid"], counts["/thalweg/scan"], counts["/tf"]) == (60, 53, 60)
    assert counts["/thalweg/spills"] and counts["/thalweg/markers"] and counts["/thalweg/overlay"]
    assert thalweg("replay", first / "recording", *config, "--out", second).returncode == 0
    (before,), (after,) = (read_spills(out / "spills.gpkg") for out in (first, second))
    assert (before.geometry & after.geometry).area > 0.8 * (before.geometry | after.geometry).area


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("tiny_svo.bag", "10 frames"),
        ("aruco_images.bag", "1 frame"),
        ("images.bag", "3 frames"),
        ("husky_imu_fix.bag", "no camera topic"),
        ("talker_mcap", "no camera topic"),
        ("tiny_ros1_profile.mcap", "ROS 1 messages in MCAP"),
        ("test_bag_mcap", "several image topics"),
        ("test_bag_sqlite3", "too few for"),
    ],
)
def test_real_bags_are_read_or_refused_with_the_cause(data, tmp_path, name, outcome):
    topic = ("--topic", "/test/sensor_msgs/image") * name.endswith("sqlite3")
    result = thalweg("replay", data / "files/bags" / name, "--out", tmp_path, *topic)
    assert outcome in (result.stdout if outcome[0].isdigit() else refusal(result))


@pytest.mark.parametrize(
    ("name", "first"),
    [("husky_imu_fix.bag", (42.375812, -71.1473947)), ("test_bag_mcap", (37.7749, -122.4194))],
)
def test_fixes_in_real_bags(data, name, first):
    _, (lat, lon, _) = next(iter(read_telemetry(data / "files/bags" / name).fixes))
    assert math.dist((lat, lon), first) < 1e-6


def test_the_finished_files_of_a_bag_survive_a_power_cut(tmp_path):
    whole = (write_bag(tmp_path / "whole", ["/bow"]) / "whole.mcap").read_bytes()
    (folder := tmp_path / "cut").mkdir()
    for index, content in enumerate((whole, whole, whole[:-400])):
        (folder / f"cut_{index}.mcap").write_bytes(content)
    (bag,) = open_recordings([folder], PoseConfig())
    assert len(list(bag.frames())) == 6 and "cut_2.mcap" in bag.damage[0]


def test_a_silent_gimbal_is_not_replaced_by_the_configured_pitch():
    config, frame = load_config("drone"), Frame(9.0, (640, 480), None, "")
    estimator = hearing(config, gimbal=quaternion(0, -25, 0))
    poses = (estimator.estimate(time_s).on_earth for time_s in (5.0, 9.0))
    assert [CameraMount(config).view(frame, pose, (64, 48)) is None for pose in poses] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("flags", "yaw_deg"), [(12, 10), (16 + 32, 10), (16, 60), (64, 60)])
def test_a_gimbal_as_ardupilot_reports_it(flags, yaw_deg):
    gimbal = SimpleNamespace(q=quaternion(0, -45, 30), flags=flags)
    pose = hearing(Config(vehicle="drone"), imu=imu(0, 0, 40), gimbal=gimbal).estimate(5.0).on_earth
    angles = (pose.camera_tilt.pitch_rad, pose.heading.yaw_rad)
    assert np.degrees(angles) == pytest.approx([45, yaw_deg])

"""Sensors on other clocks, and IMUs that break ROS's conventions, in a bag."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from bag_making import write_messages
from sailing import CAMERA, DATUM, START_S, water_at
from thalweg.config import Config, PoseConfig
from thalweg.geometry.pose import Fix
from thalweg.geometry.rotations import from_euler, to_quaternion
from thalweg.pipeline.core import Core, Work
from thalweg.pipeline.perception import own_mask
from thalweg.ros_io import outgoing
from thalweg.ros_io.camera_topics import IMAGE
from thalweg.ros_io.incoming import POSE_INPUTS, reading_of
from thalweg.ros_io.pose_reader import PoseReader
from thalweg.sources.opening import open_recordings
from thalweg.sources.recording import no_picture

SECONDS, SPEED_MPS = 4, 1.5
NORTH = outgoing.quaternion(from_euler(0, 0, math.tau / 4))
IMU = POSE_INPUTS["imu"][0]


def utc(time_s):
    return START_S + time_s


def off_by(offset_s, from_s=0):
    return lambda time_s: utc(time_s) + offset_s * (time_s >= from_s)


def since_boot(time_s):
    return 500 + time_s


def trip(path, camera=utc, fix=utc, imu=utc, recorder=utc, imus=None, imu_frame="imu"):
    """Northwards. Each clock turns the true time into its own."""
    messages = []
    for time_s in np.arange(0, SECONDS, 0.05).tolist():
        for topic, turn in (imus or {"/imu": NORTH}).items():
            fields = {"header": outgoing.header(imu(time_s), imu_frame), "orientation": turn}
            messages.append((recorder(time_s + 0.01), topic, IMU, fields))
        if round(time_s * 20) % 4 == 0:
            place = Fix(*DATUM.to_degrees(0, SPEED_MPS * time_s), 2)
            fields = outgoing.fix(outgoing.header(fix(time_s), "gps"), place)
            messages.append((recorder(time_s + 0.02), "/fix", POSE_INPUTS["fix"][0], fields))
        if round(time_s * 20) % 2 == 0:
            fields = outgoing.image(outgoing.header(camera(time_s), ""), np.zeros((3, 4), "u1"))
            messages.append((recorder(time_s + 0.04), "/cam/image", IMAGE, fields))
    return write_messages(path / "bag", messages)


def replayed(path, **pose):
    """Whether each frame had free water, and all that was said. What is free is rightly placed."""
    config = Config(camera=CAMERA, pose=pose)
    (bag,), core = open_recordings([path], config.pose), Core(config, {})
    for sensor, topic in bag.sensors.items():
        core.localizer.expect(sensor, topic)
    usable, said = [], set()
    for index, (frame, _) in enumerate(bag.frames()):
        for reading in frame.readings:
            core.localizer.add(reading)
        frame = replace(frame, size=(256, 192), picture=no_picture)
        work = Work(frame, False, False, own_mask(frame, water_at(0.0)))
        step = core.process(work, frame.received_s)
        usable.append(step.state.is_usable)
        said |= {fault.message for fault in step.faults}
        if step.state.is_usable:
            fix = step.estimate.on_earth.fix
            true_m = (0, SPEED_MPS * index / 10)
            assert DATUM.to_metres(fix.lat, fix.lon) == pytest.approx(true_m, abs=0.1)
    return usable, " ".join([*bag.notes, *sorted(said)])


def test_clocks_that_agree_are_not_remarked_on(tmp_path):
    usable, said = replayed(trip(tmp_path))
    assert all(usable[8:]) and "clock" not in said


@pytest.mark.parametrize("rate", [1, 0.25, 4])
def test_a_recorder_on_wall_time_beside_a_simulator(tmp_path, rate):
    def paused(time_s):
        return utc(time_s / rate + 30 * (time_s >= 1.999))

    usable, said = replayed(trip(tmp_path, since_boot, since_boot, since_boot, paused))
    assert all(usable[8:]) and "behind the recorder's clock" in said and "stamped" not in said


@pytest.mark.parametrize("offset_s", [37, 18, 3, -3, -3600, 500 - START_S])
def test_a_camera_on_another_clock_frees_nothing_until_it_is_given_the_offset(tmp_path, offset_s):
    bag = trip(tmp_path, camera=off_by(offset_s))
    usable, said = replayed(bag)
    advice_s = float(said.split("--clock-offset ")[1].split()[0].rstrip("."))
    assert not any(usable) and "the camera on /cam/image is stamped" in said
    assert advice_s == pytest.approx(-offset_s, abs=0.05)
    for mend in ({"clock_offset_s": advice_s}, {"stamp_offsets_s": {"camera": advice_s}}):
        usable, said = replayed(bag, **mend)
        assert all(usable[8:]) and "clock" not in said


def test_a_clock_offset_moves_the_whole_of_a_bag_whose_clocks_agree(tmp_path):
    (bag,) = open_recordings([trip(tmp_path)], PoseConfig(clock_offset_s=-7200))
    frame, _ = next(bag.frames())
    times_s = [frame.time_s, frame.readings[0].time_s, bag.telemetry.fixes.times[0]]
    assert times_s == pytest.approx([START_S - 7200] * 3, abs=1e-3)


@pytest.mark.parametrize("clock", [off_by(37), off_by(-18), off_by(5), since_boot])
@pytest.mark.parametrize("sensors", [["fix"], ["imu"], ["fix", "imu"]], ids=" ".join)
def test_a_pose_sensor_that_is_surely_on_another_clock_is_converted(tmp_path, sensors, clock):
    usable, said = replayed(trip(tmp_path, **dict.fromkeys(sensors, clock)))
    assert not any(usable[:8]) and all(usable[22:])
    assert all(f"the {sensor} on /{sensor} is stamped" in said for sensor in sensors)


@pytest.mark.parametrize(("sensor", "offset_s"), [("fix", -2.5), ("fix", 2), ("imu", -8)])
def test_one_that_may_only_be_late_frees_nothing_until_the_user_says(tmp_path, sensor, offset_s):
    bag = trip(tmp_path, **{sensor: off_by(offset_s)})
    usable, said = replayed(bag)
    assert not any(usable) and f"pose.stamp_offsets_s: {{{sensor}: " in said
    usable, said = replayed(bag, stamp_offsets_s={sensor: -offset_s})
    assert all(usable[8:]) and "clock" not in said


def test_a_fix_in_doubt_holds_the_truth_whether_it_is_late_or_its_clock_is_slow(tmp_path):
    (bag,) = open_recordings([trip(tmp_path, fix=off_by(-6))], PoseConfig())
    time_s, (_, _, error_m) = list(bag.telemetry.fixes)[-1]
    assert time_s == pytest.approx(utc(3.8), abs=0.05) and error_m > 6 * SPEED_MPS


def test_a_backlog_is_never_taken_for_a_clock():
    reader = PoseReader("imu", "/imu", PoseConfig())
    for time_s in np.arange(1, 200, 0.1):
        reading = reader.read(imu(NORTH.values(), stamp_s=time_s), time_s + min(time_s / 5, 30))
        assert time_s < 11 or (reading.fault.is_error and not reading.values)


@pytest.mark.parametrize("offset_s", [37, -100])
def test_a_step_of_one_clock_under_way(tmp_path, offset_s):
    usable, said = replayed(trip(tmp_path / "a", camera=off_by(offset_s, from_s=2)))
    assert all(usable[8:20]) and not any(usable[20:]) and "disagree in 20 of 40 frames" in said
    usable, said = replayed(trip(tmp_path / "b", fix=off_by(offset_s, from_s=1.5)))
    assert usable[14] and not usable[20] and usable[-1] and "/fix is stamped" in said


def test_a_step_of_the_recorders_clock_is_ridden_out(tmp_path):
    usable, _ = replayed(trip(tmp_path, recorder=off_by(3600, from_s=1.999)))
    assert all(usable[8:20]) and all(usable[28:])


@pytest.mark.parametrize("source", ["camera", "fix", "imu"])
def test_zero_stamps_go_by_their_receipt_and_say_so(tmp_path, source):
    usable, said = replayed(trip(tmp_path, **{source: lambda _: 0}))
    assert all(usable[8:]) and f"the {source} on /" in said and "zero stamps" in said


def test_a_fix_whose_stamp_has_stuck_is_not_believed(tmp_path):
    usable, said = replayed(trip(tmp_path, fix=lambda _: 500))
    assert not any(usable) and "/fix is stamped" in said


def vector(values):
    return SimpleNamespace(**dict(zip("xyzw", values, strict=False)))


def imu(xyzw, frame="imu", force=(0, 0, 0), rate=(0, 0, 0), stamp_s=5):
    stamp = SimpleNamespace(**outgoing.stamp(stamp_s))
    return SimpleNamespace(
        header=SimpleNamespace(stamp=stamp, frame_id=frame),
        orientation=vector(xyzw),
        orientation_covariance=[0],
        linear_acceleration=vector(force),
        angular_velocity=vector(rate),
    )


@pytest.mark.parametrize(
    ("is_scrambled", "heading_deg", "gravity"),
    [(False, h, g) for h in (0, 60, 180, 270) for g in (9.8, 0)]
    + [(True, h, 9.8) for h in (0, 60, 150, 270)],
)
def test_an_imu_in_north_east_down_is_converted(is_scrambled, heading_deg, gravity):
    attitude = from_euler(*np.radians([8, 5, heading_deg]))  # right side down, and bow up
    x, y, z, w = to_quaternion(attitude)
    message = imu(
        (w, x, y, z) if is_scrambled else (x, y, z, w), "base_link_ned", -gravity * attitude[2]
    )
    values = PoseReader("imu", "/ap/imu", PoseConfig()).read(message, 5).values
    assert np.degrees(values["body_tilt"]) == pytest.approx([8, -5])
    assert math.cos(values["yaw"][0] - math.radians(90 - heading_deg)) == pytest.approx(1)


def test_odometry_in_north_east_down_is_converted():
    message = imu((0, 0, 0, 1), "odom_ned")
    place = SimpleNamespace(position=vector((30, 4, 0)), orientation=message.orientation)
    message.pose = SimpleNamespace(pose=place)
    values = reading_of("odometry", message, 5, PoseConfig()).values
    assert values == {"odometry": (4, 30), "odometry_yaw": pytest.approx((math.tau / 4,))}


def test_live_a_unit_with_no_filter_is_set_aside_and_a_simulator_facing_east_is_not():
    reader = PoseReader("imu", "/livox/imu", PoseConfig())
    reading = reader.read(imu((0, 0, 0, 1), rate=(0.01, 0, 0.002)), 5)
    assert not reading.values and "/livox/imu is set aside" in reading.fault.message
    assert reader.read(imu((0, 0, 0, 1)), 5).values["yaw"] == (0,)


def test_in_a_bag_the_constant_identity_is_set_aside_and_loses_a_tie(tmp_path):
    livox = {"/livox/imu": {"w": 1.0}}
    (both,) = open_recordings([trip(tmp_path / "a", imus=livox | {"/imu": NORTH})], PoseConfig())
    (alone,) = open_recordings([trip(tmp_path / "b", imus=livox)], PoseConfig())
    assert both.sensors["imu"] == "/imu"
    assert "imu" not in alone.sensors and "/livox/imu is set aside" in alone.notes[1]


def test_the_identity_in_north_east_down_is_a_boat_that_heads_north(tmp_path):
    usable, said = replayed(trip(tmp_path, imus={"/ap/imu": {"w": 1.0}}, imu_frame="base_link_ned"))
    assert all(usable[8:]) and "imu from /ap/imu" in said and "set aside" not in said

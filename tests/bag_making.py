"""A rendered voyage as a boat's recorder would have stored it."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np

from helpers import FISHEYE
from thalweg.geometry.pose import Fix
from thalweg.geometry.rotations import BODY_FROM_OPTICAL
from thalweg.ros_io import outgoing
from thalweg.ros_io.bag_writer import BagWriter
from thalweg.ros_io.incoming import POSE_INPUTS
from thalweg.sim.voyage import DATUM, START_S
from thalweg.sources.video_file import VideoFile

CAMERA_TOPIC = "/cam/compressed"


def write_trip(path, voyage, folder, fix_hz=1, imu_hz=0, fix_late_s=0.08, tf_hz=0, frames=60):
    """Each sensor has its own rate, and is recorded a little after its stamp."""
    messages = []

    def stamps(rate_hz):
        return np.arange(0, voyage.seconds, 1 / rate_hz).tolist() if rate_hz else []

    def add(topic, kind, fields, time_s):
        messages.append((START_S + time_s, topic, kind, fields))

    def head(time_s, frame="base_link"):
        return outgoing.header(START_S + time_s, frame)

    def attitude(time_s):
        return voyage.view(FISHEYE, time_s).world_from_camera @ BODY_FROM_OPTICAL.T

    for time_s, size, picture in list(VideoFile(folder / "camera.mp4").decode())[:frames]:
        image = outgoing.compressed_image(head(time_s), picture(size))
        add(CAMERA_TOPIC, "sensor_msgs/msg/CompressedImage", image, time_s + 0.04)
    for time_s in stamps(fix_hz):
        fix = outgoing.fix(head(time_s), Fix(*DATUM.to_degrees(*voyage.position_m(time_s)), 2))
        add(*POSE_INPUTS["fix"][::-1], fix, time_s + fix_late_s)
    for time_s in stamps(imu_hz):
        imu = {"header": head(time_s), "orientation": outgoing.quaternion(attitude(time_s))}
        add(*POSE_INPUTS["imu"][::-1], imu, time_s + 0.045)
    for time_s in stamps(tf_hz):
        place_m = (*np.add(voyage.position_m(time_s), (300, -200)), 0)
        link = outgoing.transform(head(time_s, "odom"), "base_link", place_m, attitude(time_s))
        add("/tf", "tf2_msgs/msg/TFMessage", {"transforms": [link]}, time_s + 0.01)
    return write_messages(path, messages)


def write_messages(path, messages):
    """Each is its time of recording, topic, type and fields."""
    with closing(BagWriter(path)) as bag:
        for time_s, *message in sorted(messages, key=lambda message: message[0]):
            bag.write(*message, time_s)
    return path


def encoded(pictures, encoder="libx264", parameters="bframes=0"):
    """Each packet's bytes with the index of its picture, as sent. Every tenth is a key frame."""
    codec = av.CodecContext.create(encoder, "w")
    codec.height, codec.width = pictures[0].shape[:2]
    codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, 10)
    quiet = ":log-level=none" * (encoder == "libx265")
    codec.options = {f"{encoder[3:]}-params": f"keyint=10:scenecut=0:b-adapt=0:{parameters}{quiet}"}
    packets = []
    for index, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        frame.pts = index
        packets += codec.encode(frame)
    return [(np.frombuffer(bytes(p), np.uint8), p.pts) for p in packets + codec.encode(None)]

"""Other drivers' cameras and clocks, under real rclpy."""

import time

import numpy as np
import pytest

pytest.importorskip("thalweg_ros.node", reason="ROS 2 is not here; tests/ros/run installs it")

from test_graph import RIVER, Bench, has_free, is_unknown

from bag_making import encoded
from helpers import FISHEYE, wait_for
from thalweg.ros_io import outgoing
from thalweg.ros_io.camera_topics import CAMERA_INFO, COMPRESSED_VIDEO
from thalweg.sim.voyage import START_S

MASKS = "/thalweg/water/segmentation"


@pytest.mark.parametrize("kind", [COMPRESSED_VIDEO, "sensor_msgs/msg/CompressedImage"])
def test_video_that_starts_between_key_frames_and_is_faster_than_the_model(graph, kind):
    graph.listen(MASKS, "thalweg_msgs/Segmentation")
    graph.start("water", config="hero4-boat", image="/cam/h264")
    graph.outlet("/cam/h264", kind, listeners=1)
    time.sleep(1)  # for discovery to finish
    pictures = [np.roll(RIVER, 3 * index, axis=1) for index in range(27)] + [RIVER // 20] * 3
    for data, index in encoded(pictures)[4:]:
        head = outgoing.header(START_S + index / 30, "cam")
        stamped = {"timestamp": head["stamp"]} if kind == COMPRESSED_VIDEO else {"header": head}
        graph.send("/cam/h264", kind, {**stamped, "format": "h264", "data": data})
        time.sleep(1 / 30)
    (last,) = wait_for(lambda: graph.stamped(MASKS, START_S + 27 / 30))
    *before, _ = graph.heard[MASKS]
    assert "dark" in last.blind and before and not any(mask.blind for mask in before)
    due = [graph.stamped(MASKS, START_S + index / 30) for index in (10, *range(12, 27, 3))]
    assert sum(map(len, due)) == len(before)
    wait_for(
        lambda: any("/cam/h264 is stamped" in each.message for each in graph.statuses("water"))
    )


def test_the_camera_info_beside_the_images_is_heard_and_an_impossible_one_is_named(graph, tmp_path):
    (config := tmp_path / "boat.yaml").write_text("camera: {height_m: 0.5, pitch_deg: 0}")
    bench = Bench(graph, config=config)
    info = outgoing.camera_info(outgoing.header(START_S, "cam"), (512, 384), FISHEYE)
    bench.settle(also=lambda: graph.send("/cam/camera_info", CAMERA_INFO, info))
    info |= {"width": 2048, "height": 1536, "binning_x": 4, "binning_y": 4}
    graph.send("/cam/camera_info", CAMERA_INFO, info)
    wait_for(lambda: bench.step() or "calibration is impossible" in graph.status("grid"))
    assert is_unknown(graph)


def test_pose_sensors_on_another_clock_are_converted_or_stop_the_grid(graph):
    bench = Bench(graph)
    bench.settle(pose=False, also=lambda: graph.send_pose(bench.time_s + 37))
    wait_for(lambda: "stamped 37.0 s ahead" in graph.status("grid"))
    for _ in range(3):
        bench.step(pose=False, also=lambda: graph.send_pose(bench.time_s - 5))
    wait_for(lambda: "/mavros/imu/data is stamped 5.0 s behind" in graph.status("grid"))
    assert not has_free(graph)

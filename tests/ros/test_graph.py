"""Real rclpy and Fast DDS. tests/ros/run sets them up."""

import subprocess
import threading
import time
from contextlib import closing, contextmanager
from itertools import cycle

import numpy as np
import pytest
import yaml

pytest.importorskip("thalweg_ros.node", reason="ROS 2 is not here; tests/ros/run installs it")

from rclpy.serialization import deserialize_message
from ros_graph import grid_of
from rosbags.highlevel import AnyReader

from bag_making import CAMERA_TOPIC, write_trip
from gopro_stand_in import GoProStandIn
from helpers import FISHEYE, centres, horizon_model, read_spills, thalweg, view_of, wait_for
from thalweg import shipped
from thalweg.geometry.rotations import from_euler
from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN
from thalweg.ros_io import outgoing
from thalweg.ros_io.images import image_of
from thalweg.ros_io.incoming import POSE_INPUTS, stamp_s
from thalweg.sim.render import render
from thalweg.sim.voyage import DEMO_SCENE, START_S
from thalweg.sources.images import read_image
from thalweg_ros.messages import message_class

FIVE = ("camera", "water", "spill", "grid", "logger")
HANGING_MAPPER = """
import os, time
from thalweg.mapping import mapper

def observe(*arguments, original=mapper.observe):
    while os.path.exists("{flag}"):
        time.sleep(0.01)
    return original(*arguments)

mapper.observe = observe
"""
RIVER = render(DEMO_SCENE, view_of(FISHEYE)).image


def vehicle_file(folder, base, **live):
    (path := folder / "vehicle.yaml").write_text(base.read_text() + yaml.safe_dump({"live": live}))
    return path


def has_free(graph):
    return (graph.latest_grid().cells == FREE).sum() > 200


def is_unknown(graph):
    return (graph.latest_grid().cells == UNKNOWN).all()


def messages_in(bag_folder, *topics):
    """Each one's topic, type, time of recording and bytes."""
    with AnyReader([bag_folder]) as bag:
        connections = [c for c in bag.connections if not topics or c.topic in topics]
        return [
            (c.topic, c.msgtype, at_ns * 1e-9, bytes(raw))
            for c, at_ns, raw in bag.messages(connections)
        ]


def by_stamp(messages):
    return {round(stamp_s(message, 0), 4): message for message in messages}


@pytest.mark.parametrize("imu", ["none", POSE_INPUTS["imu"][1]], ids=["fixes alone", "with an IMU"])
def test_five_processes_and_a_replay_of_the_same_bag_agree(graph, voyage, tmp_path, imu):
    bag, out = write_trip(tmp_path / "bag", *voyage, imu_hz=20 * (imu != "none")), tmp_path / "out"
    config = vehicle_file(tmp_path, voyage[1] / "boat.yaml", source=str(voyage[1] / "camera.mp4"))
    assert thalweg("replay", bag, "--config", config, "--record", "--out", out).returncode == 0
    replayed = {
        topic: by_stamp(
            deserialize_message(raw, message_class(kind))
            for _, kind, _, raw in messages_in(out / "recording", topic)
        )
        for topic in ("/thalweg/grid", "/thalweg/scan")
    }

    # The camera node runs as on a boat, but out of the way of the bag's images.
    graph.listen("/thalweg/water/segmentation", "thalweg_msgs/Segmentation")
    graph.start(*FIVE, config=config, use_sim_time="true", imu=imu, image=CAMERA_TOPIC)
    graph.outlet("/clock", "rosgraph_msgs/Clock", listeners=5)
    messages = messages_in(bag)
    for topic, kind in {message[:2] for message in messages}:
        graph.outlet(topic, kind, listeners=2)
    wait_for(lambda: graph.probe.count_subscribers("/thalweg/water/segmentation") == 3)
    graph.send_clock(START_S - 0.05)
    time.sleep(2)  # for discovery to finish
    for topic, kind, recorded_s, raw in messages:
        if topic == CAMERA_TOPIC:
            time.sleep(0.05)  # for the sensors' messages, which come first in the bag too
        graph.send_clock(recorded_s)
        time.sleep(0.005)
        graph.outlet(topic, kind).publish(raw)
        if topic == CAMERA_TOPIC:
            time_s = stamp_s(deserialize_message(raw, message_class(kind)), 0)
            wait_for(lambda t=time_s: graph.stamped("/thalweg/grid", t))
            if round(10 * (time_s - START_S)) % 5 == 0:
                wait_for(lambda t=time_s: graph.stamped("/thalweg/spill/segmentation", t))
            time.sleep(0.03)  # for the logger
    assert graph.stop("logger") == 0

    grids, scans = (by_stamp(graph.heard[topic]) for topic in replayed)
    assert len(replayed["/thalweg/grid"]) == 60
    for time_s, expected in replayed["/thalweg/grid"].items():
        live, expected = grid_of(grids[time_s]), grid_of(expected)
        assert (live.row, live.column) == (expected.row, expected.column)
        assert (live.cells == expected.cells).all(), time_s - START_S
    assert (live.cells == FREE).sum() > 500 and (live.cells == OCCUPIED).sum() > 20
    assert scans.keys() == replayed["/thalweg/scan"].keys() and len(scans) > 40
    for time_s, expected in replayed["/thalweg/scan"].items():
        assert np.array_equal(scans[time_s].ranges, expected.ranges, equal_nan=True)
    (live,), (again,) = (read_spills(place / "spills.gpkg") for place in (tmp_path, out))
    assert live.geometry.equals_exact(again.geometry, 1e-9) and live.geometry.area
    assert live.attributes.sightings == again.attributes.sightings
    assert graph.heard["/thalweg/spills"][-1].latitude == pytest.approx(live.attributes.lat)
    label = graph.heard["/thalweg/markers"][-1].markers[-1].pose.position
    slick, (start_east, start_north) = DEMO_SCENE.slicks[0], voyage[0].position_m(0)
    assert (label.x + start_east, label.y + start_north) == pytest.approx(
        (slick.east_m, slick.north_m), abs=1.5
    )


@contextmanager
def holding_station(graph):
    done = threading.Event()

    def report():
        while not done.wait(0.05):
            graph.send_pose(time.time())

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()


def test_a_dead_camera_turns_the_grid_unknown_until_it_comes_back(graph, tmp_path):
    with closing(GoProStandIn(RIVER)) as gopro, holding_station(graph):
        source = f"gopro-wifi://{gopro.address}"
        preset = shipped.PRESETS / "hero4-boat.yaml"
        graph.start(
            *FIVE, config=vehicle_file(tmp_path, preset, source=source, udp_port=gopro.udp_port)
        )
        wait_for(lambda: has_free(graph), 90)
        gopro.power_off()
        wait_for(lambda: is_unknown(graph) and "no water mask" in graph.status("grid"))
        scans = len(graph.heard["/thalweg/scan"])
        wait_for(lambda: graph.status("camera") != "ok" and "no image" in graph.status("water"))
        assert len(graph.heard["/thalweg/scan"]) == scans
        gopro.is_on = True
        wait_for(lambda: has_free(graph))
        assert graph.stop("grid") == 0
        wait_for(lambda: is_unknown(graph))


class Bench:
    """Another driver's camera and a simulated clock, with every node in one process."""

    def __init__(self, graph, config="hero4-boat", cameras=None, **parameters):
        self.graph, self.time_s, self._shakes = graph, START_S, cycle(range(3))
        self.lat = 40.0
        options = {"use_sim_time": "true", "start_camera": "false", "image": "/cam/compressed"}
        graph.start("together", config=config, **options, **parameters)
        graph.outlet(
            "/cam/compressed",
            "sensor_msgs/CompressedImage",
            listeners=cameras or 1 + (config != "drone"),
        )
        graph.await_pose_listeners(1)
        time.sleep(2)  # before a node publishes any transform, it listens for the vehicle's

    def step(self, image=RIVER, pose=True, also=lambda: None, topic="/thalweg/grid", shaken=True):
        self.time_s += 0.1
        self.graph.send_clock(self.time_s)
        if pose:
            self.graph.send_pose(self.time_s, self.lat)
        also()
        time.sleep(0.03 if self.time_s > START_S + 0.15 else 0.5)
        if image is None:
            return

        def is_answered():
            """Images are best effort, so one that is lost is sent again."""
            shown = np.roll(image, next(self._shakes) * shaken, axis=1)
            fields = outgoing.compressed_image(outgoing.header(self.time_s, "cam"), shown)
            self.graph.send("/cam/compressed", "sensor_msgs/CompressedImage", fields)
            deadline = time.monotonic() + 2
            while topic and not self.graph.stamped(topic, self.time_s):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.005)
            return True

        wait_for(is_answered)

    def settle(self, **options):
        for _ in range(4):
            self.step(**options)
        wait_for(lambda: has_free(self.graph) or self.step(**options))


def test_half_a_second_without_images_or_pose_and_a_looping_clock(graph):
    bench = Bench(graph)
    for missing in ({"image": None}, {"pose": False, "topic": None}):
        bench.settle()
        for _ in range(5):
            bench.step(**missing)
        wait_for(lambda: is_unknown(graph))
    bench.settle()
    bench.step(image=RIVER // 20)
    wait_for(lambda: is_unknown(graph) and "dark" in graph.status("grid"))
    bench.settle()
    wait_for(lambda: bench.step(shaken=False, topic=None) or "frozen" in graph.status("grid"))
    assert is_unknown(graph)
    bench.time_s = START_S - 60
    bench.settle()
    wait_for(lambda: any("ran backwards" in each.message for each in graph.statuses("grid")))


def test_a_model_that_asks_for_the_horizon_gets_it_from_the_imu(graph, tmp_path):
    camera = {"horizontal_fov_deg": 90, "height_m": 0.5, "pitch_deg": 5}
    settings = {"camera": camera, "models": {"water": horizon_model(tmp_path)}}
    (config := tmp_path / "boat.yaml").write_text(yaml.safe_dump(settings))
    graph.listen(topic := "/thalweg/water/segmentation", "thalweg_msgs/Segmentation")
    graph.start("water", config=config)
    graph.outlet(*POSE_INPUTS["imu"][::-1], listeners=1)
    bow_down = outgoing.quaternion(from_euler(0, np.radians(15), 0))

    def sees_the_horizon():
        head = outgoing.header(time.time(), "camera")
        graph.send(*POSE_INPUTS["imu"][::-1], {"header": head, "orientation": bow_down})
        time.sleep(0.05)
        graph.send("/thalweg/image", "sensor_msgs/Image", outgoing.image(head, RIVER))
        rows = [np.argmax(mask.classes[64::128]) for mask in graph.heard[topic]]
        return pytest.approx(48 - 64 * np.tan(np.radians(20)), abs=1) in rows

    assert wait_for(sees_the_horizon)


def test_a_full_disk_is_a_diagnostic_and_the_grid_carries_on(graph, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "full", disk], check=True)
    bench = Bench(graph, log=disk / "spills.gpkg")
    bench.settle()
    wait_for(lambda: bench.step() or "spills.gpkg" in graph.status("logger"))
    subprocess.run(["mount", "-o", "remount,size=9m", disk], check=True)
    wait_for(lambda: bench.step() or graph.status("logger") == "ok")
    assert has_free(graph) and read_spills(disk / "spills.gpkg") == []


def test_a_quay_announces_waste(graph, tmp_path, data):
    config = tmp_path / "quay.yaml"
    pose = "pose: {fixed_lat: 39.56, fixed_lon: 2.635}\n"
    config.write_text((shipped.PRESETS / "quay.yaml").read_text() + pose)
    graph.start("together", config=config, start_camera="false", image="/cam/compressed")
    photos = cycle(sorted((data / "litter/val/waste").iterdir()))

    def show():
        head = outgoing.header(time.time(), "cam")
        fields = outgoing.compressed_image(head, read_image(next(photos)))
        graph.send("/cam/compressed", "sensor_msgs/CompressedImage", fields)
        time.sleep(0.3)

    (event, *_) = wait_for(lambda: show() or graph.heard["/thalweg/spills"])
    assert (event.kind, event.placement, event.latitude) == ("waste", "vehicle", 39.56)


def links(graph):
    return {(t.header.frame_id, t.child_frame_id) for m in graph.heard["/tf"] for t in m.transforms}


def test_the_rviz_file_fits_the_live_graph(graph):
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

    kinds = {
        "Map": "nav_msgs/msg/OccupancyGrid",
        "LaserScan": "sensor_msgs/msg/LaserScan",
        "MarkerArray": "visualization_msgs/msg/MarkerArray",
        "Image": "sensor_msgs/msg/Image",
    }
    bench = Bench(graph)
    rviz = yaml.safe_load((shipped.PRESETS / "ros/thalweg.rviz").read_text())[
        "Visualization Manager"
    ]
    displays = [display for display in rviz["Displays"] if "Topic" in display]
    assert len(displays) == len(kinds)
    for display in displays:
        topic, kind = display["Topic"], kinds[display["Class"].split("/")[1]]
        (offer,) = graph.probe.get_publishers_info_by_topic(topic["Value"])
        reliability, durability = (
            topic[f"{p} Policy"].upper().replace(" ", "_") for p in ("Reliability", "Durability")
        )
        assert offer.topic_type == kind
        assert offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        assert offer.qos_profile.durability == DurabilityPolicy[durability]
        qos = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy[reliability],
            durability=DurabilityPolicy[durability],
        )
        graph.listen(topic["Value"], kind, qos)
    graph.listen("/thalweg/water/mask", "sensor_msgs/Image")
    graph.listen("/thalweg/scan_frd", "sensor_msgs/LaserScan")
    bench.settle()
    bench.settle()
    assert image_of(graph.heard["/thalweg/overlay"][-1]).shape == RIVER.shape
    assert set(graph.heard["/thalweg/water/mask"][-1].data) == {0, 1}
    (scan, *_), (mirrored,) = (
        wait_for(lambda t=t: graph.stamped(f"/thalweg/{t}", bench.time_s))
        for t in ("scan", "scan_frd")
    )
    assert scan.ranges[180 + 30] == mirrored.ranges[180 - 30] != scan.ranges[180 - 30]
    fixed = rviz["Global Options"]["Fixed Frame"]
    assert links(graph) == {(fixed, "base_link"), ("base_link", "camera_optical_frame")}
    assert graph.heard["/thalweg/grid"][-1].header.frame_id == fixed


def test_the_vehicles_own_transform_is_followed_and_never_contested(graph):
    head = outgoing.header(START_S, "base_footprint")
    fixed = outgoing.transform(head, "base_link", (0, 0, 0.1), np.eye(3))
    graph.send("/tf_static", "tf2_msgs/TFMessage", {"transforms": [fixed]})
    bench = Bench(graph)

    def send_own():
        head = outgoing.header(bench.time_s, "vehicle_odom")
        link = outgoing.transform(
            head, "base_footprint", (300, -200, 0), from_euler(0, 0, np.pi / 2)
        )
        graph.send("/tf", "tf2_msgs/TFMessage", {"transforms": [link]})

    bench.settle(also=send_own)
    grid = graph.latest_grid()
    east, north = (axis[grid.cells == FREE].mean() for axis in centres(grid))
    assert abs(east - 300) < 1.5 and north > -198
    assert graph.heard["/thalweg/grid"][-1].header.frame_id == "vehicle_odom"
    assert links(graph) == {
        ("vehicle_odom", "base_footprint"),
        ("base_link", "camera_optical_frame"),
    }


def test_a_transform_that_stops_is_replaced_in_its_own_frame(graph):
    bench = Bench(graph)

    def send_own():
        head = outgoing.header(bench.time_s, "vehicle_odom")
        link = outgoing.transform(head, "base_link", (300, -200, 0), from_euler(0, 0, np.pi / 2))
        graph.send("/tf", "tf2_msgs/TFMessage", {"transforms": [link]})

    bench.settle(also=send_own)
    before = graph.latest_grid()
    wait_for(lambda: bench.step() or is_unknown(graph))
    graph.heard["/tf"].clear()
    bench.settle()
    assert graph.latest_grid().origin_m == pytest.approx(before.origin_m, abs=0.21)
    assert graph.latest_grid().at(300, -197) == before.at(300, -197) == FREE
    assert ("vehicle_odom", "base_link") in links(graph)
    wait_for(lambda: bench.step() or "transform has stopped" in graph.status("grid"))


def test_the_origin_survives_a_respawn(graph):
    bench = Bench(graph)
    bench.settle()
    graph.processes.pop("together").kill()
    graph.heard.pop("/thalweg/grid").clear()
    graph.listen("/thalweg/grid", "nav_msgs/OccupancyGrid")
    again = Bench(graph)
    again.time_s, again.lat = bench.time_s + 10, 40.0002
    again.settle()
    assert graph.latest_grid().origin_m == pytest.approx((-20, 2.2), abs=0.21)


def test_diagnostics_give_the_worst_of_each_interval_and_the_usable_share(graph):
    bench = Bench(graph)
    bench.settle()
    wait_for(lambda: bench.step() or graph.status("grid") == "ok")
    assert graph.figure("grid", "usable_share") > 0.7
    seen = len(graph.statuses("grid"))
    while len(graph.statuses("grid")) < seen + 4:
        for image in (RIVER // 20, *[RIVER] * 3):
            bench.step(image)
    assert all(each.level == each.ERROR for each in graph.statuses("grid")[seen + 1 :])
    assert 0.1 < graph.figure("grid", "usable_share") < 0.45 and "dark" in graph.status("grid")


def test_the_watchdog_does_not_wait_behind_mapping(graph, tmp_path, monkeypatch):
    """The node's mapping is made to hang, for as long as a file is there."""
    (tmp_path / "sitecustomize.py").write_text(HANGING_MAPPER.format(flag=tmp_path / "hang"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    bench = Bench(graph)
    bench.settle()
    (tmp_path / "hang").touch()
    wait_for(lambda: bench.step(topic=None) or is_unknown(graph))
    (tmp_path / "hang").unlink()
    bench.settle()


@pytest.mark.parametrize("broken", ["log", "model"])
def test_no_failure_of_logging_takes_down_a_grid_in_the_same_process(graph, tmp_path, broken):
    (junk := tmp_path / "junk.onnx").write_bytes(b"not what it should be" * 99)
    config = tmp_path / "boat.yaml"
    models = f"models: {{spill: {junk}}}" * (broken == "model")
    config.write_text((shipped.PRESETS / "hero4-boat.yaml").read_text() + models)
    log = junk if broken == "log" else tmp_path / "spills.gpkg"
    bench = Bench(graph, config=config, cameras=1 + (broken == "log"), log=log)
    bench.settle()
    cause = "junk.onnx" if broken == "log" else "no spill mask"
    wait_for(lambda: bench.step() or cause in graph.status("logger"))
    assert has_free(graph) and junk.read_bytes().startswith(b"not what")


def test_a_vehicle_with_only_a_fixed_tree_is_linked_at_its_root(graph):
    fixed = outgoing.transform(
        outgoing.header(START_S, "base_footprint"), "base_link", (0, 0, 0.1), np.eye(3)
    )
    graph.send("/tf_static", "tf2_msgs/TFMessage", {"transforms": [fixed]})
    Bench(graph).settle()
    assert links(graph) == {("odom", "base_footprint"), ("base_link", "camera_optical_frame")}


def test_odometry_places_the_grid_once_it_is_heard(graph):
    bench = Bench(graph, odometry="/odom")
    graph.outlet("/odom", "nav_msgs/Odometry", listeners=1)

    def send_odometry():
        pose = {"position": outgoing.point(50, 0, 0), "orientation": {"w": 1.0}}
        graph.send(
            "/odom",
            "nav_msgs/Odometry",
            {"header": outgoing.header(bench.time_s, "map"), "pose": {"pose": pose}},
        )

    bench.step(topic=None)
    wait_for(lambda: "no odometry yet on /odom" in graph.status("grid"))
    assert is_unknown(graph)
    for _ in range(5):
        bench.step(also=send_odometry)
    wait_for(lambda: graph.stamped("/thalweg/scan", bench.time_s) and has_free(graph))
    assert graph.latest_grid().origin_m == pytest.approx((30, -20))


def test_a_drone_logs_oil_by_its_gimbal_and_height(graph):
    from thalweg.geometry.geodesy import LocalFrame
    from thalweg.geometry.lens import Lens

    slick = DEMO_SCENE.slicks[0]
    lens, behind_m = Lens.from_field_of_view(512, 384, 72), 5.0
    image = render(
        DEMO_SCENE, view_of(lens, slick.east_m - behind_m, slick.north_m, 2.0, pitch=20)
    ).image
    bench = Bench(graph, config="drone")

    def send_mount():
        graph.send(
            *POSE_INPUTS["gimbal"][::-1], outgoing.quaternion(from_euler(0, np.radians(-20), 0))
        )
        graph.send(*POSE_INPUTS["height"][::-1], {"data": 2.0})

    for index in range(20):
        bench.step(image, also=send_mount, topic=index % 5 == 4 and "/thalweg/spill/segmentation")
    spill = wait_for(lambda: graph.heard["/thalweg/spills"])[-1]
    assert LocalFrame(40, 10).to_metres(spill.latitude, spill.longitude) == pytest.approx(
        (behind_m, 0), abs=1
    )
    assert not graph.probe.count_publishers("/thalweg/grid")
    assert ("odom", "base_link") in links(graph)


def test_a_bad_configuration_stops_a_node_with_its_cause(graph, tmp_path, capfd):
    (config := tmp_path / "boat.yaml").write_text("camera: {height_m: 0.5}")
    graph.start("grid", config=config)
    assert graph.processes.pop("grid").wait(60) == 2
    assert "camera.pitch_deg" in capfd.readouterr().err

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

from ros_graph import grid_of
from rosbags.highlevel import AnyReader

from gopro_stand_in import GoProStandIn
from helpers import FISHEYE, centres, horizon_model, read_spills, thalweg, view_of, wait_for
from thalweg import shipped
from thalweg.config import Config
from thalweg.geometry.rotations import from_euler
from thalweg.localization.estimator import PoseEstimator
from thalweg.mapping.grid import FREE, UNKNOWN
from thalweg.ros_io import outgoing
from thalweg.ros_io.incoming import POSE_INPUTS, image_of
from thalweg.sim.render import render
from thalweg.sim.voyage import DEMO_SCENE, START_S
from thalweg.sources.images import read_image
from thalweg.sources.opening import read_telemetry

FIVE = ("camera", "water", "spill", "grid", "logger")
RIVER = render(DEMO_SCENE, view_of(FISHEYE)).image


def vehicle_file(folder, base, **live):
    (path := folder / "vehicle.yaml").write_text(base.read_text() + yaml.safe_dump({"live": live}))
    return path


def has_free(graph):
    return (graph.latest_grid().cells == FREE).sum() > 200


def is_unknown(graph):
    return (graph.latest_grid().cells == UNKNOWN).all()


def test_five_processes_find_what_replay_finds(graph, voyage, tmp_path):
    folder, out = voyage[1], tmp_path / "replayed"
    config = vehicle_file(tmp_path, folder / "boat.yaml", source=str(folder / "camera.mp4"))
    # The replay's heading is its course; the live boat gets the same from an IMU.
    config.write_text(
        config.read_text().replace("pose: {", "pose: {course_error_deg: 3, timing_error_s: 0, ")
    )
    inputs = (folder / "camera.mp4", "--track", folder / "track.gpx", "--config", config)
    assert thalweg("replay", *inputs, "--record", "--out", out).returncode == 0
    with AnyReader([out / "recording"]) as bag:
        messages = bag.messages(bag.topics["/thalweg/grid"].connections)
        expected = [grid_of(bag.deserialize(raw, c.msgtype)) for c, _, raw in messages]

    graph.start(*FIVE, config=config, use_sim_time="true")
    graph.outlet("/clock", "rosgraph_msgs/Clock", listeners=5)
    graph.await_pose_listeners(2)
    wait_for(lambda: graph.probe.count_subscribers("/thalweg/image") == 2)
    track, estimator, grids = read_telemetry(folder / "track.gpx"), PoseEstimator(Config()), []

    def advance(clock_s, track_s):
        pose = estimator.pose_at(track, track_s)
        graph.send_clock(clock_s)
        time.sleep(0.01)
        graph.send_pose(clock_s, pose.fix.lat, pose.fix.lon, pose.heading.yaw_rad)

    # A rehearsal, until every node has found the others. Turning the clock back rewinds the file.
    time.sleep(2)
    rehearsal = (START_S + 1000 + step / 10 for step in range(100))
    while not (graph.heard["/thalweg/scan"] and graph.heard["/thalweg/spill/segmentation"]):
        advance(next(rehearsal), START_S)
        time.sleep(0.5)
    graph.send_clock(START_S)
    time.sleep(0.15)
    for index, time_s in enumerate(track.fixes.times):
        pose = estimator.pose_at(track, time_s)
        graph.send_pose(time_s, pose.fix.lat, pose.fix.lon, pose.heading.yaw_rad)
        graph.send_clock(time_s)
        wait_for(lambda t=time_s: graph.stamped("/thalweg/scan", t))
        grids.append(grid_of(wait_for(lambda t=time_s: graph.stamped("/thalweg/grid", t))[-1]))
        if index % 5 == 0:
            wait_for(lambda t=time_s: graph.stamped("/thalweg/spill/segmentation", t))
    assert graph.stop("logger") == 0

    # A replay has no heading until the banks have borne its course out.
    for live, replayed in zip(grids[30:], expected[30:], strict=True):
        assert (live.row, live.column) == (replayed.row, replayed.column)
        assert ((live.cells == FREE) != (replayed.cells == FREE)).sum() <= 10
    assert (grids[-1].cells == FREE).sum() > 500
    (live,), (replayed,) = (read_spills(place / "spills.gpkg") for place in (tmp_path, out))
    assert live.geometry.centroid.distance(replayed.geometry.centroid) < 5e-6
    assert live.attributes.sightings == replayed.attributes.sightings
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

    def __init__(self, graph, config="hero4-boat", **parameters):
        self.graph, self.time_s, self._shakes = graph, START_S, cycle(range(3))
        options = {"use_sim_time": "true", "start_camera": "false", "image": "/cam/compressed"}
        graph.start("together", config=config, **options, **parameters)
        graph.outlet(
            "/cam/compressed", "sensor_msgs/CompressedImage", listeners=1 + (config != "drone")
        )
        graph.await_pose_listeners(1)
        time.sleep(2)  # before a node publishes any transform, it listens for the vehicle's

    def step(self, image=RIVER, pose=True, also=lambda: None, topic="/thalweg/grid", shaken=True):
        self.time_s += 0.1
        self.graph.send_clock(self.time_s)
        if pose:
            self.graph.send_pose(self.time_s)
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
    wait_for(lambda: bench.step() or "clock ran backwards" in graph.status("grid"))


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
        wait_for(lambda: graph.stamped("/thalweg/scan", bench.time_s))
    wait_for(lambda: has_free(graph))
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

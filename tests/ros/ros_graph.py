"""The installed nodes in their own processes, and a probe that talks to them."""

import signal
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python import get_package_prefix
from rclpy.executors import SingleThreadedExecutor

from helpers import wait_for
from thalweg.geometry.pose import Fix
from thalweg.geometry.rotations import from_euler
from thalweg.mapping.grid import Grid
from thalweg.ros_io import outgoing
from thalweg.ros_io.incoming import POSE_INPUTS, stamp_s
from thalweg_ros.messages import fill, message_class
from thalweg_ros.node import latched

OUTPUTS = {
    "/thalweg/grid": "nav_msgs/OccupancyGrid",
    "/thalweg/scan": "sensor_msgs/LaserScan",
    "/thalweg/spills": "thalweg_msgs/Spill",
    "/thalweg/markers": "visualization_msgs/MarkerArray",
    "/thalweg/spill/segmentation": "thalweg_msgs/Segmentation",
    "/diagnostics": "diagnostic_msgs/DiagnosticArray",
    "/tf": "tf2_msgs/TFMessage",
}


def grid_of(message):
    info = message.info
    cells = np.array(message.data, np.int8).reshape(info.height, info.width)
    corner = (
        round(at / info.resolution) for at in (info.origin.position.y, info.origin.position.x)
    )
    return Grid(cells, *corner, round(info.resolution, 6))


class Graph:
    def __init__(self, folder, listens=True):
        self.folder, self.heard, self.processes = folder, defaultdict(list), {}
        self._context, self._publishers = rclpy.Context(), {}
        self._context.init()
        self.probe = rclpy.create_node("probe", context=self._context)
        for topic, kind in OUTPUTS.items() if listens else ():
            self.listen(topic, kind)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.probe)
        self._is_open = True
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def start(self, *names, **parameters):
        command = ["--ros-args"]
        for name, value in ({"log": self.folder / "spills.gpkg"} | parameters).items():
            command += ["-p", f"{name}:={value}"]
        for name in names:
            program = Path(get_package_prefix("thalweg_ros"), "lib/thalweg_ros", name)
            self.processes[name] = subprocess.Popen([program, *command])

    def stop(self, name):
        process = self.processes.pop(name)
        process.send_signal(signal.SIGINT)
        return process.wait(30)

    def listen(self, topic, kind, qos=100):
        self.probe.create_subscription(message_class(kind), topic, self.heard[topic].append, qos)

    def outlet(self, topic, kind, listeners=0):
        if topic not in self._publishers:
            qos = latched(10) if topic == "/tf_static" else 10
            self._publishers[topic] = self.probe.create_publisher(message_class(kind), topic, qos)
        wait_for(lambda: self._publishers[topic].get_subscription_count() >= listeners, 90)
        return self._publishers[topic]

    def send(self, topic, kind, fields):
        self.outlet(topic, kind).publish(fill(message_class(kind)(), fields))

    def send_clock(self, time_s):
        self.send("/clock", "rosgraph_msgs/Clock", {"clock": outgoing.stamp(time_s)})

    def send_pose(self, time_s, lat=40.0, lon=10.0, yaw_rad=0.0):
        head = outgoing.header(time_s, "base_link")
        attitude = {"header": head, "orientation": outgoing.quaternion(from_euler(0, 0, yaw_rad))}
        self.send(*POSE_INPUTS["fix"][::-1], outgoing.fix(head, Fix(lat, lon, 3)))
        self.send(*POSE_INPUTS["imu"][::-1], attitude)

    def await_pose_listeners(self, count):
        for role in ("fix", "imu"):
            self.outlet(*POSE_INPUTS[role][::-1], count)

    def await_publishers(self, *topics):
        wait_for(lambda: all(map(self.probe.count_publishers, topics)), 90)

    def stamped(self, topic, time_s):
        """The messages heard with that stamp."""
        return [m for m in self.heard[topic] if abs(stamp_s(m, 0) - time_s) < 1e-4]

    def latest_grid(self):
        return grid_of(wait_for(lambda: self.heard["/thalweg/grid"])[-1])

    def statuses(self, node):
        statuses = (each for array in self.heard["/diagnostics"] for each in array.status)
        return [each for each in statuses if each.name == f"thalweg: {node}"]

    def status(self, node):
        return "".join(each.message for each in self.statuses(node)[-1:])

    def figure(self, node, key):
        return next(float(each.value) for each in self.statuses(node)[-1].values if each.key == key)

    def close(self):
        codes = {name: self.stop(name) for name in list(self.processes)}
        self._is_open = False
        self._spinner.join()
        self._executor.shutdown()
        self.probe.destroy_node()
        self._context.shutdown()
        assert not any(codes.values()), codes

    def _spin(self):
        while self._is_open:
            self._executor.spin_once(timeout_sec=0.05)

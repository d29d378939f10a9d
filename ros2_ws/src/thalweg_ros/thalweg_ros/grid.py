"""The occupancy grid node."""

import math
import time
from contextlib import suppress

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.calibration.online import CameraWatch
from thalweg.errors import ThalwegError
from thalweg.geometry.pose import Pose
from thalweg.mapping.grid import Grid
from thalweg.mapping.mapper import Mapper
from thalweg.mapping.scan import free_ranges_m
from thalweg.ros_io import outgoing
from thalweg_ros.messages import segmentation_of
from thalweg_ros.node import NEWEST, FieldPublisher, latched
from thalweg_ros.placed import PlacedNode

_CHECK_S = 0.04
_REPEAT_S = 0.5
_BREAK_SHOWN_S = 5.0


class GridNode(PlacedNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._mapper = Mapper(self.config.grid)
        self._watch = CameraWatch(self.config, self.mount, self.estimator)
        self._break, self._break_s = "", -math.inf
        self._grid = FieldPublisher(self, OccupancyGrid, "grid", latched(1))
        self._scan = FieldPublisher(self, LaserScan, "scan")
        self._scan_frd = FieldPublisher(self, LaserScan, "scan_frd")
        self._mask_s, self._blanked_s = -math.inf, -math.inf
        self._frame_fault, self._pose, self._was_on_odometry = "", Pose(), False
        self.create_subscription(SegmentationMessage, "water/segmentation", self._update, NEWEST)
        self.every(_CHECK_S, self._check)

    def faults(self) -> list[str]:
        placed_by = ("odometry",) if len(self.feed.telemetry.odometry) else ("fix",)
        faults = self.stale_inputs(*placed_by, "imu") + self.unheard_inputs(*placed_by, "odometry")
        faults = list(dict.fromkeys(faults))
        if self.transforms.is_listening:
            faults.append("listening for the vehicle's own transforms")
        if abs(self.tick() - self._mask_s) > self.config.live.timeout_s:
            return ["stale input: no water mask", *faults]
        return faults + [self._frame_fault] * bool(self._frame_fault)

    def warnings(self) -> list[str]:
        is_recent = time.monotonic() - self._break_s < _BREAK_SHOWN_S
        return self._watch.disagreements() + [f"started afresh: {self._break}"] * is_recent

    def figures(self) -> dict[str, object]:
        return {"heading_source": self._pose.heading.source if self._pose.heading else "none"}

    def start_afresh(self) -> None:
        super().start_afresh()
        self._mapper = Mapper(self.config.grid)
        self._note_break("the clock ran backwards")

    def close(self) -> None:
        # Nav2 keeps the last grid for ever.
        self._blank()
        time.sleep(0.1)
        super().close()

    def _update(self, message: SegmentationMessage) -> None:
        water, frame = segmentation_of(message), self.frame_of(message)
        self._mask_s = now_s = self.tick()
        if (on_odometry := len(frame.telemetry.odometry) > 0) != self._was_on_odometry:
            self._mapper = Mapper(self.config.grid)
            self._was_on_odometry = on_odometry
        # A lens that does not fit the image is reported below, as the view's fault.
        with suppress(ThalwegError):
            if len(message.jpeg):
                self._watch.observe(frame, water)
        on_earth = self.estimator.pose_at(frame.telemetry, frame.time_s)
        pose = self._pose = self.estimator.on_map(on_earth, frame.telemetry, frame.time_s)
        view = self.view_of(frame, pose, water.size)
        self.offer_transforms(frame.time_s, pose, view)
        self._frame_fault = self.view_fault or _why_unplaced(pose)
        if abs(now_s - frame.time_s) > self.config.live.max_age_s:
            self._frame_fault = "images are too old, or stamped by another clock"
        if water.blind:
            self._frame_fault = f"blind: {water.blind}"
        if self.faults() or view is None or pose.position_m is None:
            self._blank()
            return
        grid = self._mapper.update(
            water, self._watch.widened(view).moved(*pose.position_m), frame.time_s
        )
        if self._mapper.fault:
            self._note_break(self._mapper.fault)
        self._grid.send(
            outgoing.occupancy_grid(outgoing.header(frame.time_s, self.frames.odom), grid)
        )
        self._blanked_s = -math.inf
        self.count_output(frame.time_s)
        self._send_scans(grid, pose, frame.time_s)

    def _send_scans(self, grid: Grid, pose: Pose, time_s: float) -> None:
        outlets = [outlet for outlet in (self._scan, self._scan_frd) if outlet.is_wanted]
        if outlets and self._mapper.sighting and pose.position_m:
            ranges_m = free_ranges_m(
                grid, self._mapper.sighting, *pose.position_m, pose.body_yaw_rad
            )
            for outlet in outlets:
                clockwise = outlet is self._scan_frd
                head = outgoing.header(time_s, self.frames.base + "_frd" * clockwise)
                outlet.send(
                    outgoing.laser_scan(head, ranges_m, self.config.grid.size_m / 2, clockwise)
                )

    def _note_break(self, why: str) -> None:
        self._break, self._break_s = why, time.monotonic()

    def _check(self) -> None:
        if self.faults() and time.monotonic() - self._blanked_s > _REPEAT_S:
            self._blank()

    def _blank(self) -> None:
        self._mapper.rolling.withdraw_free()
        grid = self._mapper.rolling.snapshot(math.inf)
        self._grid.send(
            outgoing.occupancy_grid(outgoing.header(self.now_s(), self.frames.odom), grid)
        )
        self._blanked_s = time.monotonic()


def _why_unplaced(pose: Pose) -> str:
    if pose.position_m is None:
        return "the GPS position jumped" if pose.has_jumped else "no position at the image's time"
    return "" if pose.heading else "no heading or attitude at the image's time"

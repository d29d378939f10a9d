"""The occupancy grid node."""

import math
import threading
import time

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.pipeline.grid_half import GridHalf, GridState, MappingJob
from thalweg.pipeline.localizer import Localizer
from thalweg.ros_io import outgoing
from thalweg_ros.messages import perceived_of
from thalweg_ros.node import NEWEST, FieldPublisher, ThalwegNode, latched
from thalweg_ros.pose_inputs import DEFAULT_LOG, PoseInputs, origin_file
from thalweg_ros.transforms import LISTEN_FIRST_S, Transforms
from thalweg_ros.worker import LatestWorker

_WATCHDOG_S = 0.05
_REPEAT_S = 0.5


class GridNode(ThalwegNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        localizer = Localizer(
            self.config, origin=origin_file(self, self.setting("log", DEFAULT_LOG))
        )
        self._half = GridHalf(self.config, localizer)
        self._inputs, self._transforms = PoseInputs(self, localizer), Transforms(self, localizer)
        self._grid = FieldPublisher(self, OccupancyGrid, "grid", latched(1))
        self._scan = FieldPublisher(self, LaserScan, "scan")
        self._scan_frd = FieldPublisher(self, LaserScan, "scan_frd")
        # Held from each decision until it is sent, so that no older grid can follow a withdrawal.
        self._sending = threading.Lock()
        self._blanked_s, self._heading_source = -math.inf, "none"
        # Mapping has its own thread, so that the sensors and the watchdog never wait for it.
        self._worker: LatestWorker[MappingJob] = LatestWorker(self._map)
        self.helpers.append(self._worker)
        self._starter = self.every(LISTEN_FIRST_S, self._start)
        self.every(_WATCHDOG_S, self.check)

    def check(self) -> None:
        with self._sending:
            state = self._half.tick(now_s := self.now_s())
            self.health.note(now_s, state.faults, state.is_usable)
            if state.is_withdrawn and time.monotonic() - self._blanked_s > _REPEAT_S:
                self._send_grid(state, now_s)

    def figures(self) -> dict[str, object]:
        return {"drops": self._worker.drops, "heading_source": self._heading_source}

    def close(self) -> None:
        self._worker.close()
        # Nav2 keeps the last grid for ever.
        self._send_grid(self._half.tick(math.inf), self.now_s())
        time.sleep(0.1)
        super().close()

    def _start(self) -> None:
        """By now it is known whether the vehicle has a frame of its own for the grid to be in."""
        self.destroy_timer(self._starter)
        self.listen(SegmentationMessage, "water/segmentation", self._hear, NEWEST)

    def _hear(self, message: SegmentationMessage) -> None:
        now_s = self.now_s()
        job = self._half.admit(perceived_of(message, self._inputs.calibrated, now_s), now_s)
        heading = job.placement.pose.heading
        self._heading_source = heading.source if heading else "none"
        self._worker.offer(job)

    def _map(self, job: MappingJob) -> None:
        mapped = self._half.map(job)
        with self._sending:
            state = self._half.accept(mapped, now_s := self.now_s())
            self._send_grid(state, state.time_s)
            self._send_scans(state)
            self.health.note(now_s, state.faults, state.is_usable)
        self._transforms.offer(job.water.frame.time_s, job.placement)
        if not state.is_withdrawn:
            self.count_output(state.time_s)

    def _send_grid(self, state: GridState, time_s: float) -> None:
        self._grid.send(
            outgoing.occupancy_grid(outgoing.header(time_s, self.frames.odom), state.grid)
        )
        self._blanked_s = time.monotonic() if state.is_withdrawn else -math.inf

    def _send_scans(self, state: GridState) -> None:
        for publisher, suffix in ((self._scan, ""), (self._scan_frd, "_frd")):
            if state.scan and publisher.is_wanted:
                head = outgoing.header(state.time_s, self.frames.base + suffix)
                publisher.send(outgoing.laser_scan(head, state.scan, clockwise=bool(suffix)))

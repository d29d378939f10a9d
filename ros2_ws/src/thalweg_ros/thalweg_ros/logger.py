"""The spill logger node."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from thalweg_msgs.msg import Segmentation as SegmentationMessage
from thalweg_msgs.msg import Spill as SpillMessage
from visualization_msgs.msg import MarkerArray

from thalweg.errors import ThalwegError
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
from thalweg.ros_io import outgoing
from thalweg.ros_io.incoming import stamp_s
from thalweg.ros_io.markers import RecentSpills, markers
from thalweg.sources.recording import Frame
from thalweg.spills.recorder import SpillRecorder
from thalweg.spills.schema import UnwritableLogError
from thalweg_ros.messages import segmentation_of
from thalweg_ros.node import NEWEST, SENSOR, FieldPublisher, latched
from thalweg_ros.placed import PlacedNode
from thalweg_ros.worker import LatestWorker

Job = tuple[Frame, Segmentation, View | None, Pose, Pose]


class LoggerNode(PlacedNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._path = Path(self.setting("log", "~/thalweg/spills.gpkg")).expanduser()
        self._recorder: SpillRecorder | None = None
        self._events = FieldPublisher(self, SpillMessage, "spills", latched(100))
        self._markers = FieldPublisher(self, MarkerArray, "markers", latched(1))
        self._marked, self._logged_ids = RecentSpills(), set[int]()
        self._mask_s, self._log_fault, self._has_fix = -math.inf, "", False
        self._water: SegmentationMessage | None = None
        # A full disk must not stop the nodes that share this process.
        try:
            self._opened()
        except UnwritableLogError as error:
            self._log_fault = str(error)
        if self.config.vehicle == "boat":
            self.create_subscription(SegmentationMessage, "water/segmentation", self._keep, NEWEST)
        self._worker: LatestWorker[Job] = LatestWorker(self._log)
        self.helpers.append(self._worker)
        self.create_subscription(SegmentationMessage, "spill/segmentation", self._hear_mask, SENSOR)

    def faults(self) -> list[str]:
        is_stale = abs(self.tick() - self._mask_s) > 1 + 2 / self.config.spills.rate_hz
        faults = ["stale input: no spill mask" * is_stale, self._log_fault]
        return [fault for fault in faults if fault]

    def warnings(self) -> list[str]:
        unplaced = ["" if self._has_fix else "no fix: spills get no position", self.view_fault]
        stale = self.stale_inputs("fix", "imu", "gimbal", "height")
        return [warning for warning in unplaced if warning] + stale + self.unheard_inputs("fix")

    def figures(self) -> dict[str, object]:
        return {"drops": self._worker.drops, "spills": len(self._logged_ids), "log": self._path}

    def close(self) -> None:
        super().close()
        if self._recorder:
            with suppress(UnwritableLogError):
                self._recorder.close()

    def _opened(self) -> SpillRecorder:
        self._recorder = self._recorder or SpillRecorder(self._path, self.config.spills)
        return self._recorder

    def _keep(self, water: SegmentationMessage) -> None:
        self._water = water

    def _hear_mask(self, message: SegmentationMessage) -> None:
        spill, frame = segmentation_of(message), self.frame_of(message)
        if self._water and abs(stamp_s(self._water, 0) - frame.time_s) < self.config.live.max_age_s:
            spill = replace(spill, water=segmentation_of(self._water).classes_at(spill.size))
        on_earth = self.estimator.pose_at(frame.telemetry, frame.time_s)
        on_map = self.estimator.on_map(on_earth, frame.telemetry, frame.time_s)
        self._mask_s, self._has_fix = self.tick(), on_earth.fix is not None
        # On a boat the grid node does this, at every frame.
        if self.config.vehicle != "boat":
            self.offer_transforms(frame.time_s, on_map, self.view_of(frame, on_map, spill.size))
        self._worker.offer(
            (frame, spill, self.view_of(frame, on_earth, spill.size), on_earth, on_map)
        )

    def _log(self, job: Job) -> None:
        frame, mask, view, on_earth, on_map = job
        try:
            written, self._log_fault = self._opened().observe(frame, mask, view, on_earth), ""
        except ThalwegError as error:
            written, self._log_fault = [], str(error)
        for spill, replaces in written:
            self._marked.add(spill, replaces)
            self._logged_ids = self._logged_ids.difference(replaces) | {spill.id}
            self._events.send(outgoing.spill_event(self.frames, spill, replaces))
        # Each time, because the odometry frame drifts against the Earth.
        if self._marked.spills and on_earth.fix:
            head = outgoing.header(frame.time_s, self.frames.odom)
            self._markers.send(markers(head, self._marked.spills, on_earth, on_map))
        self.count_output(frame.time_s)

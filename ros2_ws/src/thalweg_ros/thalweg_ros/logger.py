"""The spill logger node."""

from pathlib import Path

from thalweg_msgs.msg import Segmentation as SegmentationMessage
from thalweg_msgs.msg import Spill as SpillMessage
from visualization_msgs.msg import MarkerArray

from thalweg.errors import ThalwegError
from thalweg.pipeline.localizer import Localizer
from thalweg.pipeline.spill_half import LoggingJob, SpillHalf
from thalweg.ros_io import outgoing
from thalweg.ros_io.markers import RecentSpills, markers
from thalweg_ros.messages import perceived_of
from thalweg_ros.node import SENSOR, FieldPublisher, ThalwegNode, latched
from thalweg_ros.pose_inputs import DEFAULT_LOG, PoseInputs, origin_file
from thalweg_ros.transforms import Transforms
from thalweg_ros.worker import LatestWorker


class LoggerNode(ThalwegNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        log, self._is_boat = self.setting("log", DEFAULT_LOG), self.config.vehicle == "boat"
        self._path = Path(log).expanduser()
        # On a boat the grid node owns the map's frame, and this one follows its transform.
        origin = None if self._is_boat else origin_file(self, log)
        self._localizer = localizer = Localizer(self.config, origin=origin)
        self._half = SpillHalf(self.config, localizer, self._path)
        self._inputs, self._transforms = PoseInputs(self, localizer), Transforms(self, localizer)
        self._events = FieldPublisher(self, SpillMessage, "spills", latched(100))
        self._markers = FieldPublisher(self, MarkerArray, "markers", latched(1))
        self._recent = RecentSpills()
        self._worker: LatestWorker[LoggingJob | None] = LatestWorker(self.guarded(self._log), True)
        self.helpers.append(self._worker)
        self._worker.offer(None)
        if self._is_boat:
            self.listen(SegmentationMessage, "water/segmentation", self._hear_water, SENSOR)
        self.listen(SegmentationMessage, "spill/segmentation", self._hear_spill, SENSOR)

    def check(self) -> None:
        self._pass_on(now_s := self.now_s())
        self.health.note(now_s, self._half.faults(now_s))

    def figures(self) -> dict[str, object]:
        return {"drops": self._worker.drops, "spills": len(self._half.events), "log": self._path}

    def close(self) -> None:
        for job in self._half.jobs(self.now_s(), may_wait=False):
            self._worker.offer(job)
        self._worker.close()
        try:
            self._half.close()
        except ThalwegError as error:
            self.get_logger().error(str(error))
        super().close()

    def _hear_water(self, message: SegmentationMessage) -> None:
        """The same masks and readings as the grid node's give the same poses."""
        water = perceived_of(message, self._inputs.calibrated, now_s := self.now_s())
        self._localizer.locate(water)
        self._half.add_water(water)
        self._pass_on(now_s)

    def _hear_spill(self, message: SegmentationMessage) -> None:
        now_s = self.now_s()
        self._half.add(perceived_of(message, self._inputs.calibrated, now_s), now_s)
        self._pass_on(now_s)

    def _pass_on(self, now_s: float) -> None:
        for job in self._half.jobs(now_s):
            if not self._is_boat:
                frame, size = job.spill.frame, job.spill.mask.size
                placement = self._localizer.place_on_map(frame, job.estimate, size)
                self._transforms.offer(frame.time_s, placement)
            self._worker.offer(job)

    def _log(self, job: LoggingJob | None) -> None:
        for spill, replaces in self._half.record(job):
            self._recent.add(spill, replaces)
            self._events.send(outgoing.spill_event(self.frames, spill, replaces))
        if job is None:
            return
        self.health.note(now_s := self.now_s(), self._half.faults(now_s))
        time_s, estimate = job.spill.frame.time_s, job.estimate
        # Each time, because the odometry frame drifts against the Earth.
        if self._recent.spills and estimate.on_earth.fix:
            head = outgoing.header(time_s, self.frames.odom)
            self._markers.send(
                markers(head, self._recent.spills, estimate.on_earth, estimate.on_map)
            )
        self.count_output(time_s)

"""The camera node."""

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from thalweg.errors import ThalwegError
from thalweg.faults import Fault, FaultKind
from thalweg.localization.mount import CameraMount
from thalweg.ros_io import outgoing
from thalweg.scaling import fit_within
from thalweg.sources.live.camera import LiveCamera
from thalweg.sources.live.feeds import Capture, feed_for
from thalweg.sources.recording import Frame
from thalweg_ros.node import FieldPublisher, ThalwegNode
from thalweg_ros.worker import LatestWorker


class CameraNode(ThalwegNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._mount, self._lens_fault = CameraMount(self.config), ""
        self._reconnections = 0
        connect = feed_for(self.config.live, self._mount.calibrated_size, self.now_s)
        self._image = FieldPublisher(self, Image, "image")
        self._compressed = FieldPublisher(self, CompressedImage, "image/compressed")
        self._info = FieldPublisher(self, CameraInfo, "camera_info")
        self._sender = LatestWorker(self._send)
        self._camera = LiveCamera(connect, self._date)
        self.helpers += [self._camera, self._sender]

    def check(self) -> None:
        problems = {FaultKind.NO_IMAGE: self._camera.problem, FaultKind.CAMERA: self._lens_fault}
        if self._reconnections != self._camera.reconnections and not self._camera.problem:
            problems[FaultKind.NO_IMAGE] = "the camera had to be connected again"
        self._reconnections = self._camera.reconnections
        self.health.note(self.now_s(), [Fault(kind, why) for kind, why in problems.items() if why])

    def figures(self) -> dict[str, object]:
        return {
            "drops": self._sender.drops,
            "damaged": self._camera.damaged,
            "reconnections": self._camera.reconnections,
        }

    def _date(self, capture: Capture, queued_s: float) -> None:
        captured_s = capture.captured_s or self.now_s() - queued_s - self.config.live.latency_s
        self._sender.offer(Frame(captured_s, capture.size, capture.picture, "the camera"))

    def _send(self, frame: Frame) -> None:
        try:
            lens, self._lens_fault = self._mount.known_lens(frame), ""
        except ThalwegError as error:
            lens, self._lens_fault = None, str(error)
        size = fit_within(frame.size, self.config.live.long_side_px)
        head, pixels = outgoing.header(frame.time_s, self.frames.camera), frame.picture(size)
        self._info.send(outgoing.camera_info(head, size, lens))
        self._image.send(outgoing.image(head, pixels))
        if self._compressed.is_wanted:
            self._compressed.send(outgoing.compressed_image(head, pixels))
        self.count_output(frame.time_s)

"""The water and spill segmenter nodes. The node's name is its task."""

import math
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.arrays import Image as Pixels
from thalweg.calibration import online as camera_watch
from thalweg.errors import UnreadableImageError
from thalweg.geometry.view import View
from thalweg.inference.borrowing import Borrowing
from thalweg.inference.freezing import FreezeDetector
from thalweg.inference.segmenter import Segmenter
from thalweg.inference.segmentation import Context
from thalweg.inference.segmentation import Segmentation
from thalweg.inference.segmentation import survey_of
from thalweg.pipeline.perception import RateLimiter
from thalweg.reporting import drawing
from thalweg.ros_io import outgoing
from thalweg.ros_io.incoming import IMAGE_TYPES, image_of, stamp_s
from thalweg.scaling import fit_within, scale_image
from thalweg.sources.images import jpeg
from thalweg.spills.evidence import LONG_SIDE_PX
from thalweg_ros.horizon import Horizon
from thalweg_ros.messages import message_class, segmentation_fields, segmentation_of
from thalweg_ros.node import NEWEST, FieldPublisher, ThalwegNode
from thalweg_ros.worker import LatestWorker

_OVERLAY_PX = 640
_SILENCE_S = 1.0

Job = tuple[Any, float, View | None]


class SegmenterNode(ThalwegNode):
    def __init__(self, task: str) -> None:
        super().__init__(task)
        self._task, self._topic = task, self.setting("image", "/thalweg/image")
        # The spill model keeps to one core and gives way, so that it never holds up the grid.
        threads, niceness = (1, 5) if task == "spill" else (0, 0)
        self._segmenter = Segmenter.for_task(self.config, task, threads)
        others = set(self.config.tasks) - {"water", "spill"} if task == "spill" else ()
        self._others = {other: Segmenter.for_task(self.config, other, threads) for other in others}
        self._horizon = Horizon(self) if self._segmenter.model.card.horizon else None
        self._pace = RateLimiter(self.config.spills.rate_hz) if task == "spill" else None
        self._freezing, self._glimpses = FreezeDetector(), RateLimiter(camera_watch.RATE_HZ)
        self._borrowing = Borrowing()
        self._context: Context | None = None
        self._result = FieldPublisher(self, SegmentationMessage, f"{task}/segmentation")
        self._mask = FieldPublisher(self, Image, f"{task}/mask")
        draws = task == "water" or self.config.vehicle != "boat"
        self._overlay = FieldPublisher(self, Image, "overlay") if draws else None
        self._spill: Segmentation | None = None
        if task == "water":
            self.create_subscription(SegmentationMessage, "spill/segmentation", self._keep, NEWEST)
        self._heard_s, self._fault, self._is_listening = -math.inf, "", False
        self._worker: LatestWorker[Job] = LatestWorker(self._segment, niceness)
        self.helpers.append(self._worker)
        self.every(0.25, self._listen)

    def faults(self) -> list[str]:
        if abs(self.now_s() - self._heard_s) > _SILENCE_S:
            return [f"stale input: no image on {self._topic}"]
        return [self._fault] if self._fault else []

    def warnings(self) -> list[str]:
        caution = self._segmenter.runtime.caution
        return [caution] if caution else []

    def figures(self) -> dict[str, object]:
        return {"drops": self._worker.drops, "runtime": self._segmenter.runtime.name}

    def close(self) -> None:
        super().close()
        for segmenter in (self._segmenter, *self._others.values()):
            segmenter.close()

    def _listen(self) -> None:
        """Waits to see whether the camera sends Image or CompressedImage."""
        if not self._is_listening:
            offers = self.get_publishers_info_by_topic(self._topic)
            for kind in [offer.topic_type for offer in offers if offer.topic_type in IMAGE_TYPES][
                :1
            ]:
                self.create_subscription(message_class(kind), self._topic, self._hear, NEWEST)
                self._is_listening = True

    def _hear(self, image: Any) -> None:
        self._heard_s = self.now_s()
        captured_s = stamp_s(image, self._heard_s)
        if self._pace is None or self._pace.is_due(captured_s):
            view = (
                self._horizon.view_at(captured_s, self._segmenter.size) if self._horizon else None
            )
            self._worker.offer((image, captured_s, view))

    def _keep(self, spill: SegmentationMessage) -> None:
        self._spill = segmentation_of(spill)

    def _with_others(self, spill: Segmentation, pixels: Pixels) -> Segmentation:
        found = {task: segmenter.segment(pixels) for task, segmenter in self._others.items()}
        return survey_of(found | {"spill": spill}) or spill

    def _segment(self, job: Job) -> None:
        message, captured_s, view = job
        try:
            pixels = image_of(message)
        except UnreadableImageError as error:
            self._fault = f"{self._topic}: {error}"
            return
        may_borrow = self._task == "water" and self._borrowing.is_allowed(captured_s)
        found = self._segmenter.segment(pixels, view, self._context if may_borrow else None)
        self._context, size = found.context, (pixels.shape[1], pixels.shape[0])
        if (judged := self._freezing.judged(found, captured_s)) is None:
            return
        found = judged if self._task == "water" else self._with_others(judged, pixels)
        self._fault = f"blind: {found.blind}" if found.blind else ""
        head = outgoing.header(captured_s, message.header.frame_id)
        fields = segmentation_fields(head, size, found)
        if self._task == "spill" and (found.classes.any() or np.any(found.waste)):
            fields["jpeg"] = jpeg(scale_image(pixels, fit_within(size, LONG_SIDE_PX)))
        if self._task == "water" and self._glimpses.is_due(captured_s):
            fields["jpeg"] = jpeg(scale_image(pixels, found.size))
        self._result.send(fields)
        self.count_output(captured_s)
        if self._mask.is_wanted:
            self._mask.send(outgoing.image(head, found.classes_at(size)))
        if self._overlay and self._overlay.is_wanted:
            layers = (found, self._spill) if self._task == "water" else (None, found)
            picture = scale_image(pixels, fit_within(size, _OVERLAY_PX))
            self._overlay.send(outgoing.image(head, drawing.overlay(picture, *layers)))

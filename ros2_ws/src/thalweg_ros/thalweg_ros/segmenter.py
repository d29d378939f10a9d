"""The water and spill segmenter nodes."""

import time
from dataclasses import replace
from functools import cache

import numpy as np
from sensor_msgs.msg import Image
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.faults import Fault, FaultKind, blindness
from thalweg.inference.cpu import usable_cores
from thalweg.inference.segmentation import Segmentation
from thalweg.inference.segmenter import Segmenter
from thalweg.pipeline.localizer import Localizer
from thalweg.pipeline.perception import (
    Perceived,
    Perception,
    WaterPerception,
    spill_mask,
    water_mask,
)
from thalweg.reporting import drawing
from thalweg.ros_io import outgoing
from thalweg.ros_io.outgoing import Fields
from thalweg.scaling import fit_within
from thalweg.sources.images import jpeg
from thalweg.sources.recording import Frame
from thalweg.spills.evidence import LONG_SIDE_PX
from thalweg_ros.image_input import ImageInput
from thalweg_ros.messages import segmentation_fields, segmentation_of
from thalweg_ros.node import NEWEST, FieldPublisher, ThalwegNode
from thalweg_ros.pose_inputs import PoseInputs

_OVERLAY_PX = 640
# Of the time between two water masks, the share in which the same frame goes on to the grid.
_WATER_FIRST_SHARE = 0.35


class SegmenterNode(ThalwegNode):
    """The node's name is its task."""

    perception: Perception

    def __init__(self, task: str) -> None:
        super().__init__(task)
        self._task = task
        self.segmenters: dict[str, Segmenter] = {}
        self._result = FieldPublisher(self, SegmentationMessage, f"{task}/segmentation")
        self._mask = FieldPublisher(self, Image, f"{task}/mask")
        draws = task == "water" or self.config.vehicle != "boat"
        self._overlay = FieldPublisher(self, Image, "overlay") if draws else None
        self._faults: list[Fault] = []
        self._images = ImageInput(self, lambda time_s: self.perception.is_due(time_s), self._work)

    def segment(self, frame: Frame, head: Fields) -> None:
        """Runs the models on the worker's thread, and gives what they find to `send`."""
        raise NotImplementedError

    def send(self, seen: Perceived, head: Fields, more: Fields) -> None:
        self._result.send(segmentation_fields(head, seen) | more)
        self.count_output(seen.frame.time_s)
        self._faults = [blindness(why) for why in [seen.mask.blind] if why]
        if self._mask.is_wanted:
            self._mask.send(outgoing.image(head, seen.mask.classes_at(seen.frame.size)))

    def draw(
        self, frame: Frame, head: Fields, water: Segmentation | None, spill: Segmentation | None
    ) -> None:
        if self._overlay and self._overlay.is_wanted:
            picture = frame.picture(fit_within(frame.size, _OVERLAY_PX))
            self._overlay.send(outgoing.image(head, drawing.overlay(picture, water, spill)))

    def check(self) -> None:
        now_s = self.now_s()
        faults = self._images.faults(now_s, self._faults)
        if caution := self.segmenters[self._task].runtime.caution:
            faults = [*faults, Fault(FaultKind.RUNTIME, caution, is_error=False)]
        self.health.note(now_s, faults)

    def figures(self) -> dict[str, object]:
        return {"drops": self._images.drops, "runtime": self.segmenters[self._task].runtime.name}

    def close(self) -> None:
        super().close()
        for segmenter in self.segmenters.values():
            segmenter.close()

    def _work(self, frame: Frame, frame_id: str) -> None:
        frame = replace(frame, picture=cache(frame.picture))
        self.segment(frame, outgoing.header(frame.time_s, frame_id))
        self.check()


class WaterNode(SegmenterNode):
    perception: WaterPerception

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.perception = WaterPerception(self.config)
        self.segmenters["water"] = model = Segmenter.for_task(self.config, "water")
        # It only needs to know roughly where the horizon is. The grid node assumes nothing.
        self._localizer = Localizer(self.config, may_assume=True)
        self._inputs = PoseInputs(
            self, self._localizer, ["imu"] if model.model.card.horizon else []
        )
        self._spill: Segmentation | None = None
        self.listen(SegmentationMessage, "spill/segmentation", self._keep, NEWEST)

    def segment(self, frame: Frame, head: Fields) -> None:
        frame = self._inputs.calibrated(frame)
        model, roll_deg = self.segmenters["water"], self.config.camera.roll_deg
        mask = water_mask(frame, model, self._localizer.tilted_view, roll_deg)
        if seen := self.perception.judge(frame, mask):
            seen = self.perception.righted(seen, model)
            self.send(seen, head, {})
            self.draw(frame, head, seen.mask, self._spill)
            self.perception.track(seen, self._localizer.level_view(frame, mask.size))

    def _keep(self, spill: SegmentationMessage) -> None:
        self._spill = segmentation_of(spill)


class SpillNode(SegmenterNode):
    """It works between two water masks and gives way, so that it does not hold up the grid."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.perception = Perception(self.config.spills.rate_hz)
        for task in self.config.tasks:
            if task != "water":
                self.segmenters[task] = Segmenter.for_task(
                    self.config, task, min(usable_cores(), 2)
                )

    def segment(self, frame: Frame, head: Fields) -> None:
        if self.config.vehicle == "boat":
            time.sleep(_WATER_FIRST_SHARE / self.config.grid.rate_hz)
        if seen := self.perception.judge(frame, spill_mask(frame, self.segmenters)):
            evidence = {}
            if seen.mask.classes.any() or np.any(seen.mask.waste):
                evidence["jpeg"] = jpeg(frame.picture(fit_within(frame.size, LONG_SIDE_PX)))
            self.send(seen, head, evidence)
            self.draw(frame, head, None, seen.mask)

"""Between the library's plain fields and rclpy's messages."""

import importlib
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.arrays import Image
from thalweg.calibration.tracking import CameraMotion
from thalweg.geometry.motion import Motion
from thalweg.inference.segmentation import Segmentation
from thalweg.pipeline.perception import Perceived
from thalweg.ros_io.images import image_of
from thalweg.ros_io.incoming import stamp_s
from thalweg.ros_io.outgoing import Fields
from thalweg.scaling import scale_image
from thalweg.sources.camera_topic import LIVE_IMAGE
from thalweg.sources.recording import Frame, Size, no_picture

_PLANES = ("classes", "confidence", "waste", "water")
_TYPE_CODES = {"uint8": "B", "int8": "b", "uint32": "I", "float32": "f", "float64": "d"}


def message_class(name: str) -> Any:
    package, *_, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def fill(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        present = getattr(message, name)
        if isinstance(value, dict):
            fill(present, value)
        elif isinstance(value, list):
            kind = message.get_fields_and_field_types()[name].removeprefix("sequence<")[:-1]
            present.extend(fill(message_class(kind)(), each) for each in value)
        elif isinstance(present, array):
            # One copy; rclpy checks anything but an array element by element.
            block = array(_TYPE_CODES[value.dtype.name])
            block.frombytes(np.ascontiguousarray(value).view(np.uint8).data)
            setattr(message, name, block)
        else:
            setattr(message, name, value)
    return message


def segmentation_fields(head: Fields, seen: Perceived) -> Fields:
    mask, motion = seen.mask, dict[str, Any](is_awaited=seen.awaits_motion)
    if moved := seen.motion:
        motion |= {"start_s": moved.start_s, "end_s": moved.end_s}
        motion["start_from_end"] = moved.motion.start_from_end.ravel()
        motion["travel"] = np.empty(0) if moved.motion.travel is None else moved.motion.travel
    return {
        "header": head,
        "image_width": seen.frame.size[0],
        "image_height": seen.frame.size[1],
        "width": mask.size[0],
        "height": mask.size[1],
        "blind": mask.blind or "",
        "motion": motion,
        "turns": seen.turns,
    } | {name: plane.ravel() for name in _PLANES if (plane := getattr(mask, name)) is not None}


def segmentation_of(message: SegmentationMessage) -> Segmentation:
    planes: dict[str, Any] = {
        name: np.frombuffer(plane, np.uint8).reshape(message.height, message.width)
        for name in _PLANES
        if len(plane := getattr(message, name))
    }
    return Segmentation(blind=message.blind or None, **planes)


def perceived_of(
    message: SegmentationMessage, calibrated: Callable[[Frame], Frame], now_s: float
) -> Perceived:
    def picture(size: Size) -> Image:
        return scale_image(image_of(CompressedImage(format="jpeg", data=message.jpeg)), size)

    size, moved, motion = (message.image_width, message.image_height), message.motion, None
    shown = picture if len(message.jpeg) else no_picture
    frame = calibrated(Frame(stamp_s(message, now_s), size, shown, LIVE_IMAGE))
    if len(moved.start_from_end):
        turn = np.reshape(moved.start_from_end, (3, 3))
        travel = np.array(moved.travel) if len(moved.travel) else None
        motion = CameraMotion(moved.start_s, moved.end_s, Motion(turn, travel))
    return Perceived(frame, segmentation_of(message), motion, moved.is_awaited, turns=message.turns)

"""Between the library's plain fields and rclpy's messages."""

import importlib
from array import array
from typing import Any

import numpy as np
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.inference.segmentation import Segmentation
from thalweg.ros_io.outgoing import Fields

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


def segmentation_fields(head: Fields, image_size: tuple[int, int], found: Segmentation) -> Fields:
    return {
        "header": head,
        "image_width": image_size[0],
        "image_height": image_size[1],
        "width": found.size[0],
        "height": found.size[1],
        "classes": found.classes.ravel(),
        "confidence": found.confidence.ravel(),
        "blind": found.blind or "",
        "is_borrowed": found.is_borrowed,
    } | {name: plane.ravel() for name in _PLANES[2:] if (plane := getattr(found, name)) is not None}


def segmentation_of(message: SegmentationMessage) -> Segmentation:
    planes: dict[str, Any] = {
        name: np.frombuffer(plane, np.uint8).reshape(message.height, message.width)
        for name in _PLANES
        if len(plane := getattr(message, name))
    }
    return Segmentation(blind=message.blind or None, is_borrowed=message.is_borrowed, **planes)

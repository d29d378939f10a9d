"""Checks what a user's program hands to the API."""

import math
from numbers import Real

import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.errors import InputError

_SMALLEST_SIDE_PX = 16
# In seconds this is the year 5138, and in milliseconds 1973.
_LATEST_S = 1e11


def require_rgb(rgb: object) -> Image:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise InputError(f"rgb should be a uint8 array, rows x columns x 3, not {_described(rgb)}")
    _require_room("rgb", rgb)
    return np.ascontiguousarray(rgb)


def require_water(water: object, image: Image | None) -> Mask:
    if not isinstance(water, np.ndarray) or water.dtype != bool or water.ndim != 2:
        raise InputError(
            "water should be a bool array, rows x columns, that is True on water "
            f"(such as mask.classes == 1), not {_described(water)}"
        )
    if image is not None and water.shape != image.shape[:2]:
        raise InputError(
            f"water has the shape {water.shape}, but rgb has {image.shape[:2]}; "
            "give the mask at the image's size"
        )
    _require_room("water", water)
    return np.ascontiguousarray(water)


def require_time(name: str, seconds: object) -> float:
    time_s = require_number(name, seconds)
    if not math.isfinite(time_s):
        raise InputError(f"{name} is {time_s}; it should be a time in seconds")
    if abs(time_s) > _LATEST_S:
        raise InputError(f"{name} is {time_s:.0f}; give seconds, not milliseconds or nanoseconds")
    return time_s


def require_number(name: str, value: object, limit: float = math.inf) -> float:
    """NaN passes: it is how a sensor says that it does not know."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise InputError(f"{name} should be a number, not {_described(value)}")
    if abs(number := float(value)) > limit:
        raise InputError(f"{name} is {number:g}; it should be from {-limit:g} to {limit:g}")
    return number


def _require_room(name: str, pixels: Mask) -> None:
    if min(pixels.shape[:2]) < _SMALLEST_SIDE_PX:
        raise InputError(
            f"{name} has the shape {pixels.shape}; it needs {_SMALLEST_SIDE_PX} px a side or more"
        )


def _described(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} of shape {value.shape}"
    return "None" if value is None else f"a {type(value).__name__}"

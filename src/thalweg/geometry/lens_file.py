"""Reads a lens from a ROS camera_info YAML file or a Gyroflow profile."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import ThalwegError, require_file
from thalweg.geometry.lens import Lens
from thalweg.settings_file import read_yaml

_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")
_FISHEYE_MODELS = ("equidistant", "fisheye", "opencv_fisheye")


def load_lens(path: Path) -> Lens:
    require_file(path)
    try:
        if path.suffix.lower() == ".json":
            return _from_gyroflow(json.loads(path.read_bytes()))
        if path.read_bytes().startswith(b"%YAML:"):
            raise ValueError("is OpenCV's own format; give a ROS camera_info or Gyroflow file")
        return _from_camera_info(read_yaml(path))
    except KeyError as error:
        raise ThalwegError(f"{path}: not a calibration: it has no {error.args[0]}") from None
    except TypeError:
        raise ThalwegError(f"{path}: not a ROS camera_info file or a Gyroflow profile") from None
    except ValueError as error:
        raise ThalwegError(f"{path}: {error}") from None


def lens_from_intrinsics(
    width: int, height: int, matrix: Any, model: str, coefficients: Sequence[float]
) -> Lens:
    """From CameraInfo's fields. Raises ValueError if they describe no usable lens."""
    numbers, distortion = np.array(matrix, float).ravel(), tuple(map(float, coefficients))
    if len(numbers) != 9 or not np.isfinite([*numbers, *distortion]).all():
        raise ValueError("the camera matrix should be nine numbers")
    fx, _, cx, _, fy, cy = numbers[:6].tolist()
    if min(fx, fy) <= 0 or not (0 < cx < width and 0 < cy < height):
        raise ValueError("the focal length or the centre is impossible: is it calibrated?")
    if model not in _PINHOLE_MODELS + _FISHEYE_MODELS:
        raise ValueError(f"the distortion model {model!r} is not supported")
    fisheye = model in _FISHEYE_MODELS
    most = 4 if fisheye else 8
    if any(distortion[most:]):
        raise ValueError(f"{model} takes at most {most} distortion coefficients")
    kind = "fisheye" if fisheye else "pinhole"
    return Lens(int(width), int(height), fx, fy, cx, cy, kind, distortion[:most])  # type: ignore[arg-type]


def _from_camera_info(info: Any) -> Lens:
    for name in ("camera_matrix", "distortion_coefficients"):
        count, table = len(info[name]["data"]), info[name]
        if "cols" in table and count != (stated := table.get("rows", 1) * table["cols"]):
            raise ValueError(f"{name} has {count} numbers, not {stated}; are there decimal commas?")
    return lens_from_intrinsics(
        info["image_width"],
        info["image_height"],
        info["camera_matrix"]["data"],
        info.get("distortion_model", "plumb_bob"),
        info["distortion_coefficients"]["data"],
    )


def _from_gyroflow(profile: Any) -> Lens:
    size, fitted = profile["calib_dimension"], profile["fisheye_params"]
    stretches = [profile.get(f"input_{way}_stretch") or 1 for way in ("horizontal", "vertical")]
    if profile.get("digital_lens") or stretches != [1, 1]:
        raise ValueError("stretched modes such as SuperView are not supported; record in Wide")
    model = profile.get("distortion_model") or "opencv_fisheye"
    return lens_from_intrinsics(
        size["w"],
        size["h"],
        fitted["camera_matrix"],
        "rational_polynomial" if model == "opencv_standard" else model,
        fitted["distortion_coeffs"],
    )

"""Reads a lens from a ROS camera_info YAML file or a Gyroflow profile."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import ThalwegError, require_file
from thalweg.geometry.camera_info import CameraInfo, Numbers
from thalweg.geometry.lens import Lens
from thalweg.settings_file import read_yaml


def load_lens(path: Path) -> Lens:
    """Of the raw image."""
    return load_calibration(path).lens()


def load_calibration(path: Path) -> CameraInfo:
    """Refuses one that is impossible."""
    require_file(path)
    try:
        if path.read_bytes().startswith(b"%YAML:"):
            raise ValueError("is OpenCV's own format; give a ROS camera_info or Gyroflow file")
        if path.suffix.lower() == ".json":
            calibration = _from_gyroflow(str(path), json.loads(path.read_bytes()))
        else:
            calibration = _from_camera_info(str(path), read_yaml(path))
        calibration.lens()
        return calibration
    except KeyError as error:
        raise ThalwegError(f"{path}: not a calibration: it has no {error.args[0]}") from None
    except (TypeError, OverflowError):
        raise ThalwegError(f"{path}: not a ROS camera_info file or a Gyroflow profile") from None
    except ValueError as error:
        raise ThalwegError(f"{path}: {error}") from None


def _from_camera_info(source: str, info: Any) -> CameraInfo:
    def numbers(name: str) -> Numbers:
        count, table = len(info[name]["data"]), info[name]
        if "cols" in table and count != (stated := table.get("rows", 1) * table["cols"]):
            raise ValueError(f"{name} has {count} numbers, not {stated}; are there decimal commas?")
        return _flat(table["data"])

    matrix, distortion = numbers("camera_matrix"), numbers("distortion_coefficients")
    return CameraInfo(
        source,
        (int(info["image_width"]), int(info["image_height"])),
        matrix,
        info.get("distortion_model", "plumb_bob"),
        distortion,
        numbers("rectification_matrix") if info.get("rectification_matrix") else (),
        numbers("projection_matrix") if info.get("projection_matrix") else (),
    )


def _from_gyroflow(source: str, profile: Any) -> CameraInfo:
    size, fitted = profile["calib_dimension"], profile["fisheye_params"]
    stretches = [profile.get(f"input_{way}_stretch") or 1 for way in ("horizontal", "vertical")]
    if profile.get("digital_lens") or stretches != [1, 1]:
        raise ValueError("stretched modes such as SuperView are not supported; record in Wide")
    model = profile.get("distortion_model") or "opencv_fisheye"
    return CameraInfo(
        source,
        (int(size["w"]), int(size["h"])),
        _flat(fitted["camera_matrix"]),
        "rational_polynomial" if model == "opencv_standard" else model,
        _flat(fitted["distortion_coeffs"]),
    )


def _flat(numbers: Any) -> Numbers:
    return tuple(np.array(numbers, float).ravel().tolist())

"""The ROS messages that Thalweg sends, as plain fields: the nodes and --record both use these."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

from thalweg.arrays import Floats, Image
from thalweg.geometry.camera_info import CameraInfo
from thalweg.geometry.lens import Lens
from thalweg.geometry.pose import Fix, Pose
from thalweg.geometry.rotations import to_quaternion
from thalweg.geometry.view import View
from thalweg.mapping.grid import Grid
from thalweg.mapping.scan import RANGE_MIN_M, Scan
from thalweg.ros_io.frames import Frames
from thalweg.ros_io.incoming import SIGMAS_FOR_95_PERCENT
from thalweg.sources.images import jpeg
from thalweg.spills.records import Spill

Fields = dict[str, Any]


def stamp(time_s: float) -> Fields:
    # To the microsecond, which is all that a float holds of today's date.
    seconds, microseconds = divmod(round(max(time_s, 0) * 1e6), 10**6)
    return {"sec": seconds, "nanosec": microseconds * 1000}


def header(time_s: float, frame: str) -> Fields:
    return {"stamp": stamp(time_s), "frame_id": frame}


def image(head: Fields, pixels: Image) -> Fields:
    height, width = pixels.shape[:2]
    encoding, step = "rgb8" if pixels.ndim == 3 else "mono8", pixels[0].size
    size = {"height": height, "width": width, "step": step}
    return {"header": head, "encoding": encoding, "data": pixels.ravel(), **size}


def compressed_image(head: Fields, pixels: Image) -> Fields:
    return {"header": head, "format": "rgb8; jpeg compressed bgr8", "data": jpeg(pixels)}


def camera_info(head: Fields, size: tuple[int, int], lens: Lens | None) -> Fields:
    """With no lens the matrices stay zero, which means "not calibrated"."""
    fields = {"header": head, "width": size[0], "height": size[1]}
    if lens is None:
        return fields
    lens = lens.resized(*size)
    model, count = ("equidistant", 4) if lens.model == "fisheye" else ("plumb_bob", 5)
    if len(lens.distortion) > count:
        model, count = "rational_polynomial", 8
    return fields | {
        "distortion_model": model,
        "d": np.pad(np.array(lens.distortion, float), (0, count - len(lens.distortion))),
        "k": lens.matrix.ravel(),
        "r": np.array(lens.rectification or np.eye(3)).ravel(),
        "p": np.column_stack([lens.matrix, np.zeros(3)]).ravel(),
    }


def camera_info_as_heard(head: Fields, info: CameraInfo) -> Fields:
    """For images that are rectified or of part of the sensor, which a lens alone does not say."""
    matrices = (info.distortion, info.matrix, info.rectification, info.projection)
    region = zip(("x_offset", "y_offset", "width", "height"), info.region or (), strict=False)
    return {
        "header": head,
        "width": info.size[0],
        "height": info.size[1],
        "distortion_model": info.model,
        "binning_x": info.binning[0],
        "binning_y": info.binning[1],
        "roi": dict(region),
    } | {name: np.array(each, float) for name, each in zip("dkrp", matrices, strict=True)}


def fix(head: Fields, place: Fix) -> Fields:
    covariance = np.diag([1, 1, 0]).ravel() * (place.error_m / SIGMAS_FOR_95_PERCENT) ** 2
    position = {"latitude": place.lat, "longitude": place.lon, "altitude": math.nan}
    return {
        "header": head,
        "status": {"status": 0},  # a fix; Jazzy's default means "unknown"
        "position_covariance": covariance,
        "position_covariance_type": 1,
        **position,
    }


def quaternion(rotation: Floats) -> Fields:
    return dict(zip("xyzw", to_quaternion(rotation), strict=True))


def point(*xyz: float) -> Fields:
    return dict(zip("xyz", map(float, xyz), strict=True))


def occupancy_grid(head: Fields, grid: Grid) -> Fields:
    info = {
        "map_load_time": head["stamp"],
        "resolution": grid.cell_m,
        "height": grid.cells.shape[0],
        "width": grid.cells.shape[1],
        "origin": {"position": point(*grid.origin_m, 0), "orientation": {"w": 1.0}},
    }
    return {"header": head, "info": info, "data": grid.cells.ravel()}


def laser_scan(head: Fields, scan: Scan, clockwise: bool = False) -> Fields:
    """MAVROS takes a scan's angles as clockwise, whatever its frame."""
    return {
        "header": head,
        "angle_min": float(scan.angles_rad[0]),
        "angle_max": float(scan.angles_rad[-1]),
        "angle_increment": math.tau / len(scan.angles_rad),
        "range_min": RANGE_MIN_M,
        "range_max": scan.range_max_m,
        "ranges": np.roll(scan.ranges_m[::-1], 1) if clockwise else scan.ranges_m,
    }


def transform(head: Fields, child: str, place_m: Iterable[float], rotation: Floats) -> Fields:
    motion = {"translation": point(*place_m), "rotation": quaternion(rotation)}
    return {"header": head, "child_frame_id": child, "transform": motion}


def vehicle_transform(frames: Frames, time_s: float, pose: Pose) -> Fields:
    place_m = (*(pose.position_m or (0, 0)), pose.height_m or 0)
    return transform(header(time_s, frames.odom), frames.base, place_m, pose.world_from_body)


def camera_transform(frames: Frames, time_s: float, pose: Pose, view: View) -> Fields:
    """`view` has the vehicle at its origin."""
    level_m = (view.east_m, view.north_m, view.height_m if pose.height_m is None else 0)
    body_from_world = pose.world_from_body.T
    place_m, rotation = body_from_world @ level_m, body_from_world @ view.world_from_camera
    return transform(header(time_s, frames.base), frames.camera, place_m, rotation)


def transforms(frames: Frames, time_s: float, pose: Pose, view: View | None) -> list[Fields]:
    """Those of the two links that are known."""
    links = [vehicle_transform(frames, time_s, pose)] if pose.is_placed else []
    return links + ([camera_transform(frames, time_s, pose, view)] if view else [])


def spill_event(frames: Frames, spill: Spill, replaces: list[int]) -> Fields:
    row = spill.attributes
    numbers = {
        "area_m2": row.area_m2,
        "latitude": row.lat,
        "longitude": row.lon,
        "uncertainty_m": row.uncertainty_m,
    }
    return {
        "header": header(row.last_s, frames.camera),
        "id": spill.id,
        "replaces": np.array(replaces, np.uint32),
        "kind": row.kind,
        "confidence": row.confidence,
        "first_seen": stamp(row.first_s),
        "placement": row.placement,
        "heading_source": row.heading_source or "",
        "geometry_wkt": shapely.to_wkt(spill.geometry, 8) or "",
    } | {name: math.nan if value is None else float(value) for name, value in numbers.items()}

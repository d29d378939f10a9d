"""Lays one frame's patches, and the water that it checked, on the map."""

import math
from functools import partial

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Mask
from thalweg.config import SpillConfig
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation, oil_in
from thalweg.scaling import fit_within
from thalweg.sources.recording import Frame
from thalweg.spills import evidence
from thalweg.spills.current import shifted
from thalweg.spills.detection import SpillDetection
from thalweg.spills.patches import Patch
from thalweg.spills.projection import outline_on_water, placeable, projection_error_m
from thalweg.spills.records import Evidence

# How far off oil can be when nothing but the vehicle's own place is known.
_SIGHT_M_PER_M_OF_HEIGHT = 60
_MOST_SIGHT_M = 500
_CHECKED_FOR_M2 = 50.0
_SPECKS = np.ones((7, 7), np.uint8)


def in_field(view: View) -> Mask:
    return placeable(view.descent_of(view.lens.rays), view).view(np.uint8)


def checked(view: View, spill: Segmentation, settings: SpillConfig) -> Mask:
    """The water on which a modest slick would fill enough of the frame to be logged."""
    descent, lens = view.descent_of(view.lens.rays), view.lens
    steepest = float(np.nanmax(descent, initial=1e-3))
    nadir_m2 = settings.min_frame_share * descent.size * view.height_m**2 / (lens.fx * lens.fy)
    # From high up, even the nearest water shows only larger slicks than that.
    least_descent = min((nadir_m2 / _CHECKED_FOR_M2) ** (1 / 3), 0.7 * steepest)
    pixels = (placeable(descent, view) & (descent > least_descent)).view(np.uint8)
    if spill.water is None:
        return pixels
    # Thick oil is often not called water, which is also why this mask never hides a patch.
    wet = cv2.morphologyEx(spill.water | oil_in(spill.classes), cv2.MORPH_CLOSE, _SPECKS)
    return pixels & cv2.morphologyEx(wet, cv2.MORPH_OPEN, _SPECKS)


def on_water(pixels: Mask, view: View, vehicle: shapely.Point) -> BaseGeometry | None:
    outline = outline_on_water(pixels, view)
    return outline and shifted(outline, complex(vehicle.x, vehicle.y))


def detection_of(
    in_frame: list[Patch],
    frame: Frame,
    view: View | None,
    pose: Pose,
    vehicle: shapely.Point | None,
    field: BaseGeometry | None,
    patch: Patch,
) -> SpillDetection:
    def pictures() -> Evidence:
        # A frame's unplaced patches all make one event, so its photo shows them all.
        is_placed = field is not None and patch.outline is not None
        shown = [patch] if is_placed else [p for p in in_frame if p.is_waste == patch.is_waste]
        picture = frame.picture(fit_within(frame.size, evidence.LONG_SIDE_PX))
        return evidence.evidence_of(picture, shown, in_frame)

    seen = partial(SpillDetection, patch, frame.time_s, frame.origin, pictures, pose.fix, vehicle)
    if pose.fix is None or vehicle is None:
        return seen()
    if view is None or patch.outline is None:
        sight_m = min(view.height_m * _SIGHT_M_PER_M_OF_HEIGHT if view else math.inf, _MOST_SIGHT_M)
        return seen(error_m=pose.fix.error_m + sight_m)
    if pose.heading is None or field is None:
        farthest_m = np.hypot(*shapely.get_coordinates(patch.outline).T).max()
        error_m = farthest_m + projection_error_m(patch.outline, view, 0.0)
        return seen(error_m=pose.fix.error_m + float(error_m))
    error_m = projection_error_m(patch.outline, view, pose.heading.error_rad)
    return seen(
        outline=shifted(patch.outline, complex(vehicle.x, vehicle.y)),
        field=field,
        error_m=pose.fix.error_m + error_m,
        heading_source=pose.heading.source,
    )

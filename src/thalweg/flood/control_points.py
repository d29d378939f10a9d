"""Corrects a mosaic's position from landmarks whose true places are known."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from affine import Affine

from thalweg.arrays import Floats
from thalweg.errors import ThalwegError
from thalweg.flood.frame import RasterFrame
from thalweg.tables import number_in, read_table

_COLUMNS = {
    "column": ("column", "col"),
    "row": ("row",),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude"),
}
# Points nearer a line than this share of the mosaic cannot tell a stretch from their own errors.
_LEAST_SPREAD = 0.05
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# A mosaic placed by GPS, or by eye, is not further out than this.
_MOST_TURN_DEG, _MOST_SCALE, _MOST_STRETCH = 30, 1.3, 1.15
# What a phone's GPS and a hasty click explain.
_MOST_MISS_M, _MOST_MISS_PX = 10, 4
# A shift alone also leaves the mosaic's own turn and scale, as this share of the points' reach.
_MOST_SHIFT_MISS = 0.15
# A slip is believed if it leaves this many times less to correct.
_FAR_BETTER = 3


def corrected(frame: RasterFrame, path: Path) -> tuple[RasterFrame, str]:
    """A shift or, given three points well apart, an affine fit; and a note of what it did."""
    lines, points = _read(path, frame)
    seen, true = points[:, :2], frame.pixels(points[:, [3, 2]])
    if not (np.abs(true - seen) <= max(frame.shape)).all():
        raise ThalwegError(f"{path}: a point lies far from the mosaic; are lat and lon swapped?")
    allowed_m = max(_MOST_MISS_M, _MOST_MISS_PX * frame.pixel_m2**0.5)
    _refuse_misreading(points, frame, allowed_m, path)
    centre, shift = seen.mean(axis=0), (true - seen).mean(axis=0)
    spread = np.linalg.svd(seen - centre, compute_uv=False)
    is_affine = len(seen) >= 3 and spread[-1] >= _LEAST_SPREAD * min(frame.shape)
    if is_affine:
        change = np.linalg.lstsq(seen - centre, true - seen - shift, rcond=None)[0].T
        how = _checked_distortion(np.eye(2) + change, frame, path)
    else:
        change, how = np.zeros((2, 2)), "Shifted"
        allowed_m = max(allowed_m, _MOST_SHIFT_MISS * _lengths_m(seen - centre, frame).max())
    misses_m = _lengths_m(seen + shift + (seen - centre) @ change.T - true, frame)
    if misses_m.max() > allowed_m:
        # Among fewer, a fit spreads one point's mistake over the others.
        worst = f" (line {lines[misses_m.argmax()]})" if len(seen) > 5 else ""
        raise ThalwegError(
            f"{path}: the points disagree, and the best fit misses one by {misses_m.max():.0f} m"
            f"{worst}; check each one's pixel and place"
        )
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * frame.shape[::-1]
    moved_m = _lengths_m(shift + (corners - centre) @ change.T, frame).max()
    note = f"{how} to fit the control points, the mosaic moved by up to {moved_m:.1f} m. "
    if len(np.unique(seen, axis=0)) == (3 if is_affine else 1):
        note += "So few points always fit exactly: add one, so that a mistake would show."
    else:
        note += f"It misses them by up to {misses_m.max():.1f} m."
    fix = Affine(*np.column_stack([np.eye(2) + change, shift - change @ centre]).ravel())
    return replace(frame, transform=frame.transform @ fix), note


def _read(path: Path, frame: RasterFrame) -> tuple[list[int], Floats]:
    """Each point's line in the file, and its column, row, latitude and longitude."""
    rows = read_table(path, _COLUMNS, needed=[set(_COLUMNS)])
    if not rows:
        raise ThalwegError(f"{path}: holds no control point")
    for line, row in rows.items():
        for name, side in zip(("row", "column"), frame.shape, strict=True):
            if _GROUPED.fullmatch(text := row[name]) and int(text[:-4] + text[-3:]) <= side:
                raise ThalwegError(
                    f"{path}: line {line}: {name} {text} could be thousands or a fraction; "
                    "write it with no separator"
                )
    points = np.array(
        [[number_in(row, name, n, path) for name in _COLUMNS] for n, row in rows.items()]
    )
    for line, (column, down) in zip(rows, points[:, :2], strict=True):
        if not (-1 <= column <= frame.shape[1] + 1 and -1 <= down <= frame.shape[0] + 1):
            raise ThalwegError(
                f"{path}: line {line}: column {column:g}, row {down:g} is off the mosaic, which is "
                f"{frame.shape[1]} x {frame.shape[0]} pixels; count from the top left corner"
            )
    return list(rows), points


def _refuse_misreading(points: Floats, frame: RasterFrame, allowed_m: float, path: Path) -> None:
    """A common slip shows even in one point: read that way, there is far less to correct."""
    pixels, true = points[:, :2], frame.pixels(points[:, [3, 2]])
    (column, row), (height, width) = pixels.T, frame.shape
    mirror = "mirror the mosaic; it looks as if"
    errors_px = {
        f"{mirror} rows are counted from the bottom": true - np.c_[column, height - row],
        f"{mirror} columns are counted from the right": true - np.c_[width - column, row],
        f"{mirror} column and row are swapped": true - pixels[:, ::-1],
        f"{mirror} lat and lon are swapped": frame.pixels(points[:, 2:]) - pixels,
        "turn the mosaic by 180°; it looks as if pixels are counted from the bottom right": (
            true - np.c_[width - column, height - row]
        ),
        **{_scaled_by(scale): true - scale * pixels for scale in (0.5, 2, 4)},
    }

    def move_and_miss_m(error_px: Floats) -> tuple[float, float]:
        """How far the points have to move, and what a shift leaves of that."""
        left_px = error_px - error_px.mean(axis=0)
        return _lengths_m(error_px, frame).max(), _lengths_m(left_px, frame).max()

    stated_move_m, stated_miss_m = move_and_miss_m(true - pixels)
    if stated_move_m <= _FAR_BETTER * allowed_m:
        return
    slips = {}
    for slip, error_px in errors_px.items():
        with np.errstate(invalid="ignore"):
            move_m, miss_m = move_and_miss_m(error_px)
        is_nearer = _FAR_BETTER * move_m < stated_move_m and miss_m < stated_miss_m + allowed_m
        is_truer = move_m < stated_move_m and max(_FAR_BETTER * miss_m, allowed_m) < stated_miss_m
        if is_nearer or is_truer:
            slips[slip] = move_m + _FAR_BETTER * miss_m
    if slips:
        raise ThalwegError(
            f"{path}: the points {min(slips, key=slips.__getitem__)} (as they stand, they move it "
            f"by {stated_move_m:.0f} m)"
        )


def _scaled_by(scale: float) -> str:
    return f"scale the mosaic by {scale:.2f}; were the pixels read off a copy of another size?"


def _checked_distortion(fit: Floats, frame: RasterFrame, path: Path) -> str:
    """Says how the fit, which is in pixels, turns and scales the map, if that can be believed."""
    on_map = frame.metres_from_pixels @ fit @ np.linalg.inv(frame.metres_from_pixels)
    longest, shortest = np.linalg.svd(on_map, compute_uv=False)
    scale = math.sqrt(longest * shortest)
    turn_deg = abs(math.degrees(math.atan2(on_map[1, 0] - on_map[0, 1], np.trace(on_map))))
    if np.linalg.det(on_map) < 0:
        fault = "mirror the mosaic; are rows counted from the top, and the columns in order?"
    elif longest >= _MOST_STRETCH * shortest:
        fault = (
            f"scale the mosaic by {longest:.2f} one way and {shortest:.2f} the other; is one wrong?"
        )
    elif not 1 / _MOST_SCALE < scale < _MOST_SCALE:
        fault = _scaled_by(scale)
    elif turn_deg > _MOST_TURN_DEG:
        fault = f"turn the mosaic by {turn_deg:.0f}°; is each pixel on the line of its own place?"
    else:
        return f"Turned {turn_deg:.1f}° and scaled by {shortest:.3f} to {longest:.3f}"
    raise ThalwegError(f"{path}: the points {fault}")


def _lengths_m(steps_px: Floats, frame: RasterFrame) -> Floats:
    return np.hypot(*frame.metres_from_pixels @ steps_px.T)

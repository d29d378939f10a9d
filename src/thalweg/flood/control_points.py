"""Corrects a mosaic's position from landmarks whose true places are known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from affine import Affine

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


def corrected(frame: RasterFrame, path: Path) -> tuple[RasterFrame, float]:
    """A shift or, given three points well apart, an affine fit; and the worst miss in metres."""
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
    seen, true = points[:, :2], frame.pixels(points[:, [3, 2]])
    if not (np.abs(true - seen) <= max(frame.shape)).all():
        raise ThalwegError(f"{path}: a point lies far from the mosaic; are lat and lon swapped?")
    centre, change = seen.mean(axis=0), np.zeros((2, 2))
    shift = (true - seen).mean(axis=0)
    spread = np.linalg.svd(seen - centre, compute_uv=False)
    if len(seen) >= 3 and spread[-1] >= _LEAST_SPREAD * min(frame.shape):
        change = np.linalg.lstsq(seen - centre, true - seen - shift, rcond=None)[0].T
    fix = Affine(*np.column_stack([np.eye(2) + change, shift - change @ centre]).ravel())
    misses_m = frame.metres_from_pixels @ (np.array(fix @ tuple(seen.T)) - true.T)
    return replace(frame, transform=frame.transform @ fix), float(np.hypot(*misses_m).max())

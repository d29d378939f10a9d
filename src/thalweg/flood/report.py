"""A flood run's report.html."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely

from thalweg.flood.extent import Extent
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.roads import Verdict
from thalweg.flood.summary import FloodSummary
from thalweg.reporting.chart import line_path
from thalweg.reporting.drawing import UNKNOWN_RGB
from thalweg.reporting.pages import write_page
from thalweg.scaling import fit_within
from thalweg.sources.images import jpeg

_PICTURE_PX = 2048
_SHALLOW_RGB, _DEEP_RGB = (90, 200, 255), (0, 30, 160)
_NO_DEPTH_RGB = (190, 110, 255)


def write_flood_report(
    path: Path, summary: FloodSummary, mosaic: Mosaic, extent: Extent, verdicts: Sequence[Verdict]
) -> None:
    frame = extent.frame
    size = fit_within(frame.shape[::-1], _PICTURE_PX)
    picture = cv2.resize(mosaic.thumbnail, size, interpolation=cv2.INTER_AREA)
    wet, seen = (
        cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST).view(bool)
        for mask in (extent.flooded | extent.shown, extent.seen)
    )
    deepness = np.zeros(np.count_nonzero(wet))
    if extent.depth_m is not None and summary.max_depth_m:
        depth_m = cv2.resize(extent.depth_m, size, interpolation=cv2.INTER_NEAREST)[wet]
        deepness = depth_m / summary.max_depth_m
    blue = _SHALLOW_RGB + deepness[:, None] * np.subtract(_DEEP_RGB, _SHALLOW_RGB)
    blue[np.isnan(deepness)] = _NO_DEPTH_RGB
    picture[wet], picture[~seen] = 0.45 * picture[wet] + 0.55 * blue, UNKNOWN_RGB
    pixel_m = np.hypot(*frame.metres_from_pixels)
    lines: dict[str, list[str]] = {"not seen": [], "passable": [], "flooded": []}
    for verdict in verdicts:
        for part in shapely.get_parts(verdict.road.line):
            lines[verdict.status].append(
                line_path(frame.pixels(shapely.get_coordinates(part)) * pixel_m)
            )
    write_page(
        "flood.html",
        path,
        summary=summary,
        picture=jpeg(picture),
        size_m=(pixel_m * frame.shape[::-1]).tolist(),
        lacks_depth=bool(np.isnan(deepness).any()),
        lines=lines,
        cut=sorted((v for v in verdicts if v.status == "flooded"), key=lambda v: -v.flooded_m),
        nonce=secrets.token_urlsafe(),
        tiles=None,
    )

"""Grids as Nav2's map_server reads them."""

from pathlib import Path

import cv2
import numpy as np
import yaml

from thalweg.geometry.geodesy import LocalFrame
from thalweg.mapping.grid import FREE, OCCUPIED, Grid

MOST_SHEET_CELLS = 4096

_GREYS = np.full(256, 205, np.uint8)
_GREYS[[FREE, OCCUPIED]] = 254, 0


def write_map(grid: Grid, path: Path, frame: str, datum: LocalFrame | None) -> None:
    """Writes the YAML file at `path`, and the image beside it."""
    image = path.with_suffix(".pgm")
    image.write_bytes(cv2.imencode(".pgm", _GREYS[grid.cells[::-1].view(np.uint8)])[1].tobytes())
    description = {
        "image": image.name,
        "mode": "trinary",
        "resolution": grid.cell_m,
        "origin": [*(round(at, 6) for at in grid.origin_m), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        # Under the usual 0.25, map_server reads the grey of unknown as free.
        "free_thresh": 0.196,
        "frame": frame,
        "datum": datum and {"lat": datum.lat, "lon": datum.lon, "projection": datum.definition},
    }
    path.write_text(yaml.safe_dump(description, sort_keys=False, default_flow_style=None))

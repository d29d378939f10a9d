"""What a drone's photos and its subtitles have in common: its lenses, and its files' names."""

import math
import re
from pathlib import Path

# 35 mm equivalents, unzoomed, of drones' and phones' main cameras and of DJI's telephotos.
USUAL_WIDE_MM = 24
WIDE_MM = (USUAL_WIDE_MM, 28)
_LONGEST_WIDE_MM, _SHORTEST_WIDE_MM = 29.5, 21.5
_TELE_MM = (70, 162, 166, 168)
# DJI's DJI_0001_T, _THRM and radiometric _R, and Autel's IRX_0001.
_THERMAL_NAME = re.compile(r"DJI_[\d_]+_(?:T|THRM|R)(?:_.*)?|IRX_\d+", re.IGNORECASE)


def optical_focal_mm(stated_35_mm: float, digital_zoom: float) -> float:
    """Without the digital zoom, which some cameras count in and others, even of one maker, do not.

    It was counted in if the stated length is more like a lens's own without it.
    """
    without_mm = stated_35_mm / max(digital_zoom, 1)
    return max(stated_35_mm, without_mm, key=_likeness_to_a_lens)


def has_thermal_name(path: Path) -> bool:
    """Whether a drone named this photo, video or subtitle file as its thermal camera's."""
    return bool(_THERMAL_NAME.fullmatch(path.stem))


def _likeness_to_a_lens(focal_35_mm: float) -> int:
    if any(math.isclose(focal_35_mm, each, rel_tol=0.005) for each in (*WIDE_MM, *_TELE_MM)):
        return 2
    return int(_SHORTEST_WIDE_MM <= focal_35_mm <= _LONGEST_WIDE_MM)

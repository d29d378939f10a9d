"""An autopilot's log, of whichever kind its first bytes show it to be."""

import re
from pathlib import Path

import numpy as np

from thalweg.errors import ThalwegError
from thalweg.sources.telemetry import Telemetry

_ULOG = b"ULog\x01\x12\x35"
# Both kinds of ArduPilot log begin by describing their own FMT records.
_DATAFLASH = re.compile(rb"\xa3\x95\x80..(?:FMT\0|GPS\0|PARM)", re.DOTALL)
_DATAFLASH_TEXT = re.compile(rb"^FMT, ?\d+, ?\d+, ?\w", re.MULTILINE)


def read_autopilot_log(path: Path, start: bytes) -> Telemetry | None:
    """None if it is none. `start` is the beginning of the file."""
    try:
        # A damaged record holds any numbers at all, and is left out once it has been read.
        with np.errstate(all="ignore"):
            return _read(path, start)
    except ModuleNotFoundError as error:
        raise ThalwegError(
            f"{path}: an autopilot's log needs {error.name}: pip install 'thalweg[autopilot]'"
        ) from None


def _read(path: Path, start: bytes) -> Telemetry | None:
    if start.startswith(_ULOG) or path.suffix.lower() == ".ulg":
        from thalweg.sources.ulog import read_ulog

        return read_ulog(path).telemetry()
    if path.suffix.lower() == ".tlog":
        from thalweg.sources.tlog import read_tlog

        return read_tlog(path)
    if (is_binary := _DATAFLASH.search(start)) or _DATAFLASH_TEXT.search(start):
        from thalweg.sources.dataflash import read_dataflash

        return read_dataflash(path, is_text=not is_binary).telemetry()
    return None

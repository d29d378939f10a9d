"""The folder that a run writes to. What an earlier run left there is moved aside, never lost."""

import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.spills.reading import LOG_NAME

_log = logging.getLogger(__name__)
_REPLAYS = (
    LOG_NAME,
    f"{LOG_NAME}-wal",
    f"{LOG_NAME}-shm",
    f"{LOG_NAME}-journal",
    "map.yaml",
    "map.pgm",
    "map_tiles",
    "track.gpx",
    "summary.json",
    "report.html",
    "overlay.mp4",
    "recording",
)


def check_folder(out: Path, inputs: list[Path], names: Sequence[str] = _REPLAYS) -> None:
    if out.exists() and not out.is_dir():
        raise ThalwegError(f"{out}: is a file, not a folder")
    results = {(out / name).resolve() for name in names}
    for path in inputs:
        if results & {path.resolve(), *path.resolve().parents}:
            raise ThalwegError(f"{path}: is an input and would be an output; choose another --out")


def clear_folder(out: Path, names: Sequence[str] = _REPLAYS) -> None:
    out.mkdir(parents=True, exist_ok=True)
    earlier = [out / name for name in names if (out / name).exists()]
    if not earlier:
        return
    kept = next(path for n in count(1) if not (path := out / f"earlier-{n}").exists())
    kept.mkdir()
    for path in earlier:
        path.rename(kept / path.name)
    _log.info("Moved the earlier results to %s", kept)

"""The folder that a run writes to. What an earlier run left there is moved aside, never lost."""

from itertools import count
from pathlib import Path

from thalweg.errors import ThalwegError

LOG = "spills.gpkg"
_RESULTS = (
    LOG,
    f"{LOG}-wal",
    f"{LOG}-shm",
    f"{LOG}-journal",
    "map.yaml",
    "map.pgm",
    "map_tiles",
    "track.gpx",
    "summary.json",
    "report.html",
    "overlay.mp4",
    "recording",
)


def check_folder(out: Path, inputs: list[Path]) -> None:
    if out.exists() and not out.is_dir():
        raise ThalwegError(f"{out}: is a file, not a folder")
    results = {(out / name).resolve() for name in _RESULTS}
    for path in inputs:
        if results & {path.resolve(), *path.resolve().parents}:
            raise ThalwegError(f"{path}: is an input and would be an output; choose another --out")


def clear_folder(out: Path) -> Path | None:
    """Returns where earlier results went, if there were any."""
    out.mkdir(parents=True, exist_ok=True)
    earlier = [out / name for name in _RESULTS if (out / name).exists()]
    if not earlier:
        return None
    kept = next(path for n in count(1) if not (path := out / f"earlier-{n}").exists())
    kept.mkdir()
    for path in earlier:
        path.rename(kept / path.name)
    return kept

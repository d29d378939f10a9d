"""A video recording: one file, or the chapters that a GoPro splits it into."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from thalweg.readings import Sensor
from thalweg.sources import dji_srt
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.video_file import VideoFile

SUFFIXES = {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".mts"}
# HERO6 on: GH011234, GH021234. Earlier: GOPR1234, GP011234.
_CHAPTER = re.compile(r"G(?:OPR|(?P<kind>[A-Z])(?P<chapter>\d\d))(?P<id>\d{4})", re.IGNORECASE)


class VideoRecording:
    is_continuous = True
    has_own_frame = False

    def __init__(self, files: list[VideoFile], subtitles: Path | None = None) -> None:
        self._files, paths = files, [file.path for file in files]
        *self._offsets_s, length_s = accumulate((f.duration_s for f in self._files), initial=0.0)
        self.name = str(paths[0])
        self.notes: list[str] = []
        self.sensors: dict[Sensor, str] = {}
        self.damage: list[str] = []
        self.telemetry = Telemetry()
        self.is_aerial, locked_s, local_start_s = False, [], None
        for file, offset_s in zip(self._files, self._offsets_s, strict=True):
            self.telemetry.extend(file.telemetry, offset_s)
            if path := subtitles or dji_srt.beside(file.path):
                flight = dji_srt.read_subtitles(path)
                self.telemetry.extend(flight.telemetry, offset_s)
                self.is_aerial |= bool(flight.telemetry.fixes or flight.telemetry.height)
                local_start_s = local_start_s or flight.local_start_s
            if file.gps_start_s is not None:
                locked_s.append(file.gps_start_s - offset_s)
        self.start_s, self.end_s = 0.0, length_s
        stated_s = locked_s[-1] if locked_s else self._files[0].created_s
        self.shift(stated_s or local_start_s or 0.0)
        if local_start_s and not stated_s:
            self.notes.append("Times are the drone's local time; --clock-offset turns them to UTC.")
        if later := _next_chapter(paths[-1]):
            self.notes.append(f"{later} continues {paths[-1].name}; name it too to include it.")

    def shift(self, seconds: float) -> None:
        self.start_s, self.end_s = self.start_s + seconds, self.end_s + seconds
        self.telemetry.shift(seconds)

    def frames(self) -> Iterator[tuple[Frame, float]]:
        length_s = self.end_s - self.start_s
        for file, offset_s in zip(self._files, self._offsets_s, strict=True):
            for time_s, size, picture in file.decode():
                origin = f"{file.path.name} at {time_s:.1f} s"
                frame = Frame(
                    self.start_s + offset_s + time_s, size, picture, origin, self.telemetry
                )
                yield frame, (offset_s + time_s) / length_s if length_s else 0.0
            if file.damage:
                self.damage.append(file.damage)


def group_chapters(paths: list[Path]) -> list[list[Path]]:
    """One list for each unbroken recording. GoPro files go by card, id and chapter."""
    gopro = sorted((path for path in paths if _place(path)), key=lambda path: _place(path) or ())
    groups = [[path] for path in paths if path not in gopro]
    for index, path in enumerate(gopro):
        if index and _follows(gopro[index - 1], path):
            groups[-1].append(path)
        else:
            groups.append([path])
    return groups


def _place(path: Path) -> tuple[Path, int, str, int] | None:
    match = _CHAPTER.fullmatch(path.stem)
    if match is None:
        return None
    return path.parent, int(match["id"]), (match["kind"] or "P").upper(), int(match["chapter"] or 0)


def _follows(earlier: Path, later: Path) -> bool:
    place = _place(earlier)
    return place is not None and _place(later) == (*place[:3], place[3] + 1)


def _next_chapter(path: Path) -> Path | None:
    siblings = path.parent.iterdir() if _place(path) else ()
    return next((p for p in siblings if p.suffix == path.suffix and _follows(path, p)), None)

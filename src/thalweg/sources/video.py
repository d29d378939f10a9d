"""A video recording: one file, or the chapters that a GoPro splits it into."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from thalweg.faults import Fault
from thalweg.readings import Sensor
from thalweg.sources import dji_srt
from thalweg.sources.capture_clock import CaptureClock, Stamp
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
        self.files, paths = files, [file.path for file in files]
        *self.offsets_s, self.played_s = accumulate((f.duration_s for f in files), initial=0.0)
        self.name = str(paths[0])
        self.notes: list[str] = []
        self.sensors: dict[Sensor, str] = {}
        self.damage: list[str] = []
        self.fault: Fault | None = None  # of every frame
        self.haste = 1.0  # likewise
        self.telemetry = Telemetry()
        for file, offset_s in zip(files, self.offsets_s, strict=True):
            self.telemetry.extend(file.telemetry, offset_s)
        flights = {
            offset_s: dji_srt.read_subtitles(path)
            for file, offset_s in zip(files, self.offsets_s, strict=True)
            if (path := subtitles or dji_srt.beside(file.path))
        }
        tags, utc = files[0].tags, self._joined(file.stamps.utc for file in files)
        counted = self._joined(file.stamps.camera for file in files)
        clocks = {
            "its SRT's dates": flights[0].clock if 0 in flights else CaptureClock(),
            "its GPS times": CaptureClock.fit(utc),
            "its camera's clock": CaptureClock.fit(counted),
            "its capture rate": CaptureClock.at_speed(tags.speed),
        }
        self.start_s, self.end_s, self.clock = 0.0, self.played_s, CaptureClock()
        if source := next((name for name, each in clocks.items() if not each.is_real_time), None):
            self.set_clock(clocks[source], source)
        self.is_aerial, local_start_s = False, None
        for offset_s, flight in flights.items():
            self.telemetry.extend(flight.telemetry, self.clock.elapsed_s(offset_s))
            self.is_aerial |= bool(flight.telemetry.fixes or flight.telemetry.height)
            local_start_s = local_start_s or flight.local_start_s
        self.is_on_gps_time = bool(utc)
        self.is_timed = bool(source or local_start_s or utc[1:] or counted[1:])  # frame by frame
        stated_s = self.clock.start_s(utc) if utc else tags.created_s
        if stated_s and not utc and tags.is_dated_at_its_end(self.end_s):
            stated_s -= self.end_s
            self.notes.append(
                f"{paths[0].name} is dated at its end, as Android phones do, so it is taken to "
                f"start {self.end_s:.1f} s earlier."
            )
        self.shift(stated_s or local_start_s or 0.0)
        if local_start_s and not stated_s:
            self.notes.append("Times are the drone's local time; --clock-offset turns them to UTC.")
        if later := _next_chapter(paths[-1]):
            self.notes.append(f"{later} continues {paths[-1].name}; name it too to include it.")

    def shift(self, seconds: float) -> None:
        self.start_s, self.end_s = self.start_s + seconds, self.end_s + seconds
        self.telemetry.shift(seconds)

    def set_clock(self, clock: CaptureClock, source: str | None) -> None:
        """For a video that does not play in real time; it keeps its start. No source: a guess."""
        self.telemetry.shift(-self.start_s)
        clock.retime(self.telemetry)
        self.telemetry.shift(self.start_s)
        self.clock, length_s = clock, clock.elapsed_s(self.played_s)
        self.end_s = self.start_s + length_s
        kind = "a time-lapse" if length_s > self.played_s else "in slow motion"
        name, took = self.files[0].path.name, f"its {self.played_s:.1f} s took {length_s:.1f} s"
        self.notes.append(
            f"{name} is {kind}: by {source}, {took} to record. Each frame has the time at which it "
            "was taken."
            if source
            else f"{name} changes too fast to be playing in real time, and nothing settles its "
            f"speed. It is guessed that {took} to record. Every frame is searched for oil, and "
            "nothing is mapped as free."
        )

    def frames(self) -> Iterator[tuple[Frame, float]]:
        for file, offset_s in zip(self.files, self.offsets_s, strict=True):
            for time_s, size, picture in file.decode():
                origin, played_s = f"{file.path.name} at {time_s:.1f} s", offset_s + time_s
                taken_s = self.start_s + self.clock.elapsed_s(played_s)
                frame = Frame(
                    taken_s,
                    size,
                    picture,
                    origin,
                    self.telemetry,
                    fault=self.fault,
                    haste=self.haste,
                )
                yield frame, played_s / self.played_s if self.played_s else 0.0
            if file.damage:
                self.damage.append(file.damage)

    def _joined(self, chapters: Iterable[list[Stamp]]) -> list[Stamp]:
        return [
            (offset_s + played_s, read_s)
            for stamps, offset_s in zip(chapters, self.offsets_s, strict=True)
            for played_s, read_s in stamps
        ]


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

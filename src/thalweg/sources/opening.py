"""From the paths that a user names to recordings and telemetry."""

from collections.abc import Sequence
from pathlib import Path

from thalweg.arrays import Floats
from thalweg.clock import is_dated, iso_of, seconds_of
from thalweg.config import PoseConfig
from thalweg.errors import ThalwegError, require_file
from thalweg.sources import images, video
from thalweg.sources.photos import PhotoRecording
from thalweg.sources.recording import Recording
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.track_file import read_track
from thalweg.sources.video_file import VideoFile

_BAG_SUFFIXES = (".bag", ".active", ".mcap", ".db3", ".zstd")


def open_recordings(
    inputs: list[Path],
    settings: PoseConfig,
    topics: Sequence[str] = (),
    subtitles: Path | None = None,
) -> list[Recording]:
    """In the order they were made, where they all say when that was."""
    recordings: list[Recording] = []
    videos: list[Path] = []
    photos: list[Path] = []
    paths = {path.resolve(): path for path in inputs}.values()
    for path in paths:
        if is_bag(path):
            from thalweg.sources.bag import BagRecording

            recordings.append(bag := BagRecording(path, settings, topics))
            if bag.has_own_frame and len(paths) > 1:
                bag.leave_own_frame()
            continue
        if not path.is_dir():
            (photos if path.suffix.lower() in images.SUFFIXES else videos).append(path)
            continue
        inside = sorted(p for p in path.iterdir() if p.name[0] != ".")
        clips = [p for p in inside if p.suffix.lower() in video.SUFFIXES]
        videos += clips
        has_photos = any(p.suffix.lower() in images.SUFFIXES for p in inside)
        if not clips and not has_photos and (inner := next(filter(is_bag, inside), None)):
            raise ThalwegError(f"{path}: name the bags in it instead, such as {inner.name}")
        if has_photos or not clips:
            recordings.append(PhotoRecording(str(path), images.list_images(path)))
    if photos:
        recordings.append(PhotoRecording(str(photos[0]), photos))
    if subtitles:
        require_file(subtitles)
        if len(videos) != 1:
            raise ThalwegError(f"{subtitles}: an SRT file belongs to one video; name just that one")
    files, damage = _open_videos(videos)
    for chapters in video.group_chapters(list(files)):
        recordings.append(video.VideoRecording([files[path] for path in chapters], subtitles))
    if not recordings:
        raise ThalwegError(damage[0])
    recordings[0].damage += damage
    _set_clocks(recordings, settings)
    if all(is_dated(recording.start_s) for recording in recordings):
        recordings.sort(key=lambda recording: recording.start_s)
    return recordings


def read_telemetry(path: Path, topics: Sequence[str] = ()) -> Telemetry:
    if is_bag(path):
        from thalweg.sources.bag import BagRecording

        return BagRecording(path, PoseConfig(), topics, only_fixes=True).telemetry
    if not path.is_dir() and path.suffix.lower() not in video.SUFFIXES | images.SUFFIXES | {
        ".lrv",
        ".360",
    }:
        return read_track(path)
    recording, *others = open_recordings([path], PoseConfig())
    for other in others:
        for time_s, values in other.telemetry.fixes:
            recording.telemetry.fixes.add(time_s, values)
    return recording.telemetry


def require_dates(track: Telemetry, path: Path) -> None:
    times = track.fixes.times
    if not times:
        raise ThalwegError(f"{path}: holds no valid fix")
    if not is_dated(times[0]):
        raise ThalwegError(f"{path}: has times of day but no date, which NMEA gives in RMC")


def overlaps(recording: Recording, times_s: Sequence[float] | Floats) -> bool:
    return bool(times_s[0] <= recording.end_s and recording.start_s <= times_s[-1])


def require_overlap(track: Telemetry, path: Path, recording: Recording) -> None:
    times = track.fixes.times
    if not is_dated(recording.start_s):
        mend = "give it with --start-time" if recording.is_continuous else "they need EXIF times"
        raise ThalwegError(f"{recording.name}: no capture time to match to the track; {mend}")
    if not overlaps(recording, times):
        raise ThalwegError(
            f"{path}: runs from {iso_of(times[0])} to {iso_of(times[-1])}, but {recording.name} "
            f"starts at {iso_of(recording.start_s)}; if the camera's clock is off or on local "
            f"time, set --clock-offset ({times[0] - recording.start_s:.0f} would align the starts)"
        )


def _open_videos(paths: list[Path]) -> tuple[dict[Path, VideoFile], list[str]]:
    """A dead battery leaves a last file that cannot be opened, which must not cost the rest."""
    files, damage = {}, []
    for path in paths:
        try:
            files[path] = VideoFile(path)
        except ThalwegError as error:
            if not path.is_file() or path.suffix.lower() not in video.SUFFIXES:
                raise
            damage.append(str(error))
    return files, damage


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(part.suffix.lower() in _BAG_SUFFIXES[2:] for part in path.iterdir())
    return path.suffix.lower() in _BAG_SUFFIXES


def _set_clocks(recordings: list[Recording], settings: PoseConfig) -> None:
    if settings.start_time and len(recordings) > 1:
        raise ThalwegError(f"a start time fits one recording, but {len(recordings)} were given")
    for recording in recordings:
        if settings.start_time:
            recording.shift(seconds_of(settings.start_time) - recording.start_s)
        if settings.clock_offset_s and is_dated(recording.start_s):
            recording.shift(settings.clock_offset_s)

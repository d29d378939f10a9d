"""A replay's recordings and its track, opened and put on one clock."""

from collections.abc import Sequence
from pathlib import Path

from thalweg.config import Config
from thalweg.replay.time_lapse import check_speed
from thalweg.replay.track_clock import align_to_track
from thalweg.sources.opening import (
    is_bag,
    open_recordings,
    read_telemetry,
    require_dates,
    require_overlap,
)
from thalweg.sources.recording import Recording
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.video import VideoRecording


def open_inputs(
    inputs: list[Path], config: Config, track: Path | None, topics: Sequence[str]
) -> tuple[list[Recording], Telemetry | None]:
    # Subtitles are timed from their video's start, whatever either clock says.
    subtitles, track = (track, None) if track and track.suffix.lower() == ".srt" else (None, track)
    # Only a bag has topics, and a track can be one too.
    for_track = track is not None and not any(map(is_bag, inputs))
    recordings = open_recordings(inputs, config.pose, topics, subtitles)
    fixes = read_telemetry(track, topics if for_track else ()) if track else None
    videos = [each for each in recordings if isinstance(each, VideoRecording)]
    if track is None or fixes is None:
        for video in videos:
            check_speed(video, config)
        return recordings, None
    require_dates(fixes, track)
    recordings[0].notes += fixes.notes
    for recording in recordings:
        recording.is_aerial |= fixes.is_aerial
    if videos:
        fixes = align_to_track(videos, fixes, config)
    for recording in recordings:
        require_overlap(fixes, track, recording)
    recordings.sort(key=lambda recording: recording.start_s)
    return recordings, fixes

"""A replay's recordings and its track, opened and put on one clock."""

from collections.abc import Sequence
from pathlib import Path

from thalweg.config import Config
from thalweg.sources.opening import is_bag, open_recordings, read_telemetry, require_overlap
from thalweg.sources.recording import Recording
from thalweg.sources.telemetry import Telemetry


def open_inputs(
    inputs: list[Path], config: Config, track: Path | None, topics: Sequence[str]
) -> tuple[list[Recording], Telemetry | None]:
    # Subtitles are timed from their video's start, whatever either clock says.
    subtitles, track = (track, None) if track and track.suffix.lower() == ".srt" else (None, track)
    # Only a bag has topics, and a track can be one too.
    for_track = track is not None and not any(map(is_bag, inputs))
    recordings = open_recordings(inputs, config.pose, topics, subtitles)
    fixes = read_telemetry(track, topics if for_track else ()) if track else None
    for recording in recordings:
        if track and fixes:
            require_overlap(fixes, track, recording)
    return recordings, fixes

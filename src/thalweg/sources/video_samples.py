"""Short runs of frames from all through a video, at a bounded cost of decoding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thalweg.sources.recording import Frame
from thalweg.sources.video import VideoRecording
from thalweg.sources.video_file import VideoFile

# A small video is cheap to decode whatever share of it that is.
_PIXELS_A_SHARE = 1e9
_FEWEST_RUNS = 6


@dataclass(frozen=True)
class SampleSize:
    runs: int  # at the most
    run_s: float  # of capture time, at the most
    share: float  # of the video, unless it is small or short


@dataclass(frozen=True)
class Runs:
    """Those in one file. Each starts at a keyframe, so nothing is decoded in vain."""

    file: VideoFile
    offset_s: float
    spans_s: tuple[tuple[float, float], ...]

    @property
    def length_s(self) -> float:
        return sum(end_s - start_s for start_s, end_s in self.spans_s)

    def frames(self) -> Iterator[Iterator[Frame]]:
        """A run at a time. Frames have the recording's playing time, and not their own."""
        for excerpt in self.file.excerpts(self.spans_s):
            yield (
                Frame(self.offset_s + time_s, size, picture, self.file.path.name)
                for time_s, size, picture in excerpt
            )


def plan_runs(video: VideoRecording, size: SampleSize, step_s: float, speed: float) -> list[Runs]:
    """Each is long enough to hold two frames that were taken `step_s` apart."""
    first = video.files[0]
    shortest_s = step_s / speed + 0.5 / first.rate_hz
    allowed_s = size.share * max(
        video.played_s, _PIXELS_A_SHARE / max(first.pixels * first.rate_hz, 1)
    )
    count = min(max(int(allowed_s / shortest_s), _FEWEST_RUNS), size.runs)
    run_s = max(min(allowed_s / count, size.run_s / speed), shortest_s)
    wanted_s, planned = np.arange(count) * video.played_s / count, []
    for file, offset_s in zip(video.files, video.offsets_s, strict=True):
        inside_s = [at_s for at_s in (wanted_s - offset_s).tolist() if 0 <= at_s <= file.duration_s]
        spans_s: list[tuple[float, float]] = []
        for start_s in sorted(file.keyframes_before(inside_s)):
            # Where keyframes are few, one run goes on for the time of several.
            start_s, end_s = (
                spans_s.pop() if spans_s and start_s <= spans_s[-1][1] else (start_s,) * 2
            )
            spans_s.append((start_s, min(end_s + run_s, file.duration_s or end_s + run_s)))
        planned += [Runs(file, offset_s, tuple(spans_s))] if spans_s else []
    return planned

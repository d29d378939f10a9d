"""One video file, through PyAV."""

import math
import threading
from array import array
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from thalweg.arrays import Image
from thalweg.errors import ThalwegError, require_file
from thalweg.sources import gpmf
from thalweg.sources.images import unsupported_in
from thalweg.sources.recording import Size
from thalweg.sources.video_tags import read_tags

# Containers only: FFmpeg would also play text as ANSI art, and follow playlists to the network.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,h264,hevc",
    "protocol_whitelist": "file",
}
_SHORTFALL_S = 1.0
_FASTEST_HZ = 480.0  # a header may claim a thousand
_scalers = threading.local()

Packets = Iterator[av.Packet]  # type: ignore[type-arg]
Decoded = tuple[float, Size, Callable[[Size], Image]]


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, ""
        require_file(path)
        for complaint in unsupported_in(path):
            raise ThalwegError(complaint)
        with self._open() as container:
            stream = container.streams.video[0]
            self._zero_s = float((stream.start_time or 0) * (stream.time_base or 0))
            own_s = float((stream.duration or 0) * (stream.time_base or 0))
            self.duration_s = own_s or (container.duration or 0) / av.time_base
            tags = stream.metadata | container.metadata
            rate_hz = float(stream.average_rate or 0)
            self.tags = read_tags(path, tags, rate_hz)
            self.pixels = stream.codec_context.width * stream.codec_context.height
            self.has_sound = bool(container.streams.audio)
            self.rate_hz = rate_hz if 0 < rate_hz <= _FASTEST_HZ else 30.0
            self.telemetry, self.stamps = gpmf.read_video_payloads(self._payloads(container))
        if len(self.telemetry.camera_tilt):
            self._turn_tilt_upright()

    def decode(self, threads: int = 0) -> Generator[Decoded, None, None]:
        """Each frame's time from the start of the file, its upright size and its picture."""
        count, time_s, reached_s, broken = 0, 0.0, 0.0, 0
        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
            nominal_s = 1 / float(stream.guessed_rate or 30)
            for packet in _packets(container.demux()):
                end = (packet.pts or 0) + (packet.duration or 0)
                reached_s = max(reached_s, float(end * (packet.time_base or 0)))
                if packet.stream is not stream:
                    continue
                broken += packet.is_corrupt
                try:
                    frames = [] if packet.is_corrupt else stream.decode(packet)
                except av.FFmpegError:
                    frames, broken = [], broken + 1
                for frame in frames:
                    time_s = count * nominal_s if frame.pts is None else frame.time - self._zero_s
                    count += 1
                    size = upright_size(frame, float(stream.sample_aspect_ratio or 1))
                    yield time_s, size, partial(picture_of, frame)
            # An MP4 lists its frames; other containers only say how long their longest stream is.
            short = count < 0.98 * stream.frames and time_s < self.duration_s - _SHORTFALL_S
        if not count:
            self.damage = f"{self.path}: holds no frame that can be decoded"
        elif short or (0 < reached_s < self.duration_s - _SHORTFALL_S):
            self.damage = f"{self.path}: cut off after {time_s:.1f} of {self.duration_s:.1f} s"
        elif broken:
            self.damage = f"{self.path}: cut off or damaged: {broken} frame(s) could not be decoded"

    def keyframes_before(self, times_s: Sequence[float]) -> list[float]:
        """Where decoding can start, for each time. Fewer, if the file cannot be sought in."""
        found = []
        with self._open() as container, suppress(av.FFmpegError):
            for time_s in times_s:
                if key := next(self._from_keyframe(container, time_s), None):
                    found.append(float((key.pts or 0) * (key.time_base or 0)) - self._zero_s)
        return found

    def excerpts(self, spans_s: Sequence[tuple[float, float]]) -> Iterator[Iterator[Decoded]]:
        """As `decode`, over each span that starts at a keyframe. Damage just ends an excerpt."""
        with self._open() as container:
            for start_s, end_s in spans_s:
                yield self._excerpt(container, start_s, end_s)

    def _excerpt(
        self, container: InputContainer, start_s: float, end_s: float
    ) -> Iterator[Decoded]:
        stream = container.streams.video[0]
        with suppress(av.FFmpegError):
            for packet in self._from_keyframe(container, start_s):
                for frame in stream.decode(packet):
                    if frame.time is None:
                        return
                    size = upright_size(frame, float(stream.sample_aspect_ratio or 1))
                    yield frame.time - self._zero_s, size, partial(picture_of, frame)
                    # The frame after the end is included, however uneven the rate.
                    if frame.time - self._zero_s >= end_s:
                        return

    def _from_keyframe(self, container: InputContainer, time_s: float) -> Packets:
        stream = container.streams.video[0]
        container.seek(round((time_s + self._zero_s) / (stream.time_base or 1)), stream=stream)
        # MPEG-TS has no index, so a seek lands between keyframes.
        return dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))

    def _open(self) -> InputContainer:
        try:
            container = av.open(str(self.path.resolve()), options=_OPTIONS)
        except PermissionError:
            raise
        except av.FFmpegError:
            with self.path.open("rb") as file:
                unfinished = file.read(8)[4:] == b"ftyp"
            cause = "the video is cut off: its index is missing" if unfinished else "not a video"
            raise ThalwegError(f"{self.path}: {cause}") from None
        videos = container.streams.video
        if not videos or videos[0].disposition & av.stream.Disposition.attached_pic:
            container.close()
            raise ThalwegError(f"{self.path}: holds no video stream")
        if not videos[0].codec_context:
            container.close()
            raise ThalwegError(f"{self.path}: its video is in a format that cannot be decoded")
        return container

    def _turn_tilt_upright(self) -> None:
        """A rotation tag turns the picture, whereas gravity may have stayed with the body."""
        with self._open() as container, suppress(av.FFmpegError, StopIteration):
            turn_rad = _quarter_turns(next(container.decode(video=0))) * math.pi / 2
            rolls = self.telemetry.camera_tilt.columns[0]
            turned = array("d", (math.remainder(roll + turn_rad, math.tau) for roll in rolls))
            rolls[:] = min(rolls, turned, key=lambda angles: np.abs(angles).mean())

    def _payloads(self, container: InputContainer) -> Iterator[tuple[float, float, bytes]]:
        tracks = [stream for stream in container.streams.data if stream.name == "bin_data"]
        for packet in _packets(container.demux(*tracks)) if tracks else ():
            if packet.pts is not None and packet.time_base:
                start_s = float(packet.pts * packet.time_base) - self._zero_s
                yield start_s, float((packet.duration or 0) * packet.time_base), bytes(packet)


def upright_size(frame: av.VideoFrame, pixel_aspect: float = 1.0) -> Size:
    size = (round(frame.width * pixel_aspect), frame.height)
    return size[::-1] if _quarter_turns(frame) % 2 else size


def picture_of(frame: av.VideoFrame, size: Size) -> Image:
    # A scaler is slow to set up and unsafe to share, so each thread keeps one for each size.
    scaler = vars(_scalers).setdefault(str(size), VideoReformatter())
    turns = _quarter_turns(frame)
    width, height = size[::-1] if turns % 2 else size
    scaled = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns))


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def _packets(packets: Packets) -> Packets:
    """Ends quietly where the file breaks off; `decode` reports that from how far it got."""
    try:
        yield from packets
    except av.FFmpegError:
        return

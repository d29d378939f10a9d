"""One connection to each kind of camera. A feed ends, or raises, when its connection fails."""

import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import av
import cv2

from thalweg.arrays import Image
from thalweg.config import LiveConfig
from thalweg.errors import ThalwegError, require_file
from thalweg.scaling import scale_image
from thalweg.sources.live import gopro
from thalweg.sources.recording import Size
from thalweg.sources.video_file import VideoFile, picture_of, upright_size

_OPEN_S, _STALL_S = 6.0, 2.0
_STREAM_SCHEMES = ("rtsp", "rtsps", "udp", "tcp", "http")
_LOW_DELAY = {
    "fflags": "nobuffer",
    "analyzeduration": "300000",
    "max_delay": "100000",
    "overrun_nonfatal": "1",
    "buffer_size": "4194304",
}
_POLL_S = 0.04
_GSTREAMER = "gstreamer:"


@dataclass(frozen=True)
class Capture:
    device_s: float | None  # on the camera's own clock
    size: Size
    picture: Callable[[Size], Image]
    captured_s: float | None = None  # on the caller's clock, where the feed knows it


Feed = Generator[Capture | None, None, None]  # None stands for a frame that arrived damaged


def feed_for(
    settings: LiveConfig, calibrated: Size | None = None, clock: Callable[[], float] = time.time
) -> Callable[[], Feed]:
    """Refuses at once a source that could never work; connects only when called.

    A V4L2 device is asked for `settings.size`, or else the `calibrated` size.
    """
    source = settings.source
    if not source:
        raise ThalwegError("live.source is not set; docs/cameras.md lists the choices")
    if source.startswith("/dev/"):
        return partial(_v4l2, source, settings.size or calibrated)
    if source.startswith(_GSTREAMER):
        try:
            return partial(_gstreamer, shlex.split(source.removeprefix(_GSTREAMER)))
        except ValueError as error:
            raise ThalwegError(f"live.source: {error}") from None
    scheme, separator, rest = source.partition("://")
    if not separator:
        require_file(Path(source))
        return partial(_file, VideoFile(Path(source)), clock)
    if scheme in gopro.PROTOCOLS:
        if not rest or not urlsplit(source).hostname:
            raise ThalwegError(f"live.source: {scheme}:// needs the camera's address")
        return partial(_gopro, source, settings.udp_port)
    if scheme not in _STREAM_SCHEMES:
        known = ", ".join([*_STREAM_SCHEMES, *gopro.PROTOCOLS])
        raise ThalwegError(f"live.source: {scheme}:// is not one of {known}")
    return partial(_stream, source)


def _stream(address: str, container_format: str | None = None) -> Feed:
    timeouts = (_OPEN_S, _STALL_S)
    with av.open(address, "r", container_format, _LOW_DELAY, timeout=timeouts) as container:
        if not container.streams.video or not container.streams.video[0].codec_context:
            raise OSError("the stream holds no video that can be decoded")
        stream, is_sound = container.streams.video[0], False
        # Frame threading would hold back a frame for each thread.
        stream.codec_context.thread_type = "SLICE"
        for packet in container.demux(stream):
            # After a loss, every frame up to the next key frame is built on a guess.
            is_sound = (is_sound or packet.is_keyframe) and not packet.is_corrupt
            try:
                frames = stream.decode(packet) if is_sound else []
            except av.InvalidDataError:
                frames, is_sound = [], False
            is_sound &= not any(frame.is_corrupt for frame in frames)
            if not is_sound:
                yield None
                continue
            for frame in frames:
                device_s = None if frame.pts is None else frame.time
                yield Capture(device_s, upright_size(frame), partial(picture_of, frame))


def _gopro(source: str, udp_port: int) -> Feed:
    with gopro.streaming(source, udp_port) as address:
        yield from _stream(address, "mpegts")


def _gstreamer(pipeline: list[str]) -> Feed:
    """Through gst-launch, because OpenCV's wheels are built without GStreamer."""
    sink = "! videoconvert ! video/x-raw,format=I420 ! matroskamux streamable=true ! fdsink sync=0"
    command = ["gst-launch-1.0", "-q", *pipeline, *sink.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        # A read from a pipe cannot time out, so a stalled pipeline is killed instead.
        deadline_s = time.monotonic() + _OPEN_S

        def watch() -> None:
            while process.poll() is None and time.monotonic() < deadline_s:
                time.sleep(0.1)
            process.kill()

        threading.Thread(target=watch, daemon=True).start()
        try:
            for capture in _stream(f"pipe:{process.stdout.fileno()}", "matroska"):
                deadline_s = time.monotonic() + _STALL_S
                yield capture
        finally:
            process.kill()


def _v4l2(device: str, size: Size | None) -> Feed:
    capture = cv2.VideoCapture(str(Path(device).resolve()), cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise OSError("cannot open the device: is it plugged in, and are you in group video?")
        if size:
            # USB 2 carries large frames at full rate only as MJPEG.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        while (grabbed := capture.read())[0]:
            image = cv2.cvtColor(grabbed[1], cv2.COLOR_BGR2RGB)
            device_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or None
            yield Capture(device_s, (image.shape[1], image.shape[0]), partial(scale_image, image))
    finally:
        capture.release()


def _file(video: VideoFile, clock: Callable[[], float]) -> Feed:
    """Plays round and round by the given clock, which may be a simulator's."""
    while not (start_s := clock()):  # a simulator's reads zero until it starts
        time.sleep(_POLL_S)
    while True:
        due_s = None
        for time_s, size, picture in video.decode():
            due_s = start_s + time_s
            while (early_s := due_s - clock()) > 1e-4 and clock() >= start_s - 1:
                time.sleep(min(early_s, _POLL_S))
            if early_s > 1e-4:
                return
            yield Capture(None, size, picture, due_s)
        if due_s is None:
            raise ThalwegError(video.damage)
        start_s = max(start_s + video.duration_s, clock())

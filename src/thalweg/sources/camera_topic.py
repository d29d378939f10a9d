"""A camera's ROS messages as frames, for a bag and for the nodes alike."""

import re
from collections.abc import Callable
from functools import cache, partial

from thalweg.arrays import Image
from thalweg.errors import UnreadableImageError
from thalweg.ros_io.camera_topics import is_rectified
from thalweg.ros_io.images import format_of, pixels_of, size_of
from thalweg.ros_io.incoming import Message
from thalweg.scaling import scale_image
from thalweg.sources.recording import Frame, Size
from thalweg.sources.video_file import picture_of, upright_size
from thalweg.sources.video_packets import PacketDecoder, Stamped

LIVE_IMAGE = "the live image"  # a frame's origin, unless a bag gives it another
# A format names the codec or its encoder: h264, libx264, hevc_nvenc, "hevc;yuv420p;bgr8;rgb8".
_CODECS = {"h264": re.compile(r"264|\bavc", re.I), "hevc": re.compile("265|hevc", re.I)}


def is_video(message: Message) -> bool:
    """Whether it cannot be decoded without the messages before it."""
    has_only_video = hasattr(message, "pts") or hasattr(message, "timestamp")
    return has_only_video or (hasattr(message, "format") and _codec_of(message) is not None)


class CameraTopic:
    """Give it the messages in order. It needs every one of video, but of stills any will do."""

    def __init__(self, topic: str, origin: str = "") -> None:
        """Errors name the topic, after `origin` if there is one."""
        self._name = f"{origin}: {topic}" if origin else topic
        self._topic, self._is_rectified = topic, is_rectified(topic)
        self._decoder: PacketDecoder | None = None
        self._bits = 0  # the most that any image has shown
        self.packets = self.decoded = 0

    @property
    def why_no_frame(self) -> str:
        """For video whose packets give none."""
        return f"{self._topic}: no key frame has come, in Annex B form and with its parameters"

    def frames(self, message: Message, time_s: float) -> list[Frame]:
        """Those that this message completes. Raises UnreadableImageError, as their pictures may."""
        try:
            if is_video(message):
                return self._from_packet(message, time_s)
            return [self._frame(time_s, *self._still(message))]
        except UnreadableImageError as error:
            raise self._named(error) from None

    def drain(self) -> list[Frame]:
        """Call it at the end, and wherever packets were left out."""
        return self._from_video(self._decoder.drain()) if self._decoder else []

    def _still(self, message: Message) -> tuple[Size, Callable[[Size], Image]]:
        """Its picture is decoded when asked for, unless it may yet show the sensor's depth."""
        if self._bits in (8, 16):
            size, rgb = size_of(message), partial(self._rgb, message, self._bits)
        else:
            pixels = pixels_of(message)
            self._bits = max(self._bits, pixels.bits)
            size, rgb = pixels.size, partial(pixels.rgb, self._bits)
        whole = cache(rgb)
        return size, lambda size: scale_image(whole(), size)

    def _rgb(self, message: Message, bits: int) -> Image:
        try:
            pixels = pixels_of(message)
        except UnreadableImageError as error:
            raise self._named(error) from None
        return pixels.rgb(bits if bits == 16 else pixels.bits)

    def _from_packet(self, message: Message, time_s: float) -> list[Frame]:
        name = format_of(message)
        # ffmpeg_image_transport's third field is what it encoded, which may be a raw mosaic.
        if (codec := _codec_of(message)) is None or "bayer" in "".join(name.split(";")[2:3]):
            raise UnreadableImageError(
                f"video encoded as {name!r} is not supported, only H.264 and H.265 pictures"
            )
        if self._decoder is None or self._decoder.codec != codec:
            self._decoder = PacketDecoder(codec)
        self.packets += 1
        return self._from_video(self._decoder.decode(bytes(message.data), time_s))

    def _from_video(self, frames: list[Stamped]) -> list[Frame]:
        self.decoded += len(frames)
        return [self._frame(at_s, upright_size(f), partial(picture_of, f)) for at_s, f in frames]

    def _frame(self, time_s: float, size: Size, picture: Callable[[Size], Image]) -> Frame:
        return Frame(time_s, size, picture, LIVE_IMAGE, is_rectified=self._is_rectified)

    def _named(self, error: UnreadableImageError) -> UnreadableImageError:
        return UnreadableImageError(f"{self._name}: {error}")


def _codec_of(message: Message) -> str | None:
    return next((codec for codec, name in _CODECS.items() if name.search(format_of(message))), None)

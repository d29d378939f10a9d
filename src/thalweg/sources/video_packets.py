"""Decodes H.264 or H.265 that comes a packet at a time, each with its own stamp."""

import math
from typing import cast

import av

from thalweg.sources.h264 import FrameNumbers

# Twice as many as either codec may hold back.
_REMEMBERED_PACKETS = 32

Stamped = tuple[float, av.VideoFrame]


class PacketDecoder:
    """Gives only whole frames: none before the first key frame, or from a loss until the next."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self._context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        # Frame threading would hold back a frame for each thread.
        self._context.thread_type = "SLICE"
        self._numbers = FrameNumbers() if codec == "h264" else None
        self._stamps_s: dict[int, float] = {}
        self._count, self._shown_s, self._is_sound = 0, -math.inf, False

    def decode(self, data: bytes, stamp_s: float) -> list[Stamped]:
        """Takes every packet, in the order sent. Frames come in the order taken, perhaps later."""
        if not data:
            return []
        held = self.drain() if self._numbers and self._numbers.follows_a_gap(data) else []
        packet = av.Packet(data)
        packet.pts = self._count = self._count + 1
        self._stamps_s[self._count] = stamp_s
        self._stamps_s.pop(self._count - _REMEMBERED_PACKETS, None)
        return held + self._frames_from(packet)

    def drain(self) -> list[Stamped]:
        """The frames that it holds back. It then starts afresh."""
        held = self._frames_from(None)
        self._context.flush_buffers()
        self._stamps_s, self._is_sound = {}, False
        return held

    def _frames_from(self, packet: "av.Packet | None") -> list[Stamped]:  # type: ignore[type-arg]
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            # A packet of parameters alone is an error too. Any harm shows in H.264's next number.
            self._is_sound = False
            return []
        whole = []
        for frame in frames:
            # FFmpeg waits by itself for H.264 to recover, which may be without any key frame.
            self._is_sound |= frame.key_frame or self._numbers is not None
            if frame.is_corrupt:
                self._is_sound = False
                self._context.flush_buffers()
                break
            if self._is_sound and frame.pts in self._stamps_s:
                whole.append((self._stamp_s(frame.pts, frame), frame))
        return whole

    def _stamp_s(self, index: int, frame: av.VideoFrame) -> float:
        """A frame that is sent ahead of its turn may be stamped as sent, and not as taken."""
        stamps_s = self._stamps_s
        earlier = [i for i, at_s in stamps_s.items() if self._shown_s < at_s < stamps_s[index]]
        if earlier and self._context.has_b_frames and not frame.key_frame:
            first = min(earlier, key=stamps_s.__getitem__)
            stamps_s[first], stamps_s[index] = stamps_s[index], stamps_s[first]
        self._shown_s = stamps_s.pop(index)
        return self._shown_s

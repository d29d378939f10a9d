"""H.264 in MP4, with each frame at its own time."""

from fractions import Fraction
from pathlib import Path

import av

from thalweg.arrays import Image

_MILLISECOND = Fraction(1, 1000)


class VideoWriter:
    def __init__(
        self, path: Path, size: tuple[int, int], quality: int = 24, created: str = ""
    ) -> None:
        """`quality` is x264's CRF: lower is better."""
        self._container = av.open(str(path.resolve()), "w", format="mp4")
        if created:
            self._container.metadata["creation_time"] = created
        options = {"preset": "veryfast", "crf": str(quality), "bf": "0"}
        self._stream = self._container.add_stream("libx264", 30, options)
        codec = self._stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt, codec.time_base = "yuv420p", _MILLISECOND
        self._last_ms = -1

    def add(self, image: Image, time_s: float) -> None:
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        frame.pts = self._last_ms = max(round(time_s * 1000), self._last_ms + 1)
        frame.time_base = _MILLISECOND
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()

"""The pixel layouts of sensor_msgs/image_encodings, and their conversion to RGB."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from thalweg.arrays import Image
from thalweg.errors import UnreadableImageError
from thalweg.ros_io.incoming import Message

Samples = NDArray[Any]  # of 8 or 16 bits

# OpenCV names a Bayer pattern by its second row and column, and ROS by its first.
_BAYERS = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
# Each layout's samples a pixel (in the first plane), and its conversion.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{name: (1, code) for name, code in _BAYERS.items()},
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
    "nv24": (1, None),
}
YUV = ("uyvy", "yuyv", "nv12", "nv21", "nv24")
_ROWS_A_LINE = {"nv12": 1.5, "nv21": 1.5, "nv24": 3}  # with the chroma plane's
# Each encoding's layout and bytes a sample. OpenCV's types are taken in OpenCV's channel order.
ENCODINGS: dict[str, tuple[str, int]] = {
    **{f"{name}{8 * size}": (name, size) for name in _LAYOUTS.keys() - YUV for size in (1, 2)},
    **{name: (name, 1) for name in YUV},
    "yuv422": ("uyvy", 1),
    "yuv422_yuy2": ("yuyv", 1),
    "8UC1": ("mono", 1),
    "8UC3": ("bgr", 1),
    "8UC4": ("bgra", 1),
    "16UC3": ("bgr", 2),
    "16UC4": ("bgra", 2),
}
DEPTH_ENCODINGS = ("16UC1", "32FC1")
# BT.601 in its limited range, as OpenCV takes the other YUV layouts.
_RGB_FROM_YUV = np.array(
    [[1.164, 0, 1.596, -222.9], [1.164, -0.392, -0.813, 135.6], [1.164, 2.017, 0, -276.8]]
)
_PLANE_ALIGNMENT_ROWS = 16


@dataclass(frozen=True, eq=False)
class Pixels:
    """A picture as its camera laid it out, less any padding."""

    samples: Samples
    layout: str

    @property
    def size(self) -> tuple[int, int]:
        return self.samples.shape[1], round(len(self.samples) / _ROWS_A_LINE.get(self.layout, 1))

    @property
    def bits(self) -> int:
        """The fewest that the sensor can have: many put 10 or 12 in the low end of 16."""
        if self.samples.itemsize == 1:
            return 8
        colours = self.samples[..., :3] if self.samples.ndim == 3 else self.samples
        # A few hot pixels say nothing of the sensor, so the brightest of a sample are left out.
        levels = np.sort(colours[::7, ::7], axis=None)
        used = int(
            np.bitwise_or.reduce(levels[: len(levels) - len(levels) // 1000 - (len(levels) > 99)])
        )
        # A dark picture that was scaled up from fewer bits has few levels, and must stay dark.
        if used and not (colours[::8, ::8] % 257).any() and colours[::8, ::8].any():
            return 16
        idle = (used & -used).bit_length() - 1
        return min(max(10, (used.bit_length() + 1) // 2 * 2, (8 + idle) // 2 * 2), 16)

    def rgb(self, bits: int) -> Image:
        samples, code = self.samples, _LAYOUTS[self.layout][1]
        if samples.itemsize == 2:
            samples = cv2.convertScaleAbs(samples, alpha=255 / (2**bits - 1))
        if self.layout == "nv24":
            width, height = self.size
            planes = [samples[:height], samples[height:].reshape(height, width, 2)]
            return cv2.transform(np.dstack(planes), _RGB_FROM_YUV)
        return np.ascontiguousarray(samples) if code is None else cv2.cvtColor(samples, code)


def layout_of(encoding: str) -> tuple[str, int]:
    """As in `ENCODINGS`. Raises for any that is not there."""
    if found := ENCODINGS.get(encoding) or ENCODINGS.get(encoding.lower()):
        return found
    why = ": they hold depths, not a picture" * (encoding in DEPTH_ENCODINGS)
    raise UnreadableImageError(f"images encoded as {encoding!r} are not supported{why}")


def channels_of(layout: str) -> int:
    return _LAYOUTS[layout][0]


def raw_pixels(image: Message) -> Pixels:
    """Of a sensor_msgs/Image. It copies nothing that it need not."""
    layout, sample_bytes = layout_of(image.encoding)
    width, height, data = image.width, image.height, np.frombuffer(image.data, np.uint8)
    if not width or not height:
        raise UnreadableImageError("an image has no pixels")
    row_bytes = width * channels_of(layout) * sample_bytes
    rows = math.ceil(height * _ROWS_A_LINE.get(layout, 1))
    # Some drivers count the chroma plane in the step, and some give no step.
    step = row_bytes if len(data) == rows * row_bytes else image.step or row_bytes
    if layout in ("nv12", "nv21") and _height_counts_chroma(data, height, step):
        rows, height = height, height * 2 // 3
    if step < row_bytes or rows * step > len(data):
        raise UnreadableImageError(
            f"an image has {len(data)} bytes in rows of {step}, too few for "
            f"{width}x{height} {image.encoding}"
        )
    if (layout in YUV[:4] and width % 2) or (layout in YUV[2:4] and height % 2):
        raise UnreadableImageError(f"{image.encoding} cannot hold an odd size, {width}x{height}")
    lines = data[: len(data) // step * step].reshape(-1, step)
    if layout in _ROWS_A_LINE:
        return Pixels(_planes(lines, layout, width, height), layout)
    samples = lines[:height, :row_bytes]
    if sample_bytes == 2:
        samples = samples.view(">u2" if image.is_bigendian else "<u2").astype(np.uint16)
    return Pixels(
        samples.reshape(height, width, -1) if channels_of(layout) > 1 else samples, layout
    )


def _planes(lines: Samples, layout: str, width: int, height: int) -> Samples:
    """The luma plane with the chroma plane below it, in rows of `width`."""
    # Hardware may pad each plane, as from 1080 rows to 1088.
    stored = len(lines) / _ROWS_A_LINE[layout]
    chroma = lines[height if stored % _PLANE_ALIGNMENT_ROWS else int(stored) :]
    if layout == "nv24":
        chroma = chroma[: 2 * height].reshape(height, -1)[:, : 2 * width].reshape(-1, width)
    else:
        chroma = chroma[: height // 2, :width]
    return np.vstack([lines[:height, :width], chroma])


def _height_counts_chroma(data: Samples, height: int, step: int) -> bool:
    """As it does when an OpenCV matrix is published as it is. U and V then alternate at the end."""
    if height % 3 or step < 4 or len(data) != height * step:
        return False
    last = data.reshape(height, step)[height * 2 // 3 :: 8].astype(np.int16)
    return bool(np.abs(last[:, 2:] - last[:, :-2]).mean() <= np.abs(np.diff(last)).mean())

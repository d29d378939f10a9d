"""The picture in an Image, or in a CompressedImage as image_transport's plug-ins write it."""

import re
import struct
import zlib
from io import BytesIO
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image as Pictures

from thalweg.arrays import Image
from thalweg.errors import UnreadableImageError
from thalweg.ros_io import zstd_frames
from thalweg.ros_io.encodings import (
    DEPTH_ENCODINGS,
    ENCODINGS,
    YUV,
    Pixels,
    channels_of,
    raw_pixels,
)
from thalweg.ros_io.incoming import Message

# The camera's own encoding, the codec, and what the codec was given if that was converted.
_FORMAT = re.compile(r"(\w+); *(\w+) compressed *(\w*)")
# Height, width, is_bigendian, step, and the length of the encoding that follows.
_ZSTD_HEAD = struct.Struct("<IIBII")
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_AS_OPENCV_READS = {1: "mono", 3: "bgr", 4: "bgra"}


def format_of(message: Message) -> str:
    return message.format if hasattr(message, "format") else message.encoding


def is_depth(message: Message) -> bool:
    name = format_of(message)
    if name == "zstd":
        name = bytes(message.data[_ZSTD_HEAD.size :][:5]).decode(errors="replace")
    return "compressedDepth" in name or any(each in name for each in DEPTH_ENCODINGS)


def image_of(message: Message) -> Image:
    """Of one message that stands alone. `CameraTopic` reads a camera's, one after another."""
    pixels = pixels_of(message)
    return pixels.rgb(pixels.bits)


def pixels_of(message: Message) -> Pixels:
    if not hasattr(message, "format"):
        return raw_pixels(message)
    if is_depth(message):
        raise UnreadableImageError(f"{message.format!r} images hold depths, not a picture")
    return raw_pixels(_unpacked(message)) if message.format == "zstd" else _decoded(message)


def size_of(message: Message) -> tuple[int, int]:
    """Without decoding it."""
    if not hasattr(message, "format"):
        return raw_pixels(message).size
    try:
        if message.format == "zstd":
            return _ZSTD_HEAD.unpack_from(message.data)[1::-1]
        return Pictures.open(BytesIO(message.data)).size
    except (OSError, struct.error, Pictures.DecompressionBombError):
        return pixels_of(message).size


def _decoded(message: Message) -> Pixels:
    data, name = np.frombuffer(message.data, np.uint8), message.format
    try:
        # This also ignores any EXIF turn, as a calibration is of the pixels as stored.
        samples = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    except cv2.error:
        samples = None
    if samples is None:
        raise UnreadableImageError(f"a {name!r} image is not a whole JPEG, PNG or TIFF")
    channels = samples.shape[2] if samples.ndim == 3 else 1
    encoding, codec, given = found.groups() if (found := _FORMAT.match(name)) else ("", "", "")
    original = ENCODINGS.get(encoding, ("", 0))[0]
    is_packed_yuv = original in YUV and codec == "tiff" and channels != 3
    if samples.dtype not in (np.uint8, np.uint16) or channels == 2 or is_packed_yuv:
        raise UnreadableImageError(f"images compressed as {name!r} are not supported")
    # OpenCV hands back what it was given. The plug-in converts all colour but a TIFF's.
    if given.startswith("rgb") and channels == 3:
        return Pixels(samples, "rgb")
    is_as_original = original.startswith("bayer") or (codec == "tiff" and original and not given)
    if is_as_original and channels == channels_of(original):
        return Pixels(samples, original)
    return Pixels(samples, _AS_OPENCV_READS[channels])


def _unpacked(message: Message) -> Message:
    """The Image in a message of zstd_image_transport, which despite its name may use gzip."""
    try:
        height, width, is_bigendian, step, length = _ZSTD_HEAD.unpack_from(message.data)
        rest = bytes(message.data)[_ZSTD_HEAD.size :]
        encoding, data = rest[:length].decode(), zstd_frames.unpacked(packed := rest[length:])
        data = zlib.decompress(packed, _ZLIB_OR_GZIP) if data is packed else data
    except (struct.error, ValueError, zlib.error, zstd_frames.ZstdError):
        raise UnreadableImageError("a 'zstd' image is not whole") from None
    size = {"width": width, "height": height, "step": step}
    return SimpleNamespace(encoding=encoding, is_bigendian=is_bigendian, data=data, **size)

"""What the name and the type of a camera's topic say."""

import re

IMAGE = "sensor_msgs/msg/Image"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
VIDEO_TYPES = (COMPRESSED_VIDEO, FFMPEG_PACKET)
IMAGE_TYPES = (IMAGE, "sensor_msgs/msg/CompressedImage", *VIDEO_TYPES)
THEORA = "theora_image_transport/msg/Packet"
NO_THEORA = "is Theora video, which is not supported; use the compressed or ffmpeg transport"
# What is added to a topic's name for each form of the same images, the best first.
TRANSPORTS = (
    *("", "/compressed", "/zstd", "/ffmpeg", "/foxglove"),
    *("/compressed_video", "/h264", "/h265", "/hevc"),
)
_RECTIFIED = re.compile(r"(^|[/_])(rect|rectified|undistorted)([/_]|$)")


def base_and_transport(topic: str) -> tuple[str, str]:
    transport = next((each for each in TRANSPORTS[1:] if topic.endswith(each)), "")
    return topic.removesuffix(transport), transport


def info_topics(topic: str) -> list[str]:
    """Where its camera_info may be, the nearest first: beside it, or beside its base topic."""
    folder = topic.rpartition("/")[0]
    is_transport = base_and_transport(topic)[1] or folder.rpartition("/")[2].startswith("image_")
    folders = [folder, folder.rpartition("/")[0]] if is_transport and folder else [folder]
    return [f"{each}/camera_info" for each in folders]


def is_rectified(topic: str) -> bool:
    """Nothing in a message says so. image_proc's names are image_rect and image_rect_color."""
    return bool(_RECTIFIED.search(topic))

"""Whatever a ROS camera sends is decoded rightly, or refused by name."""

import gzip
import sqlite3
import struct
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bag_making import encoded, write_messages
from thalweg.config import PoseConfig
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.ros_io import outgoing
from thalweg.ros_io.camera_topics import COMPRESSED_VIDEO, FFMPEG_PACKET, THEORA
from thalweg.ros_io.zstd_frames import zstd
from thalweg.sources.bag import BagRecording
from thalweg.sources.bag_topics import choose_topics
from thalweg.sources.camera_topic import CameraTopic

START_S = 1748768400
SIZE = WIDTH, HEIGHT = 64, 36
_CORNERS = np.array([[(220, 40, 30), (40, 200, 60)], [(30, 50, 210), (180, 170, 41)]], np.uint8)
RGB = cv2.resize(_CORNERS, SIZE)
BGR, GREY = RGB[..., ::-1], RGB[..., [1, 1, 1]]
_RED, _GREEN, _BLUE = RGB.transpose(2, 0, 1) / 255
_LUMA = 0.299 * _RED + 0.587 * _GREEN + 0.114 * _BLUE
Y, U, V = (
    np.round(plane).astype(np.uint8)
    for plane in (16 + 219 * _LUMA, 128 + 126.4 * (_BLUE - _LUMA), 128 + 159.8 * (_RED - _LUMA))
)


def woven(*planes):
    return np.dstack(planes).reshape(len(planes[0]), -1)


def mosaic(pattern):
    samples = np.empty_like(Y)
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        samples[row::2, column::2] = RGB[row::2, column::2, "rgb".index(colour)]
    return samples


UYVY = woven(U[:, ::2], Y[:, ::2], V[:, ::2], Y[:, 1::2])
YUYV = woven(Y[:, ::2], U[:, ::2], Y[:, 1::2], V[:, ::2])
UV = woven(U[::2, ::2], V[::2, ::2])
PLAIN = {
    "rgb": RGB,
    "bgr": BGR,
    "rgba": np.dstack([RGB, Y]),
    "bgra": np.dstack([BGR, Y]),
    "mono": RGB[..., 1],
    **{f"bayer_{pattern}": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
}
PLANES = {
    **{f"{name}8": [samples] for name, samples in PLAIN.items()},
    **{"8UC1": [PLAIN["mono"]], "8UC3": [BGR], "8UC4": [PLAIN["bgra"]]},
    **{"uyvy": [UYVY], "yuv422": [UYVY], "yuyv": [YUYV], "yuv422_yuy2": [YUYV]},
    **{"nv12": [Y, UV], "nv21": [Y, woven(V[::2, ::2], U[::2, ::2])], "nv24": [Y, woven(U, V)]},
}


def raw(encoding, *planes, padding=0, **fields):
    """As in V4L2, a plane that is twice as wide has twice the padding."""
    rows = [np.ascontiguousarray(p).view(np.uint8).reshape(len(p), -1) for p in planes]
    padded = [np.pad(r, ((0, 0), (0, padding * r.shape[1] // rows[0].shape[1]))) for r in rows]
    size = {"width": WIDTH, "height": HEIGHT, "step": padded[0].shape[1], "is_bigendian": 0}
    return SimpleNamespace(encoding=encoding, data=b"".join(map(bytes, padded)), **size | fields)


def compressed(name, samples, suffix):
    return SimpleNamespace(format=name, data=cv2.imencode(suffix, samples)[1].tobytes())


def seen(message, camera=None):
    """The first of a topic's images is decoded at once and the rest later, so both are tried."""
    camera = camera or CameraTopic("/cam")
    first, second = (camera.frames(message, 0)[0] for _ in range(2))
    assert first.size == second.size == SIZE
    assert np.array_equal(first.picture(SIZE), second.picture(SIZE))
    return first.picture(SIZE)


def error_of(picture, expected):
    assert picture.dtype == np.uint8 and picture.flags.c_contiguous
    return np.abs(picture - expected.astype(float)).mean()


@pytest.mark.parametrize("padding", [0, 14])
@pytest.mark.parametrize("encoding", PLANES)
def test_every_encoding_of_8_bits(encoding, padding):
    picture = seen(raw(encoding, *PLANES[encoding], padding=padding))
    assert error_of(picture, GREY if encoding in ("mono8", "8UC1") else RGB) < 2.5


@pytest.mark.parametrize(("bits", "order"), [(16, "<"), (16, ">"), (12, ">"), (10, "<"), (14, "<")])
@pytest.mark.parametrize("name", PLAIN)
def test_every_encoding_of_16_bits_however_many_the_sensor_fills(name, bits, order):
    samples = np.round(PLAIN[name] * ((2**bits - 1) / 255)).astype(f"{order}u2")
    picture = seen(raw(f"{name}16", samples, padding=3, is_bigendian=order == ">"))
    assert error_of(picture, GREY if name == "mono" else RGB) < 1


def test_a_hot_pixel_does_not_darken_a_camera_of_12_bits():
    camera, twelve_bits = CameraTopic("/cam"), RGB.astype("<u2") * 16 + 1
    for at in (0, 3):
        hot = twelve_bits.copy()
        hot[at, at, 0] = 65535
        assert seen(raw("rgb16", hot), camera).mean() == pytest.approx(RGB.mean(), abs=2)


def test_a_dark_picture_of_16_bits_is_not_brightened():
    for gain in (256, 257):
        assert seen(raw("rgb16", (RGB // 20).astype("<u2") * gain)).max() <= 11
    camera, twelve_bits = CameraTopic("/cam"), RGB.astype("<u2") * 16 + 1
    assert seen(raw("rgb16", twelve_bits), camera).max() > 200
    assert seen(raw("rgb16", twelve_bits // 20), camera).max() <= 11


@pytest.mark.parametrize(
    "message",
    [
        raw("nv12", Y, UV, step=WIDTH * 3 // 2),
        raw("nv12", Y, UV, step=0),
        raw("nv12", Y, UV, height=HEIGHT * 3 // 2),
        raw("nv12", np.pad(Y, ((0, 12), (0, 0))), np.pad(UV, ((0, 6), (0, 0)))),
        raw("NV12", Y, UV),
    ],
    ids=["chroma in the step", "no step", "chroma in the height", "padded planes", "capitals"],
)
def test_nv12_as_drivers_bend_it(message):
    assert error_of(seen(message), RGB) < 2.5


def in_zstd_transport(image, compress):
    head = struct.pack("<IIBII", image.height, image.width, 0, image.step, len(image.encoding))
    return SimpleNamespace(
        format="zstd", data=head + image.encoding.encode() + compress(image.data)
    )


@pytest.mark.parametrize(
    "message",
    [
        *(compressed(name, BGR, ".jpg") for name in ("", "jpg", "jpeg", "rgb8; jpeg")),
        compressed("bgr8; jpeg compressed bgr8", BGR, ".jpg"),
        compressed("rgb8; jpeg compressed bgr8", BGR, ".jpg"),
        compressed("rgb8; jpeg compressed rgb8", RGB, ".jpg"),
        compressed("yuv422; jpeg compressed bgr8", BGR, ".jpg"),
        compressed("bayer_rggb8; jpeg compressed bgr8", BGR, ".jpg"),
        compressed("bayer_grbg8; jpeg compressed ", mosaic("grbg"), ".jpg"),
        compressed("bayer_bggr8; png compressed ", mosaic("bggr"), ".png"),
        compressed("bayer_rggb16; png compressed ", mosaic("rggb").astype("u2") * 16, ".png"),
        compressed("rgb16; png compressed bgr16", BGR.astype("u2") * 257, ".png"),
        compressed("rgb16; png compressed rgb16", RGB.astype("u2") * 257, ".png"),
        compressed("png", PLAIN["bgra"], ".png"),
        compressed("8UC3; png compressed ", BGR, ".png"),
        compressed("rgb8; tiff compressed ", RGB, ".tiff"),
        compressed("bgr16; tiff compressed ", BGR.astype("u2") * 257, ".tiff"),
        compressed("bayer_gbrg8; tiff compressed ", mosaic("gbrg"), ".tiff"),
        in_zstd_transport(raw("bgr8", BGR, padding=4), gzip.compress),
        in_zstd_transport(raw("nv12", Y, UV), zstd.compress),
    ],
    ids=lambda message: message.format,
)
def test_every_format_of_image_transport(message):
    assert error_of(seen(message), RGB) < 3


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        *((raw(name, RGB), f"'{name}' are not") for name in ("8SC3", "8UC2", "64FC1", "h264")),
        (raw("16UC1", Y.astype("u2")), "'16UC1'.*depths"),
        (raw("rgb8", Y), "too few for 64x36 rgb8"),
        (raw("nv12", Y), "too few for 64x36 nv12"),
        (raw("yuyv", YUYV, width=63), "odd size"),
        (raw("rgb8", RGB, height=0), "no pixels"),
        (compressed("16UC1; compressedDepth png", Y.astype("u2"), ".png"), "compressedDepth"),
        (compressed("32FC3; tiff compressed ", RGB.astype("f4"), ".tiff"), "'32FC3; tiff"),
        (compressed("nv12; tiff compressed ", np.vstack([Y, UV]), ".tiff"), "'nv12; tiff"),
        (SimpleNamespace(format="jpeg", data=b"junk"), "'jpeg' image is not a whole JPEG"),
        (SimpleNamespace(format="jpeg", data=b""), "'jpeg' image is not a whole JPEG"),
        (in_zstd_transport(raw("rgb8", RGB), lambda data: gzip.compress(data)[:99]), "'zstd'"),
        (SimpleNamespace(format="vp9", data=b"", timestamp=0), "'vp9' is not"),
        (SimpleNamespace(encoding="hevc;gray;bayer_rggb8;bayer_rggb8", pts=0), "bayer_rggb8"),
    ],
)
def test_the_rest_is_refused_by_name(message, cause):
    with pytest.raises(UnreadableImageError, match=f"/cam: .*{cause}"):
        seen(message)


_BANK = cv2.resize(np.random.default_rng(0).integers(0, 255, (8, 30, 3), np.uint8), (300, 64))
PAN = [_BANK[:, 4 * index :][:, :96] for index in range(40)]


def shown(packets, name):
    """The index that each frame is stamped with, having checked that it is of that picture."""
    camera, frames = CameraTopic("/cam"), []
    for data, index in packets:
        frames += camera.frames(SimpleNamespace(format=name, data=data), index)
    frames += camera.drain()
    assert all(error_of(frame.picture((96, 64)), PAN[frame.time_s]) < 10 for frame in frames)
    return [frame.time_s for frame in frames]


@pytest.mark.parametrize("parameters", ["bframes=0", "bframes=3"])
@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_video_is_whole_and_in_order_from_its_first_key_frame(encoder, parameters):
    packets = encoded(PAN, encoder, parameters)
    assert shown(packets, encoder) == [*range(40)]
    assert shown(packets[3:], encoder) == [*range(10, 40)]
    as_sent = [(data, index) for index, (data, _) in enumerate(packets)]
    assert shown(as_sent, encoder) == [*range(40)]


@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_no_smeared_frame_follows_a_lost_packet(encoder):
    packets = encoded(PAN, encoder)
    for lost, again in ((13, 20), (20, 30)):
        assert shown(packets[:lost] + packets[lost + 1 :], encoder) == [
            *range(lost),
            *range(again, 40),
        ]


def test_video_that_is_refreshed_without_key_frames_recovers_from_a_loss():
    packets = encoded(PAN, parameters="bframes=0:intra-refresh=1")
    indices = shown(packets[:13] + packets[14:], "h264")
    assert indices[:13] == [*range(13)] and 14 not in indices and indices[-1] == 39


def test_parameters_that_come_once_and_alone_serve_the_whole_stream():
    packets = [(bytes(data), index) for data, index in encoded(PAN)]
    bare = [(data[max(data.find(b"\0\0\1\x65"), 0) :], index) for data, index in packets]
    parameters = packets[0][0].removesuffix(bare[0][0])
    assert shown([(parameters, 0), *bare[3:]], "h264") == [*range(10, 40)]


DEFINITIONS = {
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\n"
    "string format",
    FFMPEG_PACKET: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
    "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
}


@pytest.mark.parametrize("has_definitions", [True, False])
@pytest.mark.parametrize("kind", DEFINITIONS)
def test_video_in_a_bag(tmp_path, kind, has_definitions):
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(DEFINITIONS[kind], kind))
    with Writer(tmp_path / "bag", version=8) as bag:
        topic = bag.add_connection("/cam/video", kind, typestore=store)
        for sent, (data, index) in enumerate(encoded(PAN, parameters="bframes=2")[4:], 6):
            stamp = store.types["builtin_interfaces/msg/Time"](
                START_S + index // 10, index % 10 * 10**8
            )
            head = store.types["std_msgs/msg/Header"](stamp, "cam")
            fields = (stamp, "cam", data, "h264")
            if kind == FFMPEG_PACKET:
                fields = (head, 96, 64, "h264;yuv420p;bgr8;bgr8", index, 0, False, data)
            content = store.serialize_cdr(store.types[kind](*fields), kind)
            bag.write(topic, START_S * 10**9 + sent * 10**8, content)
    if not has_definitions:
        with closing(sqlite3.connect(tmp_path / "bag/bag.db3")) as database, database:
            database.execute("DELETE FROM message_definitions")
    bag = BagRecording(tmp_path / "bag", PoseConfig())
    frames = [frame for frame, _ in bag.frames()]
    assert [round(10 * (frame.time_s - START_S)) for frame in frames] == [*range(10, 40)]
    assert error_of(frames[7].picture((96, 64)), PAN[17]) < 10
    assert "6 of 36 packets on /cam/video gave no frame" in bag.notes[-1] and not bag.damage


def test_video_with_no_key_frame_is_named(tmp_path):
    messages = []
    for data, index in encoded(PAN[:9])[1:]:
        fields = {"header": outgoing.header(START_S + index, ""), "format": "h264", "data": data}
        messages.append((START_S + index, "/cam/h264", "sensor_msgs/msg/CompressedImage", fields))
    bag = BagRecording(write_messages(tmp_path / "bag", messages), PoseConfig())
    assert not list(bag.frames()) and "/cam/h264: no key frame" in bag.damage[0]


def topics_among(types, *named):
    return choose_topics("bag", types, named, lambda _: iter([SimpleNamespace(format="")]), [])


@pytest.mark.parametrize(
    "topic", ["/bow/video", "/bow/image_raw/ffmpeg", "/bow/image/foxglove", "/bow/image_raw/nvenc"]
)
def test_camera_info_is_found_beside_a_video_topic(topic):
    infos = dict.fromkeys(["/camera_info", "/bow/camera_info"], "sensor_msgs/msg/CameraInfo")
    assert topics_among({topic: FFMPEG_PACKET} | infos)["info"] == "/bow/camera_info"


def test_of_one_cameras_transports_the_best_is_read_and_theora_is_refused():
    types = {"/i/theora": THEORA, "/i/ffmpeg": FFMPEG_PACKET}
    types |= dict.fromkeys(["/i/zstd", "/i/compressed"], "sensor_msgs/msg/CompressedImage")
    assert topics_among(types) == {"image": "/i/compressed"}
    with pytest.raises(ThalwegError, match="/i/theora is Theora"):
        topics_among(types, "/i/theora")

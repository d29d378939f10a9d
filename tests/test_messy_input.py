"""Files as people and dying batteries really leave them."""

import math
import struct
from functools import reduce
from operator import xor

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Writer
from rosbags.typesys import Stores, get_typestore

from helpers import tag_as_turned_clockwise, write_video
from thalweg import shipped
from thalweg.clock import iso_of
from thalweg.config import PoseConfig, load_config
from thalweg.errors import ThalwegError
from thalweg.geometry.lens_file import load_lens
from thalweg.inference.self_check import check_frame
from thalweg.replay.job import replay
from thalweg.sources import gpmf
from thalweg.sources.images import read_image
from thalweg.sources.opening import open_recordings, read_telemetry
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.video_file import VideoFile

ROWS = "2025-06-01T09:00:00Z,45.123456,14.123456\n2025-06-01T09:00:01Z,45.123457,14.123457\n"
FIXES = [("2025-06-01T09:00:00.000Z", 14.123456), ("2025-06-01T09:00:01.000Z", 14.123457)]


def fixes_in(path):
    return [(iso_of(time_s), round(lon, 6)) for time_s, (_, lon, _) in read_telemetry(path).fixes]


def test_a_bearing_with_a_leading_zero_is_not_octal_and_a_section_may_be_empty(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "camera:\n  # yaw_deg: 1\npose: {fixed_heading_deg: 045}"
    )
    assert load_config(path).pose.fixed_heading_deg == 45


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pose: {clock_offset_s: -2:00}", "clock_offset_s is '-2:00'"),
        ("pose: {start_time: 20250601}", "write it as 2025-06-01T09"),
        ("camera: {height_m: yes}", "not a yes or a no"),
        ("grid: {size_m: 1.0e+308}", "less than or equal to 10000"),
    ],
)
def test_a_setting_that_yaml_would_misread_is_refused(tmp_path, text, cause):
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(ThalwegError, match=cause):
        load_config(path)


def test_decimal_commas_in_a_calibration_are_not_taken_for_more_numbers(tmp_path):
    text = (shipped.PRESETS / "lenses/hero4-1440p.yaml").read_text()
    head, tail = text.split("distortion_coefficients")
    (path := tmp_path / "a.yaml").write_text(
        f"{head}distortion_coefficients{tail.replace('.', ',')}"
    )
    with pytest.raises(ThalwegError, match="decimal commas"):
        load_lens(path)


@pytest.mark.parametrize(
    "text",
    [
        f"time,lat,lon\n{ROWS}2025-06-01T09:00:02Z,45.123458,1",
        f"time,lat,lon\n{ROWS}2025-06-01T09:00:02Z,45.1",
        f"time,lat,lon\n{ROWS.strip()}",
        "datetime(local),datetime(utc),lat,lon\n" + ROWS.replace("2025", "2025-06-01 11:00,2025"),
        "date,timestamp,lat,lon\n" + ROWS.replace("2025", "2025-06-01,2025"),
        "time (GMT),lat,lon,accuracy\n" + ROWS.replace("\n", ",NaN\n"),
    ],
)
def test_a_table_reads_like_a_clean_one(tmp_path, text):
    (path := tmp_path / "Río 1.CSV").write_text(text)
    assert fixes_in(path) == FIXES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,lat,lon,note\n" + ROWS.replace("\n", ',"big slick\n', 1), "line 2.*quote"),
        (f"time (CEST),lat,lon\n{ROWS}", "CEST.*in UTC"),
        (f"time,Latitude (S),Longitude (W)\n{ROWS}", "south and west as negative"),
        (f"time,lat,lon,accuracy(ft)\n{ROWS}", "in metres"),
        (f"time,lat,lon,lat,lon\n{ROWS}", "two columns named 'lat'"),
        ("date,time,lat,lon\n2025-06-01,00:01.5,45,14\n", "not a date and time"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, cause):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(ThalwegError, match=cause):
        read_telemetry(path)


def test_each_day_of_a_wide_nmea_log_keeps_its_own_fixes(tmp_path):
    bodies = ["GPZDA,000001.00,06,01,1980,00,00"]
    for day in (1, 2):
        place = f"4500.0,N,0140{3 * day}.0,E"
        for second in (0, 1):
            bodies.append(f"GPGGA,09000{second}.00,{place},1,08,0.9,5.0,M,46.9,M,,")
            bodies.append(f"GPRMC,09000{second}.00,A,{place},2.0,84.4,0{day}0625,,,A")
    lines = (f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies)
    (path := tmp_path / "gps.log").write_text("".join(lines), "utf-16")
    assert fixes_in(path) == [
        (f"2025-06-0{day}T09:00:0{second}.000Z", 14 + day / 20)
        for day in (1, 2)
        for second in (0, 1)
    ]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
def test_a_turned_photo_has_the_size_of_its_picture(tmp_path, suffix, mode):
    (exif := Image.Exif())[Base.Orientation] = 6
    image = Image.new(mode.removesuffix("A") if suffix == "jpg" else mode, (40, 30), "white")
    image.save(path := tmp_path / f"a.{suffix}", exif=exif)
    (photos,) = open_recordings([path], PoseConfig())
    assert next(photos.frames())[0].size == (30, 40)
    assert read_image(path).shape == (40, 30, 3) and read_image(path).min() > 250


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_a_photo_past_the_limit_is_refused_from_its_header(tmp_path, side):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.bmp")
    path.write_bytes(
        path.read_bytes()[:18] + struct.pack("<ii", side, side) + path.read_bytes()[26:]
    )
    with pytest.raises(ThalwegError, match="over 250 megapixels"):
        read_image(path)


def test_a_photo_of_floats_is_not_read_as_black(tmp_path):
    Image.fromarray(np.full((4, 4), 0.5, np.float32)).save(tmp_path / "a.tif")
    with pytest.raises(ThalwegError, match="32-bit"):
        read_image(tmp_path / "a.tif")


def test_whatever_can_be_read_on_a_card_is_kept_and_the_rest_is_named(tmp_path):
    (card := tmp_path / "card").mkdir()
    whole = write_video(card / "GH010042.MP4", [0, 100]).read_bytes()
    (card / "GH020042.MP4").write_bytes(whole[: whole.index(b"moov") - 4])
    write_video(card / "wide.mp4", [0, 100], size=(64, 36))
    Image.fromarray(check_frame()).save(card / "a.jpg")
    for name in ("a.dng", "b.HEIC"):
        (card / name).write_bytes(b"unread")
    summary = replay([card], tmp_path / "out", load_config("hero4-boat"))
    assert summary.frames == 5 and (tmp_path / "out/report.html").exists()
    causes = ("b.HEIC: this kind of photo", "GH020042.MP4: the video is cut off", "another shape")
    assert [cause in part for cause, part in zip(causes, summary.damage, strict=True)] == [True] * 3


def test_chapters_on_two_cards_are_two_recordings(tmp_path):
    for card in "AB":
        (tmp_path / card).mkdir()
        for chapter in (1, 2):
            write_video(tmp_path / card / f"GH0{chapter}0001.MP4", [0])
    recordings = open_recordings([tmp_path / "A", tmp_path / "B"], PoseConfig())
    assert [len(list(recording.frames())) for recording in recordings] == [2, 2]


@pytest.mark.parametrize("body_roll_deg", [0, 90])
def test_gravity_is_turned_with_the_picture_unless_it_already_was(
    tmp_path, monkeypatch, body_roll_deg
):
    telemetry = Telemetry()
    telemetry.camera_tilt.add(0, (math.radians(body_roll_deg + 3), 0.1))
    monkeypatch.setattr(gpmf, "read_video_payloads", lambda payloads: (telemetry, None))
    tag_as_turned_clockwise(path := write_video(tmp_path / "a.mp4", [0]))
    assert VideoFile(path).telemetry.camera_tilt.at(0, 0) == pytest.approx((math.radians(3), 0.1))


def write_ros2_bag(path, compressed=False):
    types = get_typestore(Stores.ROS2_HUMBLE)
    kind = "sensor_msgs/msg/Image"
    writer = Writer(path, version=8)
    if compressed:
        writer.set_compression(CompressionMode.MESSAGE, CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/image", kind, typestore=types)
        for n in (1, 2, 3):
            stamp = types.types["builtin_interfaces/msg/Time"](n, 0)
            head = types.types["std_msgs/msg/Header"](stamp, "")
            image = types.types[kind](head, 2, 2, "mono8", 0, 2, np.zeros(4, np.uint8))
            raw = types.serialize_cdr(image, kind)
            writer.write(connection, n * 10**9, raw[:9] if n == 3 else raw)
    return path


@pytest.mark.parametrize("form", ["plain", "zstd", "no metadata", "empty metadata", "upper case"])
def test_a_bag_keeps_the_frames_before_its_damage(tmp_path, form):
    path = write_ros2_bag(tmp_path / "bag", compressed=form != "plain").rename(tmp_path / "run #1")
    if form == "no metadata":
        (path / "metadata.yaml").unlink()
        (path / "._bag.db3").write_bytes(b"a Mac's resource fork")
    elif form == "empty metadata":
        (path / "metadata.yaml").write_bytes(b"")
    elif form == "upper case":
        path = (path / "bag.db3").rename(tmp_path / "BAG.DB3")
    (bag,) = open_recordings([path], PoseConfig())
    assert len(list(bag.frames())) == 2 and ["damaged" in part for part in bag.damage] == [True]

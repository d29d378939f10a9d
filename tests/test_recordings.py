from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from helpers import tag_as_turned_clockwise, write_video
from thalweg.clock import iso_of
from thalweg.config import PoseConfig
from thalweg.errors import ThalwegError
from thalweg.sources.images import read_image
from thalweg.sources.opening import open_recordings
from thalweg.sources.video import group_chapters


def frames_of(*paths, **settings):
    recordings = open_recordings(list(paths), PoseConfig(**settings))
    return [frame for recording in recordings for frame, _ in recording.frames()]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_frames_keep_their_own_uneven_times(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", [0, 40, 500, 540, 2000])
    assert [frame.time_s for frame in frames_of(path)] == pytest.approx([0, 0.04, 0.5, 0.54, 2])


def test_the_clock_comes_from_the_file_and_can_be_corrected(tmp_path):
    path = write_video(tmp_path / "a.mp4", [0], created="2025-06-01T11:00:00Z")
    assert iso_of(frames_of(path, clock_offset_s=-7200)[0].time_s) == "2025-06-01T09:00:00.000Z"


def test_a_rotation_tag_is_applied(tmp_path):
    tag_as_turned_clockwise(path := write_video(tmp_path / "a.mp4", [0]))
    (frame,) = frames_of(path)
    assert frame.size == (48, 64)
    assert frame.picture((24, 32))[:6, -6:].min() > 200


def test_gopro_chapters_are_grouped_by_id_then_chapter():
    names = ["GH010002", "GH020001", "GH010001", "GP010007", "GOPR0007", "GH030002", "other"]
    groups = group_chapters([Path(f"{name}.MP4") for name in names])
    assert [[path.stem for path in group] for group in groups] == [
        ["other"],
        ["GH010001", "GH020001"],
        ["GH010002"],
        ["GH030002"],
        ["GOPR0007", "GP010007"],
    ]


def test_chapters_continue_one_clock(tmp_path):
    for name in ("GH020001.MP4", "GH010001.MP4"):
        write_video(tmp_path / name, range(0, 1000, 100), created="2025-06-01T09:00:00Z")
    frames = frames_of(tmp_path)
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx([0.1] * 19, abs=1e-3)
    assert frames[-1].origin == "GH020001.MP4 at 0.9 s"


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_off_video_gives_its_frames_and_says_so(tmp_path, name, options):
    path = write_video(tmp_path / name, range(0, 6000, 100), options=options)
    (whole,) = open_recordings([path], PoseConfig())
    assert (len(list(whole.frames())), whole.damage) == (60, [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (half,) = open_recordings([path], PoseConfig())
    assert 15 < len(list(half.frames())) < 40
    assert "cut off" in half.damage[0]


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "a.mp4", [0])
    (path := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(ThalwegError, match="not a video"):
        frames_of(path)


def test_photos_go_by_capture_time_and_stand_upright(tmp_path):
    for name, when, zone in (("a.JPG", "11:30:00", "+02:00"), ("b.jpeg", "09:00:00", "+00:00")):
        exif = Image.Exif()
        exif[Base.Orientation] = 6
        details = {Base.DateTimeOriginal: f"2025:06:01 {when}", Base.OffsetTimeOriginal: zone}
        exif[IFD.Exif] = details | {Base.SubsecTimeOriginal: "25"}
        Image.new("RGB", (40, 30)).save(tmp_path / name, exif=exif)
    (tmp_path / "._a.JPG").write_bytes(b"a Mac's resource fork")
    assert [(f.origin, iso_of(f.time_s), f.size) for f in frames_of(tmp_path)] == [
        ("b.jpeg", "2025-06-01T09:00:00.250Z", (30, 40)),
        ("a.JPG", "2025-06-01T09:30:00.250Z", (30, 40)),
    ]


def test_undated_photos_go_in_counting_order_and_get_no_date(tmp_path):
    for name in ("10.png", "9.png"):
        Image.new("L", (8, 8)).save(tmp_path / name)
    found = [(frame.origin, iso_of(frame.time_s)) for frame in frames_of(tmp_path)]
    assert found == [("9.png", None), ("10.png", None)]


def test_sixteen_bit_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png")[0, 0].tolist() == [128] * 3


def test_a_header_that_claims_a_thousand_frames_a_second(data):
    frames = frames_of(data / "clips/lake_swan.mp4")
    assert (len(frames), frames[-1].time_s) == (267, pytest.approx(38))


def test_a_dji_photo_brings_its_own_lens_and_pose(data):
    (frame,) = frames_of(data / "files/dji_photos/DJI_0025.JPG")
    assert frame.lens.fx == pytest.approx(578, abs=1)
    assert frame.telemetry.height.at(frame.time_s, 0) == (40,)
    assert np.degrees(frame.telemetry.camera_yaw.at(frame.time_s, 0)) == pytest.approx(90 + 132)

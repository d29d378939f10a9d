import math

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from helpers import poses_along, write_video
from thalweg.config import Config, load_config
from thalweg.errors import ThalwegError
from thalweg.localization.mount import CameraMount
from thalweg.replay.job import replay
from thalweg.replay.track_merging import with_track
from thalweg.replay.vehicle import with_vehicle_of
from thalweg.sources.dji_srt import read_subtitles
from thalweg.sources.photos import PhotoRecording
from thalweg.sources.telemetry import Telemetry

DRONE = Config(vehicle="drone")


def attributes(prefix, **values):
    pairs = "".join(f' {prefix}:{name}="{value}"' for name, value in values.items())
    return f"<rdf:Description{pairs}/>"


def elements(prefix, **values):
    return "".join(f"<{prefix}:{name}>{value}</{prefix}:{name}>" for name, value in values.items())


def dji(pitch=-90, yaw=90, form=attributes, prefix="drone-dji", **more):
    angles = {"GimbalRollDegree": 0, "GimbalPitchDegree": pitch, "GimbalYawDegree": yaw}
    return form(prefix, **{"RelativeAltitude": "+80.00"} | angles | more)


def photo(path, xmp="", make="DJI", model="", size=(64, 48), **details):
    exif = Image.Exif()
    exif[Base.Make], exif[Base.Model] = make, model
    details = {"DateTimeOriginal": "2025:06:01 09:00:00", "FocalLengthIn35mmFilm": 24} | details
    exif.get_ifd(IFD.Exif).update({Base[name]: value for name, value in details.items()})
    place = {1: "N", 2: (40.0, 27.0, 0.0), 3: "W", 4: (86.0, 54.0, 0.0), GPS.GPSAltitude: 260.0}
    exif.get_ifd(IFD.GPSInfo).update(place)
    Image.new("RGB", size, (40, 70, 90)).save(path, exif=exif, xmp=f"<x>{xmp}</x>".encode())
    return path


def frame_of(*paths):
    return [*PhotoRecording("photos", list(paths)).frames()][-1][0]


def view_of(frame, config=DRONE):
    pose = poses_along(frame.telemetry, config)(frame.time_s)
    return CameraMount(config).view(frame, pose, frame.size), pose


def pix4d(form=attributes, **angles):
    return form(
        "Camera", **{"Roll": 0, "Pitch": 0, "Yaw": 90} | angles, AboveGroundAltitude="160/2"
    )


PARROT = elements("drone-parrot", CameraRollDegree=0, CameraPitchDegree=-45, CameraYawDegree=90)
SKYDIO = elements(
    "drone-skydio",
    VehicleOrientationNED=elements("drone-skydio", Roll=1, Pitch=-7, Yaw=10),
    CameraOrientationNED=elements("drone-skydio", Roll=0, Pitch=-45, Yaw=90),
)
HEIGHT = elements("Camera", AboveGroundAltitude=80)


@pytest.mark.parametrize(
    ("make", "xmp", "centre_m"),
    [
        ("DJI", dji(-45), (80, 0)),
        ("DJI", dji(-45, form=elements), (80, 0)),
        ("Autel Robotics", dji(-45, prefix="drone"), (80, 0)),
        ("Autel Robotics", pix4d(Pitch=45), (80, 0)),
        ("Parrot", PARROT + HEIGHT, (80, 0)),
        ("Skydio", SKYDIO + HEIGHT, (80, 0)),
        ("Sentera", pix4d(elements), (0, 0)),
        # With the right wing down, a camera in the belly looks left.
        ("SONY", pix4d(Roll=45), (0, 80)),
        ("senseFly", pix4d(Roll=45), (0, -80)),
    ],
)
def test_each_makers_tags_point_the_camera(tmp_path, make, xmp, centre_m):
    frame = frame_of(photo(tmp_path / "a.jpg", xmp, make))
    view, _ = view_of(frame)
    centre, top = view.water_points_of(np.array([[0, 0, 1.0], [0, -0.1, 1]]))
    assert centre == pytest.approx(centre_m, abs=1e-3) and frame.telemetry.is_aerial
    assert top[0] > centre[0] + 5 and top[1] == pytest.approx(centre[1], abs=1e-3)


@pytest.mark.parametrize(
    ("make", "xmp"),
    [
        ("DJI", dji(0, 0, FlightYawDegree=179.9)),
        ("DJI", ""),
        ("Skydio", SKYDIO + elements("drone-skydio", AbsoluteAltitude=260)),
        ("SONY", attributes("Camera", Roll=1, Pitch=2, Yaw=3)),
        ("Other", pix4d(Pitch=-90)),
        ("PARROT", attributes("Camera", Roll=1, Pitch=2, Yaw=3, AboveGroundAltitude="1.000")),
    ],
)
def test_with_too_little_known_a_photo_is_aerial_but_has_no_view(tmp_path, make, xmp):
    recording = PhotoRecording("photos", [photo(tmp_path / "a.jpg", xmp, make)])
    ((frame, _),) = recording.frames()
    view, pose = view_of(frame)
    assert recording.is_aerial and frame.telemetry.is_aerial and pose.fix and view is None


@pytest.mark.parametrize(("make", "model"), [("GoPro", "HERO7 Black"), ("DJI", "Osmo Action 4")])
def test_an_action_camera_on_a_high_river_is_no_drone(tmp_path, make, model):
    assert not PhotoRecording("photos", [photo(tmp_path / "a.jpg", "", make, model)]).is_aerial


@pytest.mark.parametrize(
    ("model", "pitch", "yaw_deg"), [("FC7303", 0, -90), ("FC7303", -90, -90), ("ZH20", -90, None)]
)
def test_the_nose_stands_in_for_a_yaw_that_was_not_recorded(tmp_path, model, pitch, yaw_deg):
    path = photo(tmp_path / "a.jpg", dji(pitch, 0, FlightYawDegree=180), model=model)
    heading = view_of(frame_of(path), load_config("drone"))[1].heading
    assert (heading and round(math.degrees(heading.yaw_rad))) == yaw_deg


@pytest.mark.parametrize(
    ("make", "stated_mm", "ratio", "true_mm"),
    [
        ("DJI", 24, 2.0, 48),
        ("DJI", 48, 2.0, 48),
        ("DJI", 162, 2.0, 324),
        ("DJI", 24, 0.0, 24),
        ("Apple", 154, 2.0, 154),
        ("Apple", 28, 1.17, 28),
    ],
)
def test_a_photos_zoom_counts_once(tmp_path, make, stated_mm, ratio, true_mm):
    details = {"FocalLengthIn35mmFilm": stated_mm, "DigitalZoomRatio": ratio}
    frame = frame_of(photo(tmp_path / "a.jpg", dji(), make, **details))
    assert view_of(frame)[0].lens.fx == pytest.approx(true_mm * 80 / math.hypot(36, 24))
    calibrated = CameraMount(load_config("hero4-boat"))
    unzoomed = calibrated.known_lens(frame_of(photo(tmp_path / "b.jpg")))
    assert calibrated.known_lens(frame).fx == pytest.approx(unzoomed.fx * max(ratio, 1))


def test_a_longer_lens_in_the_same_set_is_zoom(tmp_path):
    wide, long = photo(tmp_path / "a.jpg"), photo(tmp_path / "b.jpg", FocalLengthIn35mmFilm=48)
    assert frame_of(wide, long).zoom == 2


def test_a_mapping_cameras_lens_comes_from_its_sensor(tmp_path):
    sensor = {
        "FocalPlaneXResolution": 5000.0,
        "FocalPlaneResolutionUnit": 3,
        "ExifImageWidth": 4000,
    }
    path = photo(tmp_path / "a.jpg", FocalLengthIn35mmFilm=0, FocalLength=8.0, **sensor)
    assert frame_of(path).lens.fx == pytest.approx(64)


def test_thermal_pictures_are_left_out_with_a_note(tmp_path):
    (card := tmp_path / "card").mkdir()
    photo(card / "a.jpg", dji(ImageSource="InfraredCamera"))
    photo(card / "b.jpg", SKYDIO + elements("drone-skydio", CameraSource="INFRARED"), "Skydio")
    photo(card / "c.jpg", dji(), size=(640, 512))
    photo(card / "DJI_0001_T.JPG", dji())
    write_video(card / "DJI_20250601090000_0002_T.MP4", [0, 100])
    with pytest.raises(ThalwegError, match="only thermal"):
        replay([card], tmp_path / "out", DRONE)
    photo(card / "DJI_0001_W.JPG", dji(ImageSource="WideCamera"))
    summary = replay([card], tmp_path / "out", DRONE)
    notes = " ".join(summary.notes)
    assert summary.frames == 1 and not summary.damage
    assert "a.jpg and 3 more" in notes and "0002_T.MP4 is a thermal video" in notes


def test_an_aerial_photo_is_no_part_of_a_boats_map(tmp_path):
    summary = replay(
        [photo(tmp_path / "a.jpg", dji())], tmp_path / "out", load_config("hero4-boat")
    )
    assert (summary.spill_frames, summary.water_frames, summary.free_m2) == (1, 0, 0)
    assert any("from the air" in note for note in summary.notes)


def test_a_track_fills_in_only_what_the_recording_lacks(tmp_path):
    track = Telemetry()
    track.add_gimbal(0, 0, -1, 0)
    track.add_heading(0, 1)
    track.height.add(0, (5,))

    def merged(xmp, config):
        recording = PhotoRecording("photos", [photo(tmp_path / "a.jpg", xmp)])
        whole = with_track(next(recording.frames())[0], recording, track, config).telemetry
        return {name for name, each in whole.channels.items() if each and each is vars(track)[name]}

    assert merged(dji(), DRONE) == {"yaw"}
    assert merged("", DRONE) == {"yaw", "height", "camera_tilt", "camera_yaw"}
    assert merged("", load_config("hero4-boat")) == {"yaw", "height"}


def subtitles(folder, *bodies, name="a.srt"):
    cues = (f"{n}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{b}\n\n" for n, b in enumerate(bodies))
    (path := folder / name).write_text("".join(cues), "utf-8")
    return read_subtitles(path).telemetry


@pytest.mark.parametrize(
    ("form", "values", "zooms"),
    [
        ("[focal_len : {}]", (240, 360, 480), (1, 1.5, 2)),
        ("[focal_len : {}]", (480, 480), (2, 2)),
        ("[focal_len : {}]", (280, 280), (1, 1)),
        ("[focal_len: {}]", ("24.00", "168.00", "24.00"), (1, 7, 1)),
        ("[focal_len : 240] [dzoom_ratio: {}, delta:0]", (10000, 20000), (1, 2)),
        ("[focal_len: 24.00] [dzoom_ratio: {}]", ("3.00", "1.00", "0.00"), (3, 1, 1)),
        (
            "[focal_len: {0[0]}] [dzoom_ratio: {0[1]}]",
            ((24.0, 1.0), (26.4, 1.1), (96.0, 4.0)),
            (1, 1.1, 4),
        ),
        ("F/2.8, EV 0, DZOOM {}, GPS (10.0, 40.0, 20)", ("1.000", "2.500"), (1, 2.5)),
    ],
)
def test_an_srts_zoom_in_each_dialect(tmp_path, form, values, zooms):
    telemetry = subtitles(tmp_path, *(form.format(value) for value in values))
    assert [telemetry.zoom_at(n + 0.5) for n in range(len(zooms))] == pytest.approx(zooms)


def test_an_srts_three_zeros_are_no_gimbal(tmp_path):
    assert not subtitles(tmp_path, "[gb_yaw: 0.0 gb_pitch: 0.0 gb_roll: 0.0]").camera_tilt
    assert subtitles(tmp_path, "[gb_yaw: -162.8 gb_pitch: 0.0 gb_roll: 0.0]").camera_tilt
    flight = subtitles(tmp_path, "F.PRY (2.7°, -7.0°, 90.0°), G.PRY (0.0°, 0.0°, 0.0°)")
    assert not flight.camera_tilt and flight.yaw.row(0) == pytest.approx((0,))


def test_a_thermal_cameras_srt_gives_the_flight_but_not_its_lens(tmp_path):
    body = "[focal_len: 40.00] [dzoom_ratio: 2.00], [latitude: 40.5] [longitude: 10.5]"
    flight = subtitles(tmp_path, body, name="DJI_20250601090000_0001_T.SRT")
    assert flight.fixes and flight.is_aerial and flight.zoom_at(0) == 1


def test_a_lens_that_zooms_has_its_digital_zoom_on_top_and_a_guess_is_noted(tmp_path):
    details = {"FocalLengthIn35mmFilm": 48, "DigitalZoomRatio": 2.0}
    known = photo(tmp_path / "a.jpg", dji(), model="FC2204", **details)
    assert view_of(frame_of(known))[0].lens.fx == pytest.approx(96 * 80 / math.hypot(36, 24))
    for path, is_noted in ((known, False), (photo(tmp_path / "b.jpg", dji(), **details), True)):
        assert ("4 times too large" in str(PhotoRecording("", [path]).notes)) == is_noted


def test_a_photo_with_only_a_position_is_a_boats_only_if_the_user_says_so(tmp_path):
    recordings = [PhotoRecording("", [photo(tmp_path / "a.jpg", make="SONY")])]
    assert with_vehicle_of(recordings, Config(camera={"height_m": 1})).vehicle == "boat"
    assert with_vehicle_of(recordings, Config()).vehicle == "drone"
    assert "how high" in recordings[0].notes[-1]

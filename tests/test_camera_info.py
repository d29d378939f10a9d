"""A calibration against the image that it is used for."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bag_making import write_messages
from helpers import BARREL
from thalweg.config import CameraConfig, PoseConfig
from thalweg.errors import ThalwegError
from thalweg.geometry.camera_info import CameraInfo
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import load_lens
from thalweg.geometry.rotations import from_euler
from thalweg.localization.lens_choice import LensChoice
from thalweg.ros_io import outgoing
from thalweg.ros_io.camera_topics import CAMERA_INFO, IMAGE, is_rectified
from thalweg.sources.bag import BagRecording
from thalweg.sources.recording import Frame, no_picture

K, D = tuple(BARREL.matrix.ravel().tolist()), BARREL.distortion
P = (330.0, 0, 322.0, 0, 0, 340.0, 238.0, 0, 0, 0, 1, 0)
INFO = CameraInfo("/cam/camera_info", (640, 480), K, "plumb_bob", D, (), P)
POINTS = np.array([[0.3, 0.2, 1], [-0.2, 0.1, 1], [0.1, -0.25, 1]])


def lens_for(info, size=(640, 480), is_rectified=False, **camera):
    frame = Frame(0, size, no_picture, "a frame", camera_info=info, is_rectified=is_rectified)
    return LensChoice(CameraConfig(**camera)).known_lens(frame).resized(*size)


def pixels_by(lens):
    return np.column_stack(lens.project(*POINTS.T))


def calibration_file(folder, lens=BARREL, **more):
    fields = {"image_width": lens.width, "image_height": lens.height}
    tables = {"camera_matrix": lens.matrix.ravel().tolist(), "distortion_coefficients": D, **more}
    (path := folder / "lens.yaml").write_text(
        json.dumps(fields | {name: {"data": data} for name, data in tables.items()})
    )
    return path


def test_a_rectified_image_goes_by_p_and_r_as_opencv_rectifies_it():
    turn = from_euler(0.05, -0.03, 0.02)
    info = replace(INFO, rectification=tuple(turn.ravel().tolist()))
    lens = lens_for(info, is_rectified=True)
    raw = pixels_by(BARREL).reshape(-1, 1, 2)
    moved = cv2.undistortPoints(raw, BARREL.matrix, np.array(D), R=turn, P=np.reshape(P, (3, 4)))
    assert pixels_by(lens) == pytest.approx(moved.reshape(-1, 2), abs=0.02)
    rays = lens.unproject(pixels_by(lens))
    assert rays / rays[:, 2:] == pytest.approx(POINTS)
    assert lens_for(info) == BARREL


def test_a_raw_calibration_file_is_not_used_as_it_stands_on_rectified_images(tmp_path):
    by_p = Lens(640, 480, 330, 340, 322, 238)
    assert lens_for(INFO, is_rectified=True, calibration=calibration_file(tmp_path)) == by_p
    with pytest.raises(ThalwegError, match=r"lens\.yaml: has no projection matrix"):
        lens_for(None, is_rectified=True, calibration=calibration_file(tmp_path))
    with_p = calibration_file(tmp_path, projection_matrix=P)
    assert lens_for(None, is_rectified=True, calibration=with_p) == by_p


def test_rectified_topics_are_known_by_their_names():
    rectified = ["/a/image_rect", "/a/image_rect_color/compressed", "/zed/rgb/color/rect/image"]
    assert all(map(is_rectified, [*rectified, "/camera/color/image_rect_raw"]))
    assert not any(map(is_rectified, ["/direct/image", "/a/image_unrectified", "/a/image_raw"]))


@pytest.mark.parametrize("from_a_file", [False, True])
@pytest.mark.parametrize("binning", [(1, 1), (2, 2), (2, 1)])
@pytest.mark.parametrize("region", [(0, 0, 640, 480), (240, 60, 400, 300), (0, 200, 640, 200)])
def test_binning_and_a_region_of_interest(tmp_path, region, binning, from_a_file):
    info, camera = replace(INFO, region=region, binning=binning), {}
    if from_a_file:
        info, camera = replace(info, matrix=(), projection=()), {}
        camera["calibration"] = calibration_file(tmp_path, BARREL.resized(1280, 960))
    size = (region[2] // binning[0], region[3] // binning[1])
    expected = (pixels_by(BARREL) - region[:2] + 0.5) / binning - 0.5
    assert pixels_by(lens_for(info, size, **camera)) == pytest.approx(expected)


def test_a_calibration_of_the_region_itself_is_not_cropped_again(tmp_path):
    own = BARREL.cropped(120, 90, 400, 300)
    info = replace(INFO, matrix=(), projection=(), region=(120, 90, 400, 300))
    assert lens_for(info, (400, 300), calibration=calibration_file(tmp_path, own)) == own


def matrix(fx=439.0, fy=437.0, cx=306.0, cy=244.0):
    return {"matrix": (fx, 0, cx, 0, fy, cy, 0, 0, 1)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"size": (1280, 960), "binning": (2, 2)}, "far from the middle"),
        ({"size": (960, 720)}, "far from the middle"),
        ({"size": (320, 240)}, "far from the middle"),
        ({"size": (0, 0)}, "no image size"),
        (matrix(fx=3.6, fy=3.6), "no camera's"),
        (matrix(fx=-439), "no camera's"),
        (matrix(fx=1e6, fy=1e6), "no camera's"),
        (matrix(fy=900), "too unlike"),
        (matrix(cx=np.nan), "not a number"),
        ({"distortion": (np.inf,)}, "not a number"),
        ({"distortion": (-0.8,)}, "folds back"),
        ({"region": (400, 0, 400, 300)}, "not inside 640x480"),
        ({"region": (0, 0, 400, 300)}, "whole sensor"),
    ],
)
def test_an_impossible_calibration_is_named_unless_the_vehicle_file_replaces_it(change, cause):
    with pytest.raises(ThalwegError, match=f"/cam/camera_info: .* impossible: .*{cause}"):
        lens_for(replace(INFO, **change))
    assert lens_for(replace(INFO, **change), horizontal_fov_deg=90).fx == pytest.approx(320)


def test_a_rectification_that_is_no_rotation_is_impossible():
    with pytest.raises(ThalwegError, match="not a rotation"):
        lens_for(replace(INFO, rectification=(2.0, 0, 0, 0, 1, 0, 0, 0, 1)), is_rectified=True)


def test_real_calibrations_are_possible(data):
    assert all(load_lens(path).fx > 400 for path in (data / "files/calibration").iterdir())
    for name in ("tiny_svo.bag", "aruco_images.bag"):
        frame, _ = next(BagRecording(data / "files/bags" / name, PoseConfig()).frames())
        assert all(frame.camera_info.lens(rectified).fx > 300 for rectified in (False, True))


def test_a_region_and_a_rectified_topic_survive_a_bag(tmp_path):
    info = replace(INFO, region=(240, 60, 400, 300), binning=(2, 2), rectification=(0.0,) * 9)
    head, picture = outgoing.header(9, "cam"), np.zeros((150, 200), np.uint8)
    messages = [
        (9, "/cam/camera_info", CAMERA_INFO, outgoing.camera_info_as_heard(head, info)),
        (9, "/cam/image_rect", IMAGE, outgoing.image(head, picture)),
    ]
    ((frame, _),) = BagRecording(write_messages(tmp_path / "bag", messages), PoseConfig()).frames()
    assert frame.camera_info == info and frame.is_rectified


def test_each_frame_of_a_bag_has_the_calibration_of_its_own_time(tmp_path):
    wide, zoomed = (Lens.from_field_of_view(8, 6, degrees) for degrees in (90, 40))
    messages, picture = [], np.zeros((6, 8, 3), np.uint8)
    for time_s, lens in enumerate([None, None, wide, zoomed, None, wide], 1748768400):
        head = outgoing.header(time_s, "cam")
        info = outgoing.camera_info(head, (8, 6), lens)
        messages.append((time_s + 0.01, "/cam/image", IMAGE, outgoing.image(head, picture)))
        messages.append((time_s + 0.02, "/cam/camera_info", CAMERA_INFO, info))
    bag = BagRecording(write_messages(tmp_path / "bag", messages), PoseConfig())
    focal_lengths = [LensChoice(CameraConfig()).known_lens(f).fx for f, _ in bag.frames()]
    assert focal_lengths == [lens.fx for lens in (wide, wide, wide, zoomed, zoomed, wide)]

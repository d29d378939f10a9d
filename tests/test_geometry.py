import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import BARREL, FISHEYE, PINHOLE, view_of
from thalweg.errors import ThalwegError
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import load_lens
from thalweg.geometry.rotations import tilt_from_gravity

LENSES = [PINHOLE, FISHEYE, BARREL]


@pytest.mark.parametrize("lens", LENSES)
def test_projection_agrees_with_opencv(lens):
    points = np.random.default_rng(0).uniform((-1, -1, 2), (1, 1, 4), (50, 3))
    project = cv2.fisheye.projectPoints if lens.model == "fisheye" else cv2.projectPoints
    distortion = np.array(lens.distortion or [0.0] * 4)
    expected = project(points[None], np.zeros(3), np.zeros(3), lens.matrix, distortion)[0]
    assert np.column_stack(lens.project(*points.T)) == pytest.approx(expected.reshape(-1, 2))


@pytest.mark.parametrize("lens", LENSES)
def test_every_pixel_has_a_ray(lens):
    assert np.isfinite(lens.rays).all()


@given(
    st.sampled_from(LENSES),
    st.floats(0, 1),
    st.floats(0.65, 1),
    st.floats(-180, 180),
    st.floats(0, 90),
    st.sampled_from([0.0, 5e6]),
)
def test_a_pixel_comes_back_from_the_water(lens, across, down, yaw, pitch, origin):
    view = view_of(lens, origin, -origin, yaw=yaw, pitch=pitch, roll=3)
    pixel = np.array([[across * (lens.width - 1), down * (lens.height - 1)]])
    point = view.water_points_of(lens.unproject(pixel))
    assert np.column_stack(view.pixels_of(*point.T)) == pytest.approx(pixel, abs=0.3)


def test_one_degree_of_pitch_moves_a_point_at_ten_metres():
    pixel = np.column_stack(view_of().pixels_of(np.array([10.0]), np.array([0.0])))
    ranges = [view_of(pitch=p).water_points_of(PINHOLE.unproject(pixel))[0, 0] for p in (1, -1)]
    assert ranges == pytest.approx([7.4, 15.4], abs=0.05)


def test_what_is_to_the_left_appears_on_the_left():
    column, _ = view_of(yaw=90).pixels_of(np.array([-1.0]), np.array([5.0]))
    assert column < PINHOLE.cx


def test_impossible_geometry_is_nan():
    assert np.isnan(view_of().water_points_of(PINHOLE.unproject(np.array([[100, 10]])))).all()
    assert np.isnan(view_of().pixels_of(np.array([-3.0]), np.array([0.0]))).all()


def test_a_point_far_outside_the_view_does_not_fold_back_into_it():
    lens = Lens(640, 480, 400, 400, 320, 240, "pinhole", (-0.3,))
    assert np.isnan(lens.project(np.array([1.7]), np.array([0.0]), np.array([1.0]))).all()


def test_tilt_from_gravity_undoes_the_rotation():
    down = view_of(yaw=40, pitch=20, roll=-7).world_from_camera.T @ (0, 0, -1)
    assert np.degrees(tilt_from_gravity(down)) == pytest.approx([-7, 20])


def test_local_metres_cross_the_antimeridian():
    assert LocalFrame(0, 179.9999).to_metres(0.0, -179.9999) == pytest.approx((22.26, 0), abs=0.01)


def test_real_calibrations(data):
    hero4 = load_lens(data / "files/calibration/hero4_black_1440p48.json")
    usb = load_lens(data / "files/calibration/usb_cam_camera_info.yaml")
    assert (hero4.model, hero4.width, round(hero4.fx)) == ("fisheye", 1920, 846)
    assert (usb.model, usb.height, usb.distortion[0]) == ("pinhole", 480, -0.361976)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"camera_matrix": {"data": [0] * 9}}, "calibrated"),
        ({"camera_matrix": {}}, "no data"),
        ({"distortion_model": "omni"}, "omni"),
    ],
)
def test_a_bad_calibration_is_named(tmp_path, change, cause):
    info = {
        "image_width": 64,
        "image_height": 48,
        "camera_matrix": {"data": [50, 0, 32, 0, 50, 24, 0, 0, 1]},
        "distortion_coefficients": {"data": []},
    }
    (path := tmp_path / "lens.yaml").write_text(json.dumps(info | change))
    with pytest.raises(ThalwegError, match=f"lens.yaml.*{cause}"):
        load_lens(path)

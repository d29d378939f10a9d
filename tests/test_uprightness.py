"""A picture that is upside down or on its side, and one that rocks."""

import json
import math
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sailing
import thalweg
from helpers import FISHEYE, PINHOLE, view_of
from helpers import thalweg as command
from thalweg.calibration.uprightness import UprightCheck, segment_turned
from thalweg.scaling import scale_image
from thalweg.sim.render import render
from thalweg.sim.silhouettes import water_mask
from thalweg.sim.trials.course import random_course
from thalweg.sim.trials.scoring import GroundTruth, tally
from thalweg.sim.voyage import DEMO_SCENE
from thalweg.sources.images import read_image

CANALS = Path(__file__).parents[2] / "shared/data/water/val/usvinland/images"
TURNED = [(180, "upside down"), (90, "on its side"), (-90, "on its side")]


@cache
def model():
    return thalweg.Segmenter("water", threads=1)


@cache
def rolled(roll_deg, index):
    return render(DEMO_SCENE, view_of(PINHOLE, 0.15 * index, roll=roll_deg), index / 10)


def results(true_deg, stated_deg, has_own_mask):
    camera = sailing.CAMERA | {"roll_deg": stated_deg}
    boat = thalweg.Pipeline(
        {"camera": camera}, segmenters={} if has_own_mask else {"water": model()}
    )
    for index in range(4):
        seen = rolled(true_deg, index)
        sailing.report(boat, index / 10, 0.15 * index)
        water = seen.water if has_own_mask else None
        yield boat.process(seen.image, sailing.START_S + index / 10, water)


@pytest.mark.parametrize("has_own_mask", [False, True])
@pytest.mark.parametrize(
    ("true_deg", "stated_deg", "how"),
    [*((a, 0, how) for a, how in TURNED), (0, 180, "upside down")],
)
def test_a_turned_picture_frees_nothing_from_its_first_frame(
    true_deg, stated_deg, how, has_own_mask
):
    for result in results(true_deg, stated_deg, has_own_mask):
        (fault,) = result.faults
        assert fault.kind == thalweg.FaultKind.TURNED_PICTURE and fault.is_error
        assert how in fault.message and fault.message.endswith(f"to {true_deg}")
        assert not sailing.free_cells(result) and result.view is None


@pytest.mark.parametrize("has_own_mask", [False, True])
def test_a_camera_that_says_it_is_upside_down_frees_the_same_water(has_own_mask):
    (*_, upright), (*_, inverted) = (results(roll, roll, has_own_mask) for roll in (0, 180))
    free, also = sailing.free_cells(upright), sailing.free_cells(inverted)
    assert not inverted.faults and len(free) > 500 and len(free ^ also) < 0.03 * len(free)


def test_a_mask_that_is_all_water_is_not_called_turned():
    boat, water = sailing.boat(), np.ones((192, 256), bool)
    water[110:120, 100:130] = False
    for index in range(4):
        sailing.report(boat, index / 10)
        result = boat.process(None, sailing.START_S + index / 10, water)
    assert not result.faults and sailing.free_cells(result)


def test_an_upside_down_photo_with_no_pose_leaves_an_empty_map_and_a_note(tmp_path):
    Image.fromarray(rolled(180, 0).image).save(photo := tmp_path / "river.png")
    assert (
        command("replay", photo, "--config", "hero4-boat", "--out", tmp_path / "out").returncode
        == 0
    )
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    notes = " ".join(summary["notes"])
    assert summary["free_m2"] == 0 and "upside down" in notes and "pitch" not in notes


@pytest.mark.skipif(not CANALS.is_dir(), reason="the public data is not here")
def test_real_canals_that_mirror_their_banks_are_told_from_their_reflections():
    found = Counter()
    for path in sorted(CANALS.iterdir())[::25]:
        for turns in (0, 2):
            picture = np.rot90(scale_image(read_image(path), model().size), turns).copy()
            check = UprightCheck(0)
            check.righted(model(), picture, segment_turned(model(), picture, 0), 0)
            found[turns, check.turns] += 1
    assert found[0, 0] == 6 and found[2, 2] >= 5


def rocked(seed, has_picture, attitude):
    """Counts of cells and faults down a trial's river, in its waves."""
    course, lens, counts = random_course(seed)[0], FISHEYE, Counter()
    boat = thalweg.Pipeline("hero4-boat", segmenters={})
    for tenth in range(-15, 30):
        time_s, now_s = tenth / 10, sailing.START_S + tenth / 10
        boat.add_fix(now_s, *sailing.DATUM.to_degrees(1.2 * time_s, 0.0))
        if attitude:
            boat.add_attitude(now_s, *attitude)
        if tenth < 0:
            continue
        tilt = {name: math.degrees(getattr(course, name).at(time_s)) for name in ("roll", "pitch")}
        scene, view = course.scene.at(time_s), view_of(lens, 1.2 * time_s, **tilt)
        water = water_mask(scene, view)
        result = boat.process(
            render(scene, view, time_s).image if has_picture else None, now_s, water
        )
        counts += tally(result, GroundTruth(scene, complex(1.2 * time_s), 0, view, water))
        counts.update(sailing.kinds(result))
    return counts


@pytest.mark.parametrize(("seed", "has_picture"), [(0, True), (1, False), (2, False), (7, False)])
def test_with_no_imu_no_obstacle_is_free_in_waves(seed, has_picture):
    counts = rocked(seed, has_picture, None)
    assert counts["thalweg solid"] == 0 < counts["plain solid"] and counts["thalweg open"] > 1000


def test_a_tilt_of_zeros_in_waves_is_set_aside_with_a_warning():
    counts = rocked(2, False, (0, 0, 90))
    assert counts["thalweg solid"] == 0 < counts["thalweg open"]
    assert counts[thalweg.FaultKind.UNEXPLAINED_MOTION] > 20


def test_on_calm_water_the_margin_comes_down_to_the_stated_one():
    boat = sailing.boat()
    for index in range(20):
        boat.add_fix(sailing.START_S + index / 10, *sailing.DATUM.to_degrees(0.15 * index, 0.0))
        result = boat.process(None, sailing.START_S + index / 10, sailing.water_at(0.0))
    assert math.degrees(result.view.tilt_error_rad) == pytest.approx(1)

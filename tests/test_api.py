"""The Python API, as a user's program calls it."""

import doctest
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import thalweg
from helpers import FISHEYE, certain, read_spills, view_of
from sailing import (
    CAMERA,
    DATUM,
    START_S,
    boat,
    free_cells,
    kinds,
    picture,
    report,
    settled,
    water_at,
)
from thalweg import FREE, OCCUPIED, UNKNOWN, InputError, Pipeline, Segmenter, ThalwegError
from thalweg.config import GridConfig
from thalweg.geometry.lens import Lens
from thalweg.mapping.mapper import Mapper
from thalweg.sim.render import render
from thalweg.sim.voyage import DEMO_SCENE
from thalweg.spills import recorder
from thalweg.spills.patches import find_patches

ROOT = Path(__file__).parents[1]
RGB, WATER = picture(0), water_at(0.0)


@pytest.fixture(scope="module")
def models():
    return {task: Segmenter(task) for task in ("water", "spill")}


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_examples_run_and_print_what_the_page_says(page, tmp_path):
    blocks = re.findall(r"```(python|text)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    code, printed = (
        "".join(body for k, body in blocks if k == kind) for kind in ("python", "text")
    )
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert code and ran.returncode == 0, ran.stderr
    assert ran.stdout == printed


def test_every_public_name_has_a_docstring_whose_examples_run():
    named = [getattr(thalweg, name) for name in thalweg.__all__]
    classes = [each for each in named if isinstance(each, type)]
    assert all(each.__doc__ and not each.__doc__.startswith(each.__name__) for each in classes)
    assert all(member.__doc__ for name, member in vars(Pipeline).items() if name[0] != "_")
    modules = {import_module(each.__module__) for each in classes}
    results = [doctest.testmod(module, extraglobs={"np": np}) for module in modules]
    assert sum(result.attempted for result in results) > 5 and not any(r.failed for r in results)


def test_the_version_is_the_changelogs():
    assert re.search(r"## (.*)", (ROOT / "CHANGELOG.md").read_text())[1] == thalweg.__version__


def test_a_segmenter_answers_at_the_images_size(models):
    truth = render(DEMO_SCENE, view_of(FISHEYE.resized(800, 600)))
    mask = models["water"](truth.image[:, ::-1])
    assert mask.classes.shape == mask.confidence.shape == (600, 800)
    assert (mask.classes == truth.water[:, ::-1]).mean() > 0.98


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda b: b.process(RGB / 255, 1.0, WATER), "uint8 array.*not float64"),
        (lambda b: b.process(RGB[..., 0], 1.0, WATER), r"x 3, not uint8 of shape \(192, 256\)"),
        (lambda b: b.process(RGB.transpose(2, 0, 1), 1.0, WATER), "rows x columns x 3"),
        (lambda b: b.process("frame.jpg", 1.0, WATER), "not a str"),
        (lambda b: b.process(RGB[:0], 1.0, WATER[:0]), "16 px a side"),
        (lambda b: b.process(None, 1.0), "not None"),
        (lambda b: b.process(RGB, 1.0), "no water model"),
        (lambda b: b.process(RGB, 1.0, WATER[::2, ::2]), "at the image's size"),
        (lambda b: b.process(RGB, 1.0, WATER * np.uint8(255)), "bool array"),
        (lambda b: b.process(RGB, np.nan, WATER), "time_s is nan"),
        (lambda b: b.process(RGB, START_S * 1000, WATER), "not milliseconds"),
        (lambda b: b.add_fix("noon", 40, 10), "time_s should be a number"),
        (lambda b: b.add_fix(1.0, 404500000, 10), "lat is .* from -90 to 90"),
        (lambda b: b.add_attitude(1.0, 0, 120, 0), "pitch_deg is 120"),
        (lambda b: b.add_attitude(1.0, 0, 0, np.inf), "heading_deg is inf"),
        (lambda b: b.tick(None), "now_s should be a number"),
        (lambda b: Segmenter("water")(RGB.astype(np.uint16)), "not uint16"),
    ],
)
def test_a_wrong_argument_is_named_and_harms_nothing(call, cause):
    pipeline, before = settled()
    with pytest.raises(InputError, match=cause):
        call(pipeline)
    report(pipeline, 0.5)
    assert free_cells(pipeline.process(RGB, START_S + 0.5, WATER)) == free_cells(before)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("hero5-boat", "not a preset"),
        (None, "a preset's name"),
        ({"camera": CAMERA | {"hieght_m": 1}}, "did you mean camera.height_m"),
        ({"camera": {"horizontal_fov_deg": 80}}, "camera.height_m and camera.pitch_deg"),
        ({"camera": CAMERA, "models": {"water": "spill"}}, "not a water model"),
    ],
)
def test_wrong_settings_are_refused_at_once(config, cause, tmp_path):
    with pytest.raises(ThalwegError, match=cause):
        Pipeline(config, log=tmp_path / "spills.gpkg")
    assert not list(tmp_path.iterdir())


def test_a_lens_is_never_guessed_or_stretched():
    with pytest.raises(InputError, match="another shape"):
        Pipeline("hero4-boat", segmenters={}).process(None, 0.0, WATER[:144])
    with pytest.raises(InputError, match="no calibration"):
        boat(camera={"horizontal_fov_deg": None}).process(None, 0.0, WATER)


def test_a_closed_pipeline_says_so():
    with boat() as pipeline:
        pipeline.close()
    with pytest.raises(InputError, match="closed"):
        pipeline.add_fix(0, 40, 10)


@pytest.mark.parametrize("shape", [(192, 256), (768, 1024)])
def test_a_mask_and_a_view_of_different_sizes_are_refused(shape):
    mask = certain(np.ones(shape))
    with pytest.raises(InputError, match="its view is 512x384"):
        Mapper(GridConfig()).update(mask, view_of(), 0)
    with pytest.raises(InputError, match="its view is 512x384"):
        find_patches(mask, view_of(), 0.005)


def test_one_pixel_of_a_large_mask_is_not_lost():
    view, pipeline = view_of(Lens.from_field_of_view(1920, 1440, 80)), boat()
    water = np.indices((1440, 1920))[0] > 722
    column, row = view.pixels_of(np.array([3.1]), np.array([0.1]))
    water[round(row[0]), round(column[0])] = False
    for index in range(3):
        report(pipeline, index / 10)
        grid = pipeline.process(None, START_S + index / 10, water).grid
    assert grid.at([3.1, 3.1], [0.1, -1]).tolist() == [OCCUPIED, FREE]


def test_a_grid_is_read_at_numbers_or_arrays():
    grid = settled()[1].grid
    assert (grid.at(3, 0), grid.at(-3, 0), grid.at(1e30, 0), grid.at(np.nan, 0)) == (
        FREE,
        *[UNKNOWN] * 3,
    )
    assert grid.at([[3.0], [500.0]], [0, 1]).tolist() == [[FREE, FREE], [UNKNOWN, UNKNOWN]]


def test_the_attitude_is_an_autopilots():
    """Bow up, right side down, and facing north."""
    pipeline, rock = boat(), (1.0, 4.0, 0.3)
    for time_s in (0.0, 0.1, 0.2):
        pipeline.add_fix(time_s, 40, 10)
        pipeline.add_attitude(time_s, 6, 4, 0)
        result = pipeline.process(None, time_s, water_at(0.0, (rock,), roll=6, pitch=-4, yaw=90))
    assert result.grid.at([0.95, -1], [3.7, 3.7]).tolist() == [OCCUPIED, FREE]
    assert pipeline.origin == (40, 10) and result.heading_deg == pytest.approx(0)


def past_the_slick(pipeline, seconds=3):
    results = []
    for index in range(10 * seconds):
        east_m = 14 + 0.15 * index
        report(pipeline, index / 10, east_m, 2.5)
        image = render(DEMO_SCENE, view_of(FISHEYE, east_m, 2.5), index / 10).image
        results.append(pipeline.process(image, START_S + index / 10))
    return results


def test_spills_are_found_without_a_log(models):
    (spill,) = past_the_slick(Pipeline("hero4-boat", segmenters=models), 2)[-1].spills
    assert DATUM.to_metres(spill.lat, spill.lon) == pytest.approx((19.5, 3.4), abs=1.5)


def test_a_locked_log_is_a_fault_and_loses_nothing(models, tmp_path):
    log = tmp_path / "spills.gpkg"
    with Pipeline("hero4-boat", log, segmenters=models) as pipeline:
        with closing(sqlite3.connect(log)) as other:
            other.execute("BEGIN IMMEDIATE")
            last = past_the_slick(pipeline, 2)[-1]
        assert kinds(last) == ["log"] and free_cells(last) and last.scan
    assert len(read_spills(log)) == 1


def test_an_unforeseen_failure_in_logging_leaves_the_grid_up(models, monkeypatch):
    monkeypatch.setattr(recorder, "find_patches", lambda *_: 1 / 0)
    last = past_the_slick(Pipeline("hero4-boat", segmenters=models), 1)[-1]
    assert "ZeroDivisionError" in str(*last.faults) and free_cells(last)


@pytest.mark.parametrize("frozen_from", [0, 4])
def test_a_frozen_camera_over_oil_logs_it_once_where_it_was_seen(models, tmp_path, frozen_from):
    slick, lens = DEMO_SCENE.slicks[0], Lens.from_field_of_view(512, 384, 72)
    with Pipeline("drone", tmp_path / "log.gpkg", segmenters={"spill": models["spill"]}) as drone:
        for index in range(24):
            time_s, seen_from_m = START_S + index / 2, 0.3 * min(index, frozen_from)
            drone.add_fix(
                time_s, *DATUM.to_degrees(seen_from_m + 2.5 * max(index - frozen_from, 0), 0)
            )
            drone.add_gimbal(time_s, 0, -20, 90)
            drone.add_height(time_s, 2.0)
            if index <= frozen_from:
                view = view_of(lens, slick.east_m - 5 + seen_from_m, slick.north_m, 2.0, pitch=20)
                image = render(DEMO_SCENE, view).image
            result = drone.process(image, time_s)
    (spill,) = read_spills(tmp_path / "log.gpkg")
    assert DATUM.to_metres(spill.lat, spill.lon) == pytest.approx((5, 0), abs=1)
    assert result.grid is None and "blind" in kinds(result)


@pytest.mark.parametrize("mishap", ["a wild first fix", "a stuck stamp"])
def test_oil_is_logged_in_spite_of(models, mishap):
    pipeline, is_stuck = Pipeline("hero4-boat", segmenters=models), mishap == "a stuck stamp"
    for index in range(25):
        east_m = 14 + 0.15 * index
        if index == 0 and not is_stuck:
            pipeline.add_fix(START_S, 22.5, 114)
            pipeline.add_attitude(START_S, 0, 0, 90)
        else:
            report(pipeline, index / 10, east_m, 2.5)
        pipeline.tick(START_S + index / 10)
        image = render(DEMO_SCENE, view_of(FISHEYE, east_m, 2.5), index / 10).image
        result = pipeline.process(image, START_S + index / 10 * (not is_stuck))
    (spill,) = result.spills
    assert DATUM.to_metres(spill.lat, spill.lon) == pytest.approx((19.5, 3.4), abs=1.5)
    assert ("clock" in kinds(result)) == is_stuck


def test_models_and_results_cannot_be_misused(models):
    with pytest.raises(ThalwegError, match="not a water model"):
        Pipeline("hero4-boat", segmenters={"water": models["spill"]})
    with pytest.raises(InputError, match="segmenters should be"):
        Pipeline("hero4-boat", segmenters={"water": "water"})
    with pytest.raises(ValueError, match="read-only"):
        settled()[1].grid.cells[:] = FREE

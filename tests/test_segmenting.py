import csv
import shutil
from contextlib import closing

import numpy as np
import onnx
import pytest
from PIL import Image

from helpers import FISHEYE, horizon_model, refusal, thalweg, view_of
from thalweg import shipped
from thalweg.config import Config, PoseConfig
from thalweg.errors import ThalwegError
from thalweg.inference.blindness import why_blind
from thalweg.inference.model_file import ModelCard, ModelFile
from thalweg.inference.segmentation import Decision
from thalweg.inference.segmenter import Segmenter
from thalweg.inference.self_check import check_frame
from thalweg.pipeline.core import Core
from thalweg.rate_limiter import RateLimiter
from thalweg.replay.playback import Playback
from thalweg.reporting.video_writer import VideoWriter
from thalweg.sim.render import render
from thalweg.sim.voyage import DEMO_SCENE
from thalweg.sources.opening import open_recordings


@pytest.fixture(scope="module")
def truth():
    return render(DEMO_SCENE, view_of(FISHEYE.resized(800, 600), east=16, north=2.5))


def decide(task, classes, thresholds, raw, confidence):
    card = ModelCard(task=task, classes=classes, width=len(raw), height=1, thresholds=thresholds)
    decided = Decision(card).apply(np.uint8([raw]), np.uint8([confidence]))
    return decided.classes[0].tolist(), decided.confidence[0].tolist()


def test_water_under_its_threshold_is_doubtful_not_water():
    decided = decide(
        "water", ["obstacle", "water", "sky"], {"water": 0.8}, [0, 1, 1, 2], [250, 204, 203, 250]
    )
    assert decided == ([0, 1, 0, 0], [250, 204, 52, 250])


def test_spill_classes_get_their_lados_numbers():
    names = ["sea", "sheen", "oil", "ship"]
    assert decide("spill", names, {}, [0, 1, 2, 3], [200] * 4)[0] == [0, 4, 2, 5]


def test_blind_frames(truth):
    noise = np.random.default_rng(0).integers(0, 12, truth.image.shape, dtype=np.uint8)
    assert why_blind(truth.image) is None
    assert "dark" in why_blind(truth.image // 16)
    assert "washed out" in why_blind(255 - noise // 2)
    assert "featureless" in why_blind(120 + noise)
    assert why_blind(120 + noise, may_be_plain=True) is None


@pytest.mark.parametrize(
    ("model", "values", "least_iou"), [("water", {0, 1}, 0.9), ("spill", {0, 2, 4}, 0.6)]
)
def test_segment_writes_masks_at_the_images_size(tmp_path, truth, model, values, least_iou):
    Image.fromarray(truth.image).save(tmp_path / "río 1.JPG", quality=92)
    assert thalweg("segment", tmp_path, "--model", model, "--out", tmp_path / "m").returncode == 0
    mask = np.asarray(Image.open(tmp_path / "m/río 1.png"))
    expected = truth.water if model == "water" else truth.oil
    assert {*np.unique(mask)} <= values
    assert ((mask > 0) & expected).sum() / ((mask > 0) | expected).sum() > least_iou


def test_segment_never_overwrites_its_input(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    assert "would replace it" in refusal(thalweg("segment", tmp_path, "--out", tmp_path))


def test_one_damaged_image_does_not_cost_the_others(tmp_path, truth):
    for name in ("a.jpg", "b.jpg"):
        Image.fromarray(truth.image).save(tmp_path / name)
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:5000])
    assert "a.jpg" in refusal(thalweg("segment", tmp_path, "--out", tmp_path / "m"))
    assert [path.name for path in (tmp_path / "m").iterdir()] == ["b.png"]


def test_files_that_are_not_thalweg_models_are_named(tmp_path):
    bare = ModelFile.open("water").graph()
    del bare.metadata_props[:]
    onnx.save(bare, tmp_path / "bare.onnx")
    (tmp_path / "text.onnx").write_text("not a model")
    for name, cause in (("bare", "no Thalweg metadata"), ("text", "not an ONNX"), ("x", "no such")):
        with pytest.raises(ThalwegError, match=f"{name}.onnx: .*{cause}"):
            ModelFile.open(tmp_path / f"{name}.onnx")


def test_the_shipped_models_fit_their_budget():
    assert sum(path.stat().st_size for path in shipped.MODELS.iterdir()) < 50_000_000


def test_classify_labels_real_frames(data, tmp_path):
    folders = {"waste": "litter/val/waste", "clean": "litter/val/clean"}
    for label, folder in folders.items():
        for index, path in enumerate(sorted((data / folder).iterdir())[::8]):
            shutil.copy(path, tmp_path / f"{label}-{index}.jpg")
    oil = render(DEMO_SCENE, view_of(FISHEYE, east=16, north=2.5)).image
    Image.fromarray(oil).save(tmp_path / "=spill-0.png")
    rows = list(csv.DictReader(thalweg("classify", tmp_path).stdout.splitlines()))
    assert list(rows[0]) == ["file", "label", "confidence"]
    assert (rows[0]["file"], rows[0]["label"]) == ("'=spill-0.png", "spill")
    assert sum(row["label"] in row["file"] for row in rows) >= 0.85 * len(rows)


def test_a_model_that_shares_weights_needs_the_very_file_that_has_them(tmp_path):
    shutil.copy(shipped.MODELS / "flood.onnx", tmp_path)
    shutil.copy(shipped.MODELS / "spill.onnx", tmp_path / "water.onnx")
    with pytest.raises(ThalwegError, match=r"needs the water\.onnx that it came with"):
        ModelFile.open(tmp_path / "flood.onnx").graph()


def test_a_model_that_asks_for_the_horizon_gets_the_measured_one_in_a_replay(voyage, tmp_path):
    camera = {"horizontal_fov_deg": 90, "height_m": 0.5, "pitch_deg": 20}
    config = Config(camera=camera, models={"water": horizon_model(tmp_path)})
    camera_file = [voyage[1] / "camera.mp4"]
    with closing(Segmenter.for_task(config, "water")) as water:
        playback = Playback(Core(config, {"water": water}, may_assume=True), None, 1, False)
        step = playback.play(next(playback.segmented(open_recordings(camera_file, PoseConfig()))))
    horizon_row = step.mapping.water.mask.classes[:, 64].argmax()
    assert horizon_row == pytest.approx(48 - 64 * np.tan(np.radians(20)), abs=1)


@pytest.mark.parametrize(
    ("camera_hz", "masks"), [(5, 50), (10, 100), (12, 120), (25, 100), (60, 100)]
)
def test_a_camera_with_jitter_still_gets_ten_masks_a_second(camera_hz, masks):
    jitter_s = np.random.default_rng(0).uniform(-0.003, 0.003, 10 * camera_hz)
    limiter, times_s = RateLimiter(10), 5 + np.arange(10 * camera_hz) / camera_hz + jitter_s
    assert masks <= sum(map(limiter.is_due, times_s)) <= masks + 1
    assert limiter.is_due(times_s[-1])  # a stopped clock is passed on, to be found out


def test_every_mask_of_fast_video_is_the_whole_models(tmp_path):
    with closing(VideoWriter(tmp_path / "a.mp4", (512, 384))) as video:
        for n in range(7):
            video.add(np.roll(check_frame(), 9 * n, axis=1), n / 30)
    water = Segmenter("water")
    playback = Playback(Core(Config(), {"water": water}, may_assume=True), None, 2, False)
    steps = map(
        playback.play, playback.segmented(open_recordings([tmp_path / "a.mp4"], PoseConfig()))
    )
    seen = [step.mapping.water for step in steps if step.mapping]
    assert [each.frame.time_s for each in seen] == pytest.approx([0, 0.1, 0.2])
    for each in seen:
        assert (each.mask.classes == water(each.frame.picture((512, 384))).classes).all()

"""Small runs with random weights, so that nothing is downloaded."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from thalweg.errors import ThalwegError
from thalweg.inference.cpu import CpuRuntime
from thalweg.inference.model_file import ModelFile
from thalweg_training import fit as fitting
from thalweg_training import metrics
from thalweg_training.augment.framing import boat_framing
from thalweg_training.augment.slicks import project_slick
from thalweg_training.datasets import IGNORE, SHEEN, Labelled, find_samples
from thalweg_training.evaluate import Examiner
from thalweg_training.export import Deployed, export
from thalweg_training.networks.ewasr import EWaSR
from thalweg_training.precisions import objection
from thalweg_training.recipe import Recipe
from thalweg_training.synthetic import simulated_frame


def save(folder, name, image, mask):
    for part, picture, suffix in (
        ("images", image, "jpg"),
        ("masks", mask.astype(np.uint8), "png"),
    ):
        (folder / part).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / part / f"{name}.{suffix}")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(1)
    for index in range(12):
        frame, split = simulated_frame(rng, oil_share=index % 2), "val" if index < 4 else "train"
        save(root / "water" / split / "sim", index, frame.image, frame.water)
        save(root / "oil" / split / "sim", index, frame.image, frame.oil)
    return root


def recipe_for(task, steps):
    sources = [
        {"path": "water/train", "use": "river" if task == "spill" else "labels", "weight": 1}
    ]
    sources += [{"path": "oil/train", "weight": 1}] * (task == "spill")
    network = {"backbone_size": (112, 84), "taps": (1,), "pretrained": False}
    measure = "specificity" if task == "water" else "clean_unflagged"
    return Recipe(
        task=task,
        views={"count": 16, "sources": sources},
        network=network | {"detail": task == "water"},
        schedule={"steps": steps, "batch": 4, "learning_rate": 0.01},
        calibration={"measure": measure, "at_least": 0.9},
    )


@pytest.mark.parametrize("task", ["water", "spill"])
def test_a_recipe_ends_in_a_calibrated_model_that_matches_its_checkpoint(data, tmp_path, task):
    fitting.fit(recipe_for(task, 40), data, tmp_path, tmp_path / "cache")
    result = export(tmp_path, data, tmp_path / "model.onnx", ("fp32", "fp16", "int8"))
    card, written = result.card, {path.suffixes[0][1:] for path in tmp_path.glob("model.*.onnx")}
    assert "fp32" in written and written == set(card.precisions)
    assert written | set(result.refusals) == {"fp32", "fp16", "int8"}
    model = ModelFile.open(tmp_path / "model.onnx")
    assert Examiner.of(model, data).scores(model.card) == card.scores
    if task == "water":
        assert card.scores["val/specificity"] >= 0.9 and card.scores["val/iou"] > 0.5
    image = find_samples(data / "water/val")[0].load().image.copy()
    with torch.no_grad():
        expected = Deployed(fitting.Trained.load(tmp_path))(torch.from_numpy(image)[None])
    classes, confidence = CpuRuntime(model).run(image)
    assert (classes == expected[0][0].numpy()).mean() > 0.99
    assert np.abs(confidence - expected[1][0].float().numpy()).mean() < 2


def test_an_interrupted_run_ends_where_an_unbroken_one_does(data, tmp_path, monkeypatch):
    recipe, cache, batch = recipe_for("water", 4), tmp_path / "cache", fitting._batch
    monkeypatch.setattr(fitting, "_CHECKPOINT_STEPS", 2)
    fitting.fit(recipe, data, tmp_path / "whole", cache)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            fitting, "_batch", lambda v, r, step: 1 / 0 if step == 3 else batch(v, r, step)
        )
        fitting.fit(recipe, data, tmp_path / "broken", cache)
    fitting.fit(recipe, data, tmp_path / "broken", cache)
    whole, resumed = (fitting.Trained.load(tmp_path / run).head for run in ("whole", "broken"))
    torch.testing.assert_close(whole.state_dict(), resumed.state_dict())
    with pytest.raises(ThalwegError, match="another recipe"):
        fitting.fit(recipe_for("water", 5), data, tmp_path / "whole", cache)


@pytest.mark.parametrize(
    ("iou", "specificity", "highest", "why"),
    [
        (0.899, 0.9897, 500, None),
        (0.897, 0.99, 500, "0.0030 of iou"),
        (0.9, 0.9894, 500, "0.0006 of specificity"),
        (0.9, 0.99, 5e4, "FP16's limit"),
    ],
)
def test_a_precision_that_loses_too_much_is_refused(iou, specificity, highest, why):
    scores, checkpoint = {"iou": iou, "specificity": specificity}, {"iou": 0.9, "specificity": 0.99}
    found = objection("fp16", scores, checkpoint, highest)
    assert found is None if why is None else why in found


def test_ewasr_has_the_published_size():
    assert sum(parameter.numel() for parameter in EWaSR().parameters()) == 60_253_195


def test_the_measures_on_a_frame_worked_by_hand():
    labels = np.ones((100, 100), np.uint8)
    labels[:40], labels[40] = 0, IGNORE
    labels[50:56, 5:11] = labels[50:56, 20:26] = 0
    called = labels != 0
    called[50:56, 20:26], called[80:86, 60:66] = True, False
    water_px, land_px, pairs = 5900 - 72, 4000 + 72, [(called, labels)]
    assert metrics.overlap(pairs) == pytest.approx(
        {"iou": (water_px - 36) / (water_px + 36), "specificity": 1 - 36 / land_px}
    )
    assert (metrics.object_recall(pairs), metrics.phantoms_per_100(pairs)) == (0.5, 100)


@pytest.mark.parametrize(
    ("mask", "cause"), [(np.full((8, 8), 7), r"holds \[7\]"), (np.ones((4, 4)), r"is \(4, 4\)")]
)
def test_a_wrong_mask_is_named(tmp_path, mask, cause):
    save(tmp_path, "a", np.zeros((8, 8, 3), np.uint8), mask)
    with pytest.raises(ThalwegError, match=f"a.png: {cause}"):
        find_samples(tmp_path)[0].load()


def test_coco_polygons_become_labels(tmp_path):
    Image.new("RGB", (10, 10)).save(tmp_path / "a.jpg")
    outline = {
        "image_id": 0,
        "category_id": 1,
        "area": 9,
        "segmentation": [[0, 0, 3, 0, 3, 3, 0, 3]],
    }
    coco = {
        "categories": [{"id": 1, "name": "rainbow"}],
        "images": [{"id": 0, "file_name": "a.jpg"}],
        "annotations": [outline],
    }
    (tmp_path / "_annotations.coco.json").write_text(json.dumps(coco))
    assert (find_samples(tmp_path)[0].load().labels == SHEEN).sum() == 16


def painted_river():
    labels = (np.indices((384, 512))[0] > 150).astype(np.uint8)
    return Labelled(np.dstack([labels * 200] * 3), labels)


@pytest.mark.parametrize("seed", range(8))
def test_framing_moves_image_and_labels_together(seed):
    view = boat_framing(painted_river(), np.random.default_rng(seed))
    assert ((view.image[..., 0] > 100) == view.labels).mean() > 0.995


def test_a_projected_slick_stays_on_the_water_and_its_control_is_clean():
    outline = np.zeros((256, 256), np.uint8)
    outline[60:200, 60:200] = 1
    slick, river = Labelled(np.dstack([120 - 100 * outline] * 3), outline), painted_river()
    oiled = project_slick(river, slick, np.random.default_rng(0))
    assert oiled.positive.any() and not oiled.positive[:151].any()
    assert not project_slick(river, slick, np.random.default_rng(0), control=river).labels.any()

"""Whole runs: from a recipe to a model file."""

import csv
import json
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch
import yaml
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from thalweg import shipped
from thalweg.errors import ThalwegError
from thalweg.inference.cpu import CpuRuntime
from thalweg.inference.model_file import ModelFile
from thalweg.inference.self_check import check_frame
from thalweg_training.cli import app
from thalweg_training.data.labels import Scheme
from thalweg_training.engine import checkpoint, fit
from thalweg_training.engine.adapt import adapt
from thalweg_training.engine.batches import Batches
from thalweg_training.engine.cluster import joined
from thalweg_training.engine.starting_point import restored
from thalweg_training.evaluation.evaluator import Evaluator
from thalweg_training.evaluation.protocol import EvaluationProtocol
from thalweg_training.export.deployed import Deployed
from thalweg_training.export.job import exam_of, export
from thalweg_training.export.precisions import objection
from thalweg_training.recipes.file import load_recipes
from thalweg_training.recipes.recipe import Folder, Recipe
from training_samples import RECIPES, cnn_settings, own_recipe


def train(recipe, data, run):
    with joined() as cluster:
        fit.Training(recipe, data, run, cluster).finish(run.parent / "cache")


def command(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False).stdout


def written(path, settings):
    path.write_text(yaml.safe_dump(json.loads(json.dumps(settings)), sort_keys=False))
    return path


@pytest.fixture(scope="module", params=["water", "spill"])
def exported(request, data, tmp_path_factory):
    run, recipe = tmp_path_factory.mktemp("own") / "run", own_recipe(request.param, 30)
    train(recipe, data, run)
    return recipe, run, export(run, data, run / "model.onnx", ("fp32", "fp16", "int8"))


def test_a_recipe_ends_in_a_calibrated_model_with_its_scores(data, exported):
    recipe, run, result = exported
    card, files = result.card, {path.suffixes[0][1:] for path in run.glob("model.*.onnx")}
    assert "fp32" in files and files == set(card.precisions)
    assert result.scores["fp16"] == pytest.approx(
        result.scores["checkpoint"], abs=0.01, nan_ok=True
    )
    assert files | set(result.refusals) == {"fp32", "fp16", "int8"}
    model = ModelFile.open(run / "model.onnx")
    assert exam_of(recipe, data).scores(Evaluator.of(model), model.card) == card.scores
    if recipe.task == "water":
        assert card.scores["val/specificity"] >= 0.9 and card.scores["val/iou"] > 0.5
    assert len(EventAccumulator(str(run / "logs")).Reload().Scalars("loss")) == 30


@pytest.mark.parametrize("name", ["water", "spill"])
def test_a_shipped_file_reads_back_as_the_same_network(name):
    model = ModelFile.open(name)
    classes, confidence = Deployed(restored(model)).run(check_frame())
    expected = CpuRuntime(model).run(check_frame())
    assert (classes == expected[0]).mean() > 0.995
    assert np.abs(confidence.astype(int) - expected[1]).mean() < 1.5


def test_adapting_writes_a_model_and_never_replaces_a_better_one(data, tmp_path, exported):
    recipe, run, _ = exported
    frames = data / recipe.task.replace("spill", "oil") / "train/sim"
    base, out = ModelFile.open(run / "model.onnx"), tmp_path / "mine.onnx"
    if recipe.task == "spill":
        assert adapt(frames, base, out, steps=2).is_written
        assert ModelFile.open(out).card.thresholds["oil"] >= base.card.thresholds["oil"]
    else:
        shutil.copy(shipped.MODELS / "water.onnx", out)
        assert not adapt(frames, base, out, steps=2).is_written
        assert ModelFile.open(out).sha256 == ModelFile.open("water").sha256
    assert [path.name for path in tmp_path.iterdir()] == ["mine.onnx"]


@pytest.mark.parametrize("recipe", [own_recipe("water", 4), Recipe(**cnn_settings(epochs=2))])
def test_an_interrupted_run_ends_where_an_unbroken_one_does(data, tmp_path, monkeypatch, recipe):
    batch = Batches.__getitem__
    monkeypatch.setattr(fit, "_CHECKPOINT_EVERY_S", 0)
    train(recipe, data, tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Batches, "__getitem__", lambda b, n: 1 / 0 if n == 3 else batch(b, n))
        train(recipe, data, tmp_path / "broken")
    train(recipe, data, tmp_path / "broken")
    whole, resumed = (checkpoint.load_trained(tmp_path / run) for run in ("whole", "broken"))
    torch.testing.assert_close(whole.state_dict(), resumed.state_dict())
    with pytest.raises(ThalwegError, match="another recipe"):
        train(own_recipe("water", 5), data, tmp_path / "whole")


def test_a_finished_run_is_not_passed_off_as_one_on_corrected_masks(data, tmp_path):
    shutil.copytree(data / "water", tmp_path / "data/water")
    train(recipe := Recipe(**cnn_settings(steps=1)), tmp_path / "data", tmp_path / "run")
    first, second, *_ = sorted((tmp_path / "data/water/train/sim/masks").iterdir())
    shutil.copy(first, second)
    with pytest.raises(ThalwegError, match="other images or masks"):
        train(recipe, tmp_path / "data", tmp_path / "run")


def test_waste_with_a_class_of_its_own_is_split_by_class_and_can_be_scored(tmp_path):
    for name, index in product(classes := ("clean", "waste", "algae"), range(4)):
        (tmp_path / name).mkdir(exist_ok=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name / f"{index}.png")
    protocol = EvaluationProtocol(
        Scheme("waste", classes), tmp_path, {"val": Folder(part=(0.75, 1))}
    )
    found = [(s.path.parent.name, s.load().labels.max()) for s in protocol.splits["val"]]
    assert found == [("algae", 0), ("clean", 0), ("waste", 1)]


def test_a_run_stops_when_patience_ends_and_keeps_its_best_epoch(data, tmp_path, monkeypatch):
    ious, weights = iter([0.5, 0.7, 0.6, 0.7, 0.9]), []

    def score(network, _):
        weights.append(next(network.parameters()).detach().clone())
        return next(ious)

    monkeypatch.setattr(fit, "validation_iou", score)
    train(Recipe(**cnn_settings(epochs=9, patience=2, class_weights=True)), data, tmp_path / "run")
    assert len(weights) == 4 and not torch.equal(weights[1], weights[3])
    assert torch.equal(next(checkpoint.load_trained(tmp_path / "run").parameters()), weights[1])


SAVING_EACH_RANKS_WEIGHTS = """
import os, runpy, torch
from torch.optim.optimizer import register_optimizer_step_post_hook

def save(optimiser, *_, path=f"{__file__}.{os.environ['RANK']}"):
    torch.save([group["params"] for group in optimiser.param_groups], path)

register_optimizer_step_post_hook(save)
runpy.run_module("thalweg_training", run_name="__main__")
"""


def test_two_processes_share_a_run_in_mixed_precision(data, tmp_path):
    recipe = written(tmp_path / "r.yaml", cnn_settings(epochs=1, mixed_precision=True))
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    (script := tmp_path / "watched.py").write_text(SAVING_EACH_RANKS_WEIGHTS)
    words = [script, "fit", recipe, "--data", data, "--out", tmp_path / "run"]
    subprocess.run(["env", "GLOO_SOCKET_IFNAME=lo", *launcher, *words], check=True, timeout=300)
    first, second = (torch.load(f"{script}.{rank}") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert checkpoint.read(tmp_path / "run/checkpoint.pt")["step"] == 2
    assert "val/iou" in ModelFile.open(tmp_path / "run/water.onnx").card.scores


def test_variants_start_from_one_another_and_end_in_a_table(data, tmp_path):
    variants = {"first": {}, "second": {"start_from": "first", "start_share": 1}}
    settings = cnn_settings(steps=2) | {"test": ["water/val/sim"], "variants": variants}
    for name in variants:
        words = ("--data", data, "--out", tmp_path, "--only", name)
        command("fit", written(tmp_path / "r.yaml", settings), *words)
    first, second = (next(checkpoint.load_trained(tmp_path / n).parameters()) for n in variants)
    torch.testing.assert_close(first, second)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert [row["variant"] for row in rows] == ["first", "second"]
    assert rows[0]["test:water/val/sim/iou"] == rows[0]["val/iou"]


def test_evaluate_scores_each_source_and_shows_the_worst_frames(data, tmp_path):
    for name in ("one", "<b>two"):
        shutil.copytree(data / "water/val/sim", tmp_path / "sets" / name)
    page = tmp_path / "worst.html"
    scores = json.loads(command("evaluate", "water", "--data", tmp_path / "sets", "--page", page))
    assert scores["all/iou"] == scores["all/one/iou"] > 0.9 and scores["all/edge_error_px"] < 5
    assert page.read_text().count("<figure>") == 8 and "<b>" not in page.read_text()


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_recipe_is_valid_and_can_find_its_start(path):
    recipes = load_recipes(path)
    for start in {recipe.start_from for recipe in recipes.values()} - {None}:
        assert start in (*recipes, "water") or (path.parent / start).is_file()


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
    scores, trained = {"iou": iou, "specificity": specificity}, {"iou": 0.9, "specificity": 0.99}
    found = objection("fp16", scores, trained, highest)
    assert found is None if why is None else why in found

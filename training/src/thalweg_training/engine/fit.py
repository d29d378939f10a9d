"""Trains one recipe. A run is seeded, and picks up from its checkpoint."""

import logging
import math
import time
from contextlib import ExitStack
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from thalweg.cli.running import progress_bar
from thalweg.errors import ThalwegError
from thalweg.inference.cpu import usable_cores
from thalweg_training.engine import checkpoint
from thalweg_training.engine.batches import Batches
from thalweg_training.engine.cluster import Cluster
from thalweg_training.engine.learner import Learner
from thalweg_training.engine.starting_point import blend_towards, starting_network
from thalweg_training.engine.validation import class_weights, validation_iou, warn_of_duplicates
from thalweg_training.engine.view_cache import ViewCache
from thalweg_training.engine.views import ViewMaker
from thalweg_training.networks.base import Batch
from thalweg_training.networks.catalogue import build
from thalweg_training.networks.guided import Guided
from thalweg_training.recipes.recipe import Recipe

_log = logging.getLogger("thalweg.training")
_CHECKPOINT_EVERY_S = 120.0
_MOST_LOADERS = 8


class Training:
    def __init__(
        self, recipe: Recipe, data: Path, run: Path, cluster: Cluster, start: Path | None = None
    ) -> None:
        self._recipe, self._run, self._cluster, self._start = recipe, run, cluster, start
        self._places = cluster.places_in(recipe.schedule.batch)
        state = checkpoint.resumable(run, recipe) if cluster.is_first else checkpoint.latest(run)
        self._maker = ViewMaker(recipe, data)
        self._held_out = recipe.held_out.samples(data, recipe.scheme)
        self._epoch_steps = math.ceil(self._maker.count / recipe.schedule.batch)
        self._steps = recipe.schedule.steps or self._epoch_steps * (recipe.schedule.epochs or 0)
        self._step: int = state.get("step", 0)
        self._epoch_ious: list[float] = state.get("epoch_ious", [])
        if state.get("data", self._maker.data_digest) != self._maker.data_digest:
            raise ThalwegError(f"{run}: holds a run on other images or masks; choose another --out")
        if state:
            self._network = build(recipe, pretrained=False)
            checkpoint.load_weights(self._network, state)
        else:
            if cluster.is_first:
                tests = [s for folder in recipe.test for s in folder.samples(data, recipe.scheme)]
                warn_of_duplicates(self._maker.samples, self._held_out + tests)
            self._network = starting_network(recipe, self._maker, start)
        self._state = state

    @property
    def _is_done(self) -> bool:
        ious, patience = self._epoch_ious, self._recipe.schedule.patience
        is_stale = patience and ious and len(ious) - 1 - ious.index(max(ious)) >= patience
        return self._step >= self._steps or bool(is_stale)

    def finish(self, cache: Path) -> None:
        if self._is_done:
            return
        recipe, cluster, batches = self._recipe, self._cluster, self._batches(cache)
        if recipe.schedule.class_weights:
            self._network.class_weights = class_weights(self._maker.samples, recipe.scheme)
        learner = Learner(self._network, cluster)
        if self._state:
            learner.resume(self._state)
        losses, saved_s = [], time.monotonic()
        with ExitStack() as stack:
            if cluster.is_first:
                logs = stack.enter_context(
                    SummaryWriter(self._run / "logs", purge_step=self._step + 1)
                )
                advance = stack.enter_context(progress_bar("Training"))
            for batch in batches:
                torch.manual_seed(hash((recipe.seed, self._step, cluster.rank)))
                figures = learner.learn(batch, self._step / self._steps)
                self._step += 1
                figures |= self._validate()
                if cluster.is_first:
                    advance(self._step / self._steps)
                    losses.append(figures["loss"])
                    for name, value in figures.items():
                        logs.add_scalar(name, value, self._step)
                    if self._is_done or time.monotonic() - saved_s >= _CHECKPOINT_EVERY_S:
                        self._save(learner, sum(losses) / len(losses))
                        losses, saved_s = [], time.monotonic()
                if self._is_done:
                    break

    def _batches(self, folder: Path) -> DataLoader[Batch]:
        network, cache = self._network, None
        if isinstance(network, Guided):
            with self._cluster.first_goes_first():
                cache = ViewCache(self._recipe, self._maker, network.backbone, folder)
        # On a CPU the network needs every core itself.
        on_gpu = self._cluster.device.type == "cuda"
        loaders = min(usable_cores() // self._cluster.size, _MOST_LOADERS) * on_gpu
        if loaders:  # so that what the views draw on is loaded, or refused, once and here
            self._maker.first_views(32)
        return DataLoader(
            Batches(self._recipe, self._maker, cache, self._places),
            batch_size=None,
            sampler=range(self._step, self._steps),
            num_workers=loaders,
            multiprocessing_context="fork" if loaders else None,
        )

    def _validate(self) -> dict[str, float]:
        """At the end of each epoch, where the recipe counts in epochs or stops early."""
        schedule, is_first = self._recipe.schedule, self._cluster.is_first
        if not (schedule.epochs or schedule.patience):
            return {}
        if self._step % self._epoch_steps and self._step < self._steps:
            return {}
        iou = self._cluster.firsts(validation_iou(self._network, self._held_out) if is_first else 0)
        if is_first and schedule.patience and iou > max(self._epoch_ious, default=-1):
            checkpoint.save(self._run / checkpoint.BEST, self._network)
        self._epoch_ious.append(iou)
        return {"val/iou": iou}

    def _save(self, learner: Learner, loss: float) -> None:
        _log.info("step %d of %d: loss %.4f", self._step, self._steps, loss)
        if self._is_done and self._start and self._recipe.start_share:
            blend_towards(self._network, self._start, self._recipe.start_share)
        progress = {
            "step": self._step,
            "epoch_ious": self._epoch_ious,
            "data": self._maker.data_digest,
        }
        checkpoint.save(self._run / checkpoint.LATEST, self._network, **progress, **learner.state())

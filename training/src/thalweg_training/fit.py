"""Trains a recipe's head. A run is seeded, and picks up from its checkpoint."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg_training.losses import Batch, head_loss, target_planes
from thalweg_training.networks.guided import Backbone, Head
from thalweg_training.recipe import Recipe
from thalweg_training.view_cache import ViewCache

CHECKPOINT = "checkpoint.pt"
_CHECKPOINT_STEPS = 250
_WARM_UP_SHARE = 0.03
_PRETRAINED_RATE_SHARE = 0.3


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    backbone: Backbone
    head: Head

    @classmethod
    def load(cls, run: Path) -> "Trained":
        if not (run / CHECKPOINT).is_file():
            raise ThalwegError(f"{run}: holds no {CHECKPOINT}; thalweg-train fit writes one")
        state = torch.load(run / CHECKPOINT)
        recipe = Recipe.model_validate_json(state["recipe"])
        blank = recipe.network.model_copy(update={"pretrained": False})
        backbone, head = Backbone(blank), Head(blank, len(recipe.classes))
        backbone.load_state_dict(state["backbone"])
        head.load_state_dict(state["head"])
        return cls(recipe, backbone.eval(), head.eval())


def fit(recipe: Recipe, data: Path, run: Path, cache: Path) -> None:
    path = run / CHECKPOINT
    state = torch.load(path) if path.exists() else None
    if state and Recipe.model_validate_json(state["recipe"]) != recipe:
        raise ThalwegError(f"{run}: holds a run of another recipe; choose another --out")
    torch.manual_seed(recipe.seed)
    views = ViewCache(recipe, data, cache)
    torch.manual_seed(recipe.seed)
    head = Head(recipe.network, len(recipe.classes))
    head.to(memory_format=torch.channels_last)
    optimiser = _optimiser(head, recipe)
    if state:
        head.load_state_dict(state["head"])
        optimiser.load_state_dict(state["optimiser"])
    steps, recent_loss = recipe.schedule.steps, 0.0
    with Progress() as progress:
        bar = progress.add_task("Training", total=steps)
        for step in range(state["step"] if state else 0, steps):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _rate_share(step / steps)
            torch.manual_seed(recipe.seed * steps + step)
            loss = head_loss(head, _batch(views, recipe, step))
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
            optimiser.step()
            recent_loss += (loss.item() - recent_loss) / (step % _CHECKPOINT_STEPS + 1)
            progress.update(bar, completed=step + 1)
            if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
                progress.console.log(f"step {step + 1}: loss {recent_loss:.4f}")
                checkpoint = {
                    "recipe": recipe.model_dump_json(),
                    "step": step + 1,
                    "backbone": views.backbone.state_dict(),
                    "head": head.state_dict(),
                    "optimiser": optimiser.state_dict(),
                }
                with replacing(path) as partial:
                    torch.save(checkpoint, partial)


def _optimiser(head: Head, recipe: Recipe) -> torch.optim.AdamW:
    groups: dict[tuple[bool, bool], list[torch.Tensor]] = {}
    for name, parameter in head.named_parameters():
        groups.setdefault((".encode" in name, parameter.ndim > 1), []).append(parameter)
    schedule = recipe.schedule
    settings = [
        {
            "params": parameters,
            "peak": schedule.learning_rate * (_PRETRAINED_RATE_SHARE if pretrained else 1),
            "weight_decay": schedule.weight_decay * is_matrix,
        }
        for (pretrained, is_matrix), parameters in groups.items()
    ]
    return torch.optim.AdamW(settings, fused=True)


def _rate_share(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE + 0.01, 1) * (1 + math.cos(math.pi * progress)) / 2


def _batch(views: ViewCache, recipe: Recipe, step: int) -> Batch:
    size = recipe.schedule.batch
    epoch, start = divmod(step * size, len(views))
    order = np.random.default_rng([recipe.seed, epoch]).permutation(len(views))
    chosen = [views[int(index)] for index in order.take(range(start, start + size), mode="wrap")]
    return Batch(
        frames=torch.from_numpy(np.stack([view.image for view, _ in chosen])),
        tokens=torch.from_numpy(np.stack([tokens for _, tokens in chosen])).float(),
        targets=torch.from_numpy(np.stack([target_planes(view, recipe) for view, _ in chosen])),
    )

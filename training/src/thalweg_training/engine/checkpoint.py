"""A run's folder: the state to resume from, and the best weights so far."""

from pathlib import Path
from typing import Any

import torch

from thalweg.errors import ThalwegError
from thalweg.files import replacing
from thalweg_training.networks.base import SegmentingNetwork
from thalweg_training.networks.catalogue import build
from thalweg_training.recipes.recipe import Recipe

LATEST, BEST = "checkpoint.pt", "best.pt"


def save(path: Path, network: SegmentingNetwork, **more: object) -> None:
    parts = {name: part.state_dict() for name, part in network.named_children()}
    with replacing(path) as partial:
        torch.save({"recipe": network.recipe.model_dump_json(), **parts, **more}, partial)


def read(path: Path) -> dict[str, Any]:
    return torch.load(path, map_location="cpu")


def latest(run: Path) -> dict[str, Any]:
    return read(run / LATEST) if (run / LATEST).exists() else {}


def resumable(run: Path, recipe: Recipe) -> dict[str, Any]:
    """The latest state. A change to how the result is scored or calibrated is taken over."""
    if not (state := latest(run)):
        (run / BEST).unlink(missing_ok=True)  # an abandoned run's would be exported instead
        return state
    earlier = Recipe.model_validate_json(state["recipe"])
    if (
        earlier.model_copy(update={"calibration": recipe.calibration, "test": recipe.test})
        != recipe
    ):
        raise ThalwegError(f"{run}: holds a run of another recipe; choose another --out")
    for path in (run / LATEST, run / BEST) if earlier != recipe else ():
        if path.exists():
            with replacing(path) as partial:
                torch.save(read(path) | {"recipe": recipe.model_dump_json()}, partial)
    return state


def load_weights(network: SegmentingNetwork, state: dict[str, Any]) -> None:
    for name, part in network.named_children():
        part.load_state_dict(state[name])


def load_trained(run: Path) -> SegmentingNetwork:
    """The best epoch's network where the recipe stops early, and otherwise the latest."""
    path = run / BEST if (run / BEST).is_file() else run / LATEST
    if not path.is_file():
        raise ThalwegError(f"{run}: holds no {LATEST}; thalweg-train fit writes one")
    state = read(path)
    network = build(Recipe.model_validate_json(state["recipe"]), pretrained=False)
    load_weights(network, state)
    return network.eval()

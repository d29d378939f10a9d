"""A recipe's optimiser, and its learning rate at each point of a run."""

import math

import torch
from torch.optim import Optimizer

from thalweg_training.networks.base import SegmentingNetwork
from thalweg_training.recipe import Schedule

_WARM_UP_SHARE = 0.03


def optimiser_for(network: SegmentingNetwork) -> Optimizer:
    schedule = network.recipe.schedule
    settings = [
        {
            "params": [parameter],
            "peak": schedule.learning_rate * network.rate_share(name, parameter),
            "is_pretrained": "encode" in name,
            "weight_decay": schedule.weight_decay * (parameter.ndim > 1),
        }
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    ]
    if schedule.optimiser == "rmsprop":
        return torch.optim.RMSprop(settings, momentum=0.9, alpha=0.9)
    kind = torch.optim.AdamW if schedule.optimiser == "adamw" else torch.optim.Adam
    return kind(settings, fused=True)


def set_rate(optimiser: Optimizer, schedule: Schedule, progress: float) -> float:
    """Returns the rate of the new layers' weights."""
    warmth = min(progress / _WARM_UP_SHARE + 0.01, 1)
    share = {
        "cosine": warmth * (1 + math.cos(math.pi * progress)) / 2,
        "polynomial": (1 - progress) ** 0.9,
        "halved": 1 if progress < 0.5 else 0.5,
        "head_first": 1 if progress < 0.5 else schedule.encoder_rate_share,
        "none": 1,
    }[schedule.decay]
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * share
        if schedule.decay == "head_first" and group["is_pretrained"]:
            group["lr"] = group["peak"] * (progress >= 0.5)
    return schedule.learning_rate * share

"""One step of learning: the optimiser, its rate, and the precision of the arithmetic."""

import math
from typing import Any

import torch
from torch.optim import Optimizer

from thalweg.errors import ThalwegError
from thalweg_training.engine.cluster import Cluster
from thalweg_training.networks.base import Batch, SegmentingNetwork
from thalweg_training.recipes.recipe import Schedule

_WARM_UP_SHARE = 0.03


class Learner:
    def __init__(self, network: SegmentingNetwork, cluster: Cluster) -> None:
        self._schedule, self._device = network.recipe.schedule, cluster.device
        self._network = cluster.sharing_gradients(network.to(cluster.device).train())
        self._optimiser = _optimiser_for(network)
        on_gpu, asked = cluster.device.type == "cuda", self._schedule.mixed_precision
        self._is_mixed = on_gpu if asked is None else asked
        # Older GPUs have FP16 alone, whose small gradients need scaling.
        is_old = on_gpu and not torch.cuda.is_bf16_supported(False)
        self._half = torch.half if is_old else torch.bfloat16
        self._scaler = torch.GradScaler(cluster.device.type, enabled=self._is_mixed and is_old)

    def state(self) -> dict[str, Any]:
        return {"optimiser": self._optimiser.state_dict(), "scaler": self._scaler.state_dict()}

    def resume(self, state: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(state["optimiser"])
        self._scaler.load_state_dict(state["scaler"] or self._scaler.state_dict())

    def learn(self, batch: Batch, progress: float) -> dict[str, float]:
        """Returns the loss, and the rate of the new layers' weights."""
        rate = _set_rate(self._optimiser, self._schedule, progress)
        batch = Batch._make(part if part is None else part.to(self._device) for part in batch)
        with torch.autocast(self._device.type, self._half, self._is_mixed):
            loss = self._network(batch)
        if not loss.isfinite():
            raise ThalwegError("the loss overflowed; lower the recipe's learning_rate")
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return {"loss": loss.item(), "rate": rate}


def _optimiser_for(network: SegmentingNetwork) -> Optimizer:
    schedule = network.recipe.schedule
    settings = [
        {
            "params": [parameter],
            "peak": schedule.learning_rate * network.rate_share(name, parameter),
            "is_pretrained": network.is_pretrained(name),
            "weight_decay": schedule.weight_decay * (parameter.ndim > 1),
        }
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    ]
    if schedule.optimiser == "rmsprop":
        return torch.optim.RMSprop(settings, momentum=0.9, alpha=0.9)
    kind = torch.optim.AdamW if schedule.optimiser == "adamw" else torch.optim.Adam
    return kind(settings, fused=True)


def _set_rate(optimiser: Optimizer, schedule: Schedule, progress: float) -> float:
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

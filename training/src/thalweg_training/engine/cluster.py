"""This process's place among those that torchrun started, or alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

from thalweg.errors import ThalwegError

# The others wait while the first makes views, scores or exports.
_LONGEST_WAIT = timedelta(hours=12)


@dataclass(frozen=True)
class Cluster:
    rank: int
    size: int
    device: torch.device

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def places_in(self, batch: int) -> range:
        # Batch norm needs two frames.
        if batch % self.size or batch < 2 * self.size:
            raise ThalwegError(
                f"the batch must be a multiple of {self.size}, and {2 * self.size} or more"
            )
        return range(self.rank, batch, self.size)

    @contextmanager
    def first_goes_first(self) -> Iterator[None]:
        if not self.is_first:
            self.wait()
        yield
        if self.is_first:
            self.wait()

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def firsts(self, value: float) -> float:
        """The first process's value, so that all of them decide alike."""
        shared = [value]
        if self.size > 1:
            distributed.broadcast_object_list(shared)
        return shared[0]

    def sharing_gradients(self, network: nn.Module) -> nn.Module:
        if self.size == 1:
            return network
        return nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)


@contextmanager
def joined() -> Iterator[Cluster]:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if not distributed.is_torchelastic_launched():
        yield Cluster(0, 1, device)
        return
    distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo", timeout=_LONGEST_WAIT
    )
    yield Cluster(distributed.get_rank(), distributed.get_world_size(), device)
    # Not after an error, when it would wait for the others, which are waiting for this one.
    distributed.destroy_process_group()

"""Training views with their backbone tokens, computed once and kept on disk in shards.

The backbone is frozen and costs several times what the head does, so the head can go over the
same views many times. Tokens come from the onboard INT8 runtime, whose noise the head then learns.
"""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from thalweg.arrays import Floats
from thalweg.files import replacing
from thalweg.inference.cpu import open_session, usable_cores
from thalweg.inference.model_file import INPUT
from thalweg_training.augment.lighting import jpeg_quality
from thalweg_training.datasets import Labelled
from thalweg_training.networks.guided import Backbone, normalise
from thalweg_training.quantise import condition
from thalweg_training.recipe import Recipe
from thalweg_training.tracing import trace
from thalweg_training.views import ViewMaker

_SHARD_VIEWS = 100
_CONDITIONING_VIEWS = 16


class _Tokeniser(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, frames: Tensor) -> Tensor:
        return self.backbone(normalise(frames))


class ViewCache:
    def __init__(self, recipe: Recipe, data: Path, parent: Path) -> None:
        deciding = recipe.model_dump_json(
            include={
                "task": True,
                "seed": True,
                "network": {"backbone_size", "taps", "pretrained"},
                "views": {"sources": {"__all__": {"path", "use", "weight"}}},
            }
        )
        key = hashlib.sha256(f"{data.resolve()}{deciding}".encode()).hexdigest()[:12]
        self._folder = parent / f"views-{key}"
        self._recipe, self._maker = recipe, ViewMaker(recipe, data)
        self._shard_views = min(_SHARD_VIEWS, recipe.views.count)
        self.backbone = self._prepared_backbone()
        shards = range(recipe.views.count // self._shard_views)
        self._fill([shard for shard in shards if not self._path(shard, "npz").exists()])
        self._tokens = [np.load(self._path(shard, "npy"), mmap_mode="r") for shard in shards]
        self._pictures = [dict(np.load(self._path(shard, "npz"))) for shard in shards]

    def __len__(self) -> int:
        return len(self._tokens) * self._shard_views

    def __getitem__(self, index: int) -> tuple[Labelled, Floats]:
        shard, place = divmod(index, self._shard_views)
        image, labels = (self._pictures[shard][f"{part}{place}"] for part in ("image", "labels"))
        return Labelled(_decode(image), _decode(labels)), self._tokens[shard][place]

    def _path(self, shard: int, suffix: str) -> Path:
        return self._folder / f"{shard:04}-of-{self._shard_views}.{suffix}"

    def _prepared_backbone(self) -> Backbone:
        backbone, path = Backbone(self._recipe.network).eval(), self._folder / "backbone.pt"
        if path.exists():
            backbone.load_state_dict(torch.load(path))
            return backbone
        if self._recipe.network.pretrained:
            backbone.dino.load_pretrained()
        rng = np.random.default_rng(self._recipe.seed)
        frames = np.stack([self._maker.make(rng).image for _ in range(_CONDITIONING_VIEWS)])
        condition(backbone, normalise(torch.from_numpy(frames)))
        with replacing(path) as partial:
            torch.save(backbone.state_dict(), partial)
        return backbone

    def _fill(self, shards: list[int]) -> None:
        if not shards:
            return
        session = open_session(trace(_Tokeniser(self.backbone), ["tokens"]), threads=1)

        def fill(shard: int) -> None:
            rng = np.random.default_rng([self._recipe.seed, shard + 1])
            tokens, pictures = [], {}
            for place in range(self._shard_views):
                view = self._maker.make(rng)
                quality = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality(rng)]
                jpeg = cv2.imencode(".jpg", cv2.cvtColor(view.image, cv2.COLOR_RGB2BGR), quality)[1]
                pictures[f"image{place}"] = jpeg
                pictures[f"labels{place}"] = cv2.imencode(".png", view.labels)[1]
                tokens.append(session.run(None, {INPUT: _decode(jpeg)[None]})[0][0])
            np.save(self._path(shard, "npy"), np.array(tokens, np.float16))
            # Written last: its presence marks the shard as whole.
            with replacing(self._path(shard, "npz")) as partial:
                np.savez(partial, allow_pickle=False, **pictures)

        with ThreadPoolExecutor(usable_cores()) as pool:
            for _ in track(pool.map(fill, shards), "Making views", total=len(shards)):
                pass


def _decode(encoded: Floats) -> Floats:
    picture = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    assert picture is not None
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if picture.ndim == 3 else picture

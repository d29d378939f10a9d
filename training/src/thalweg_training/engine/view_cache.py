"""Training views with their backbone tokens, computed once and kept on disk in shards.

The backbone is frozen and costs several times what the head does, so the head can go over the
same views many times. Tokens come from the onboard INT8 runtime, whose noise the head then learns.
"""

import hashlib
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor, nn

from thalweg.arrays import Floats
from thalweg.cli.running import progress_bar
from thalweg.files import replacing
from thalweg.inference.cpu import open_session, usable_cores
from thalweg.inference.model_file import INPUT
from thalweg_training.augment.lighting import compress, decompress
from thalweg_training.data.labels import Labelled
from thalweg_training.engine.views import ViewMaker
from thalweg_training.export.tracing import trace
from thalweg_training.networks.base import normalise
from thalweg_training.networks.guided_parts import Backbone
from thalweg_training.recipes.recipe import Recipe

_SHARD_VIEWS = 100


class _Tokeniser(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, frames: Tensor) -> Tensor:
        return self.backbone(normalise(frames))


class ViewCache:
    def __init__(self, recipe: Recipe, maker: ViewMaker, backbone: Backbone, parent: Path) -> None:
        self._recipe, self._maker, self._backbone = recipe, maker, backbone
        self._folder = parent / f"views-{self._key()}"
        self._shard_views = min(_SHARD_VIEWS, maker.count)
        shards = range(math.ceil(maker.count / self._shard_views))
        self._fill([shard for shard in shards if not self._path(shard, "npz").exists()])
        self._tokens = [np.load(self._path(shard, "npy"), mmap_mode="r") for shard in shards]
        self._pictures = [dict(np.load(self._path(shard, "npz"))) for shard in shards]

    def __len__(self) -> int:
        return len(self._tokens) * self._shard_views

    def __getitem__(self, index: int) -> tuple[Labelled, Floats]:
        shard, place = divmod(index, self._shard_views)
        image, labels = (self._pictures[shard][f"{part}{place}"] for part in ("image", "labels"))
        return Labelled(decompress(image), decompress(labels)), self._tokens[shard][place]

    def _path(self, shard: int, suffix: str) -> Path:
        return self._folder / f"{shard:04}-of-{self._shard_views}.{suffix}"

    def _key(self) -> str:
        """Changes with the backbone, the data, the sources and what the augmentations do."""
        digest = hashlib.sha256(self._recipe.views.model_dump_json(exclude={"count"}).encode())
        digest.update(str((self._recipe.network.taps, self._recipe.scheme)).encode())
        for weights in self._backbone.state_dict().values():
            digest.update(weights.numpy().tobytes())
        digest.update(self._maker.fingerprint.encode())
        return digest.hexdigest()[:12]

    def _fill(self, shards: list[int]) -> None:
        if not shards:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        session = open_session(trace(_Tokeniser(self._backbone), ["tokens"]), threads=1)

        def fill(shard: int) -> None:
            rng = np.random.default_rng([self._recipe.seed, shard + 1])
            tokens, pictures = [], {}
            for place in range(self._shard_views):
                view = self._maker.make(rng)
                pictures[f"image{place}"] = jpeg = compress(view.image, rng)
                pictures[f"labels{place}"] = cv2.imencode(".png", view.labels)[1]
                tokens.append(session.run(None, {INPUT: decompress(jpeg)[None]})[0][0])
            np.save(self._path(shard, "npy"), np.array(tokens, np.float16))
            # Written last: its presence marks the shard as whole.
            with replacing(self._path(shard, "npz")) as partial:
                np.savez(partial, allow_pickle=False, **pictures)

        with ThreadPoolExecutor(usable_cores()) as pool, progress_bar("Making views") as advance:
            for done, _ in enumerate(pool.map(fill, shards), start=1):
                advance(done / len(shards))

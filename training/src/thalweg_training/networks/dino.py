"""DINOv2 at one fixed input size, with every constant folded into its linear layers."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

PATCH_PX = 14
WIDTH = 384
HEADS = 6
PRETRAINED = "facebook/dinov2-small"


class Block(nn.Module):
    """A pre-norm transformer block."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.proj = nn.Linear(WIDTH, WIDTH)
        self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.fc1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.fc2 = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        batch, count, _ = tokens.shape
        packed = self.qkv(self.norm1(tokens)).reshape(batch, count, 3 * HEADS, -1)
        query, key, value = packed.transpose(1, 2).split(HEADS, dim=1)
        # The usual 1/sqrt(d) lives in the query weights.
        mixed = (query @ key.transpose(2, 3)).softmax(-1) @ value
        tokens = tokens + self.proj(mixed.transpose(1, 2).reshape(batch, count, WIDTH))
        hidden = functional.gelu(self.fc1(self.norm2(tokens)))
        return tokens + self.fc2(hidden)


class Dino(nn.Module):
    """Maps normalised RGB to the patch tokens after each block named in `taps`."""

    def __init__(self, size: tuple[int, int], taps: tuple[int, ...]) -> None:
        super().__init__()
        self.columns, self.rows = size[0] // PATCH_PX, size[1] // PATCH_PX
        self.taps = taps
        self.embed = nn.Conv2d(3, WIDTH, PATCH_PX, PATCH_PX)
        self.summary = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.position = nn.Parameter(torch.zeros(1, self.rows * self.columns, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(max(taps)))

    def forward(self, image: Tensor) -> Tensor:
        """Returns (batch, 1 + patches, taps * WIDTH); token 0 sums up the whole image."""
        patches = self.embed(image).flatten(2).transpose(1, 2) + self.position
        tokens = torch.cat([self.summary.expand(image.shape[0], -1, -1), patches], dim=1)
        tapped = []
        for depth, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if depth in self.taps:
                tapped.append(functional.layer_norm(tokens, (WIDTH,)))
        return torch.cat(tapped, dim=2)

    def load_pretrained(self) -> None:
        published = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        position = published["embeddings.position_embeddings"]
        side = int((position.shape[1] - 1) ** 0.5)
        grid = position[:, 1:].transpose(1, 2).reshape(1, WIDTH, side, side)
        grid = functional.interpolate(grid, (self.rows, self.columns), mode="bicubic")
        state = {
            "summary": published["embeddings.cls_token"] + position[:, :1],
            "position": grid.flatten(2).transpose(1, 2),
            "embed.weight": published["embeddings.patch_embeddings.projection.weight"],
            "embed.bias": published["embeddings.patch_embeddings.projection.bias"],
        }
        for index in range(len(self.blocks)):
            prefix = f"encoder.layer.{index}."
            layer = {k.removeprefix(prefix): v for k, v in published.items() if prefix in k}
            state |= {f"blocks.{index}.{k}": v for k, v in _folded_block(layer).items()}
        self.load_state_dict(state)


def _folded_block(layer: dict[str, Tensor]) -> dict[str, Tensor]:
    state: dict[str, Tensor] = {}
    for kind, shape in (("weight", (-1, 1)), ("bias", (-1,))):
        query, key, value = (
            layer[f"attention.attention.{part}.{kind}"] for part in ("query", "key", "value")
        )
        scale1, scale2 = (layer[f"layer_scale{n}.lambda1"].reshape(shape) for n in (1, 2))
        state |= {
            f"norm1.{kind}": layer[f"norm1.{kind}"],
            f"qkv.{kind}": torch.cat([query * (WIDTH // HEADS) ** -0.5, key, value]),
            f"proj.{kind}": layer[f"attention.output.dense.{kind}"] * scale1,
            f"norm2.{kind}": layer[f"norm2.{kind}"],
            f"fc1.{kind}": layer[f"mlp.fc1.{kind}"],
            f"fc2.{kind}": layer[f"mlp.fc2.{kind}"] * scale2,
        }
    return state

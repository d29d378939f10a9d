"""A model is one ONNX file that describes itself. docs/model-format.md is the contract."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import onnx
from google.protobuf.message import DecodeError
from onnx.external_data_helper import ExternalDataInfo, uses_external_data
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from thalweg import shipped
from thalweg.errors import ThalwegError, require_file

FORMAT_VERSION = 1
METADATA_KEY = "thalweg"
INPUT = "image"
OUTPUTS = ("classes", "confidence")

Task = Literal["water", "spill", "flood", "waste"]
Precision = Literal["fp32", "fp16", "int8"]


class ModelCard(BaseModel):
    format_version: int = FORMAT_VERSION
    task: Task
    classes: list[str] = Field(min_length=2, max_length=256)
    width: PositiveInt
    height: PositiveInt
    horizon: bool = False  # the image has a fourth channel, 1 below the horizon
    thresholds: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    training_data: list[str] = []
    scores: dict[str, float] = {}
    precisions: list[Precision] = Field(default=["fp32"], min_length=1)  # those that held up
    activation_peaks: dict[str, PositiveFloat] = {}  # by tensor, for INT8
    fixed_precision: bool = False  # the graph is already in its one precision

    @property
    def channels(self) -> int:
        return 3 + self.horizon

    @property
    def subject(self) -> str:
        """The one class that counts, in any model but a spill model."""
        return "waste" if self.task == "waste" else "water"

    @model_validator(mode="after")
    def _check(self) -> ModelCard:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"format {self.format_version} needs a newer Thalweg")
        if self.task != "spill" and self.subject not in self.classes:
            raise ValueError(f"no class is named {self.subject!r}")
        if unknown := set(self.thresholds) - set(self.classes):
            raise ValueError(f"thresholds for unknown classes: {', '.join(sorted(unknown))}")
        return self


@dataclass(frozen=True)
class ModelFile:
    path: Path
    card: ModelCard
    sha256: str

    @classmethod
    def open(cls, name: str | Path) -> ModelFile:
        """Takes a path, or the name of a shipped model."""
        built_in = {path.stem: path for path in shipped.MODELS.glob("*.onnx")}
        path = built_in.get(str(name), Path(name))
        if not path.exists():
            names = ", ".join(sorted(built_in))
            raise ThalwegError(f"{name}: no such file, and not a shipped model ({names})")
        require_file(path)
        content = path.read_bytes()
        try:
            model = onnx.load_from_string(content)
        except DecodeError:
            raise ThalwegError(f"{path}: not an ONNX file, or a damaged one") from None
        return cls(path, _card_of(model, path), hashlib.sha256(content).hexdigest())

    def graph(self) -> onnx.ModelProto:
        """Whole, with any weights that it keeps in a file beside it."""
        model, read = onnx.load(self.path, load_external_data=False), cache(self._read_beside)
        # onnx's own loader ignores the checksum, and refuses the hard links that installers make.
        for tensor in filter(uses_external_data, model.graph.initializer):
            place = ExternalDataInfo(tensor)
            content, start = read(place.location, place.checksum), place.offset or 0
            tensor.raw_data = content[start : start + (place.length or len(content))]
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
        return model

    def _read_beside(self, name: str, checksum: str | None) -> bytes:
        path = self.path.with_name(Path(name).name)
        content = path.read_bytes() if path.is_file() else b""
        if not content or (checksum and hashlib.sha1(content).hexdigest() != checksum):
            raise ThalwegError(f"{self.path}: needs the {path.name} that it came with, beside it")
        return content


def _card_of(model: onnx.ModelProto, path: Path) -> ModelCard:
    text = next((entry.value for entry in model.metadata_props if entry.key == METADATA_KEY), None)
    if text is None:
        raise ThalwegError(f"{path}: has no Thalweg metadata; export it with thalweg-train")
    try:
        card = ModelCard.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise ThalwegError(f"{path}: bad metadata: {first['msg']} {first['loc'] or ''}") from None
    plane = [1, card.height, card.width]
    expected = {INPUT: [*plane, card.channels]} | dict.fromkeys(OUTPUTS, plane)
    found = {
        port.name: [axis.dim_value for axis in port.type.tensor_type.shape.dim]
        for port in [*model.graph.input, *model.graph.output]
        if port.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    }
    if found != expected:
        raise ThalwegError(f"{path}: its uint8 inputs and outputs should be {expected}")
    return card

"""A recipe: everything that decides a model. docs/training.md describes each setting."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from thalweg.inference.model_file import Task
from thalweg.settings_file import Settings
from thalweg_training.data.finding import find_clean_samples, find_samples
from thalweg_training.data.labels import DEFAULT_CLASSES, FRAME_SIZE, WATER, Scheme
from thalweg_training.data.sample import Sample
from thalweg_training.recipes.rules import conflicts

Size = tuple[PositiveInt, PositiveInt]
Share = Annotated[float, Field(ge=0, le=1)]
NetworkName = Literal[
    "thalweg", "wasr", "wodis", "ewasr", "unet", "unet++", "deeplabv3+", "segformer",
    "mask2former", "setr", "yolo11", "pyramid", "spotter", "inception",
]  # fmt: skip
Augmentation = Literal[
    "shores", "boat", "obstacles", "glitter", "aerial", "whole", "tarmac", "light", "rosebud",
    "lados", "geometric", "photometric", "blur", "distortion", "weather",
]  # fmt: skip
DATA_FOLDERS = {"water": "water", "spill": "oil", "flood": "flood", "waste": "litter"}
_DEFAULT_AUGMENTATION: dict[str, tuple[Augmentation, ...]] = {
    "water": ("boat", "obstacles", "light"),
    "spill": ("aerial", "light"),
    "waste": ("whole", "light"),
    "flood": ("aerial", "light"),
}


class Folder(Settings):
    """Labelled images. The path is relative to the data folder."""

    path: str = ""
    part: tuple[Share, Share] = (0, 1)
    most: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    def samples(self, data: Path, scheme: Scheme) -> list[Sample]:
        samples = find_samples(data / self.path, scheme)
        # Waste comes in one folder for each class, and a part should hold them all.
        folders = groupby(samples, lambda sample: scheme.task == "waste" and sample.path.parent)
        return self._part_of(*(list(folder) for _, folder in folders))

    def _part_of(self, *folders: list[Sample]) -> list[Sample]:
        samples = []
        for folder in folders:
            # In one piece, since neighbouring frames and tiles are much alike.
            start, end = (round(share * len(folder)) for share in self.part)
            samples += folder[min(start, len(folder) - 1) : max(end, start + 1)]
        count = min(self.most or len(samples), len(samples))
        return [samples[index * len(samples) // count] for index in range(count)]


class Source(Folder):
    """A share of the training views."""

    use: Literal["labels", "oil_only", "clean", "river", "pasted", "simulated"] = "labels"
    weight: PositiveFloat | None = None  # its number of images, unless set
    credit: str = ""

    def samples(self, data: Path, scheme: Scheme) -> list[Sample]:
        if self.use == "simulated":
            return []
        if self.use == "clean":
            return self._part_of(find_clean_samples(data / self.path))
        return super().samples(data, WATER if self.use == "river" else scheme)


class Views(Settings):
    sources: list[Source] = Field(min_length=1)
    count: PositiveInt | None = None
    augmentation: tuple[Augmentation, ...] | None = None
    donors: str | None = None
    crop: Size | None = None


class Network(Settings):
    name: NetworkName = "thalweg"
    pretrained: bool = True
    # The published networks:
    size: Size = FRAME_SIZE
    encoder: str | None = None
    horizon: bool = False
    # Thalweg's own:
    backbone_size: Size = (224, 168)
    taps: tuple[Annotated[int, Field(ge=1, le=12)], ...] = (6, 9, 12)
    width: PositiveInt = 160
    detail: bool = True
    relative: bool = False
    snap: bool = False
    dropout: float = Field(default=0.1, ge=0, lt=1)


class Schedule(Settings):
    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None
    patience: PositiveInt | None = None
    batch: PositiveInt = 16
    optimiser: Literal["adamw", "adam", "rmsprop"] = "adamw"
    learning_rate: PositiveFloat = 2e-3
    encoder_rate_share: PositiveFloat = 0.3
    bias_rate_share: PositiveFloat = 1.0
    decay: Literal["cosine", "polynomial", "halved", "head_first", "none"] = "cosine"
    weight_decay: float = Field(default=0.05, ge=0)
    mixed_precision: bool | None = None
    focus: float = Field(default=0, ge=0)
    separation: float = Field(default=0, ge=0)
    class_weights: bool = False
    background_weight: PositiveFloat = 1.0
    empty_frame_weight: PositiveFloat | None = None
    kind_weight: PositiveFloat = 0.1

    @model_validator(mode="after")
    def _check(self) -> "Schedule":
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("set either steps or epochs")
        return self


class Calibration(Settings):
    """The threshold is the lowest at which the validation images meet this figure."""

    measure: Literal["specificity", "clean_unflagged"]
    at_least: float = Field(gt=0, le=1)
    lowest_threshold: float = Field(default=0.5, ge=0, le=1)


class Recipe(Settings):
    task: Task
    seed: int = Field(default=0, ge=0)
    classes: tuple[str, ...] | None = Field(default=None, min_length=2, max_length=200)
    rename: dict[str, str] = Field(default_factory=dict)
    start_from: str | None = None
    start_share: Share = 0
    views: Views
    validation: Folder | None = None
    test: list[Folder] = Field(default_factory=list)
    network: Network = Network()
    schedule: Schedule
    calibration: Calibration | None = None

    @property
    def scheme(self) -> Scheme:
        classes = tuple(name.lower() for name in self.classes or DEFAULT_CLASSES[self.task])
        return Scheme(self.task, classes, self.rename)

    @property
    def held_out(self) -> Folder:
        return self.validation or Folder(path=f"{DATA_FOLDERS[self.task]}/val")

    @property
    def augmentation(self) -> tuple[Augmentation, ...]:
        chosen = self.views.augmentation
        return _DEFAULT_AUGMENTATION[self.task] if chosen is None else chosen

    @model_validator(mode="after")
    def _check(self) -> "Recipe":
        for conflict in conflicts(self):
            raise ValueError(conflict)
        return self

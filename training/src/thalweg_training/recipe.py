"""A recipe: everything that decides a model, in one YAML file."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from thalweg.settings_file import Settings, load_settings

FRAME_SIZE = (512, 384)


class Source(Settings):
    """A share of the training views. Paths are relative to the data folder."""

    path: str = ""
    use: Literal["labels", "oil_only", "clean", "river", "simulated"] = "labels"
    weight: PositiveFloat
    credit: str = ""


class Views(Settings):
    count: PositiveInt
    sources: list[Source] = Field(min_length=1)


class Network(Settings):
    backbone_size: tuple[PositiveInt, PositiveInt]
    taps: tuple[PositiveInt, ...] = (6, 9, 12)
    width: PositiveInt = 160
    detail: bool = True
    relative: bool = False  # also see each patch as its difference from the rest of the frame
    dropout: float = Field(default=0.1, ge=0, lt=1)
    pretrained: bool = True


class Schedule(Settings):
    steps: PositiveInt
    batch: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-3
    weight_decay: float = Field(default=0.05, ge=0)
    background_weight: PositiveFloat = 1.0
    empty_frame_weight: PositiveFloat | None = None  # for background where there is nothing else


class Calibration(Settings):
    """The threshold is the lowest at which `val` meets this figure."""

    measure: Literal["specificity", "clean_unflagged"]
    at_least: float = Field(gt=0, le=1)


class Recipe(Settings):
    task: Literal["water", "spill"]
    seed: int = 0
    views: Views
    network: Network
    schedule: Schedule
    calibration: Calibration

    @property
    def classes(self) -> list[str]:
        return ["other", "water"] if self.task == "water" else ["background", "oil", "sheen"]


def load_recipe(path: Path) -> Recipe:
    return load_settings(Recipe, path)

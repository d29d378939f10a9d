"""What every kind of recording gives the pipeline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from thalweg.arrays import Image
from thalweg.geometry.lens import Lens
from thalweg.sources.telemetry import Telemetry

Size = tuple[int, int]  # width, height


@dataclass(frozen=True, eq=False)
class Frame:
    time_s: float
    size: Size
    picture: Callable[[Size], Image]  # scales straight from the source; safe from any thread
    origin: str  # where a person finds this frame again
    telemetry: Telemetry
    lens: Lens | None = None  # if the recording says what it is


class Recording(Protocol):
    name: str
    start_s: float
    end_s: float
    telemetry: Telemetry
    is_continuous: bool  # video, as against photos that each stand alone
    is_aerial: bool
    notes: list[str]
    damage: list[str]  # parts that could not be read, found as the frames are

    def frames(self) -> Iterator[tuple[Frame, float]]:
        """Each frame, with the share of the recording that it completes."""

    def shift(self, seconds: float) -> None:
        """Corrects the recording's clock."""

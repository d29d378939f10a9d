"""summary.json."""

from typing import Literal

from pydantic import BaseModel


class Summary(BaseModel):
    frames: int
    seconds: float = 0.0
    spills: int = 0
    stopped_early: bool = False  # by Ctrl-C or a signal; the results cover the frames done
    water_frames: int
    spill_frames: int
    frames_with_fix: int
    frames_mapped: int
    grid_usable_share: float | None = None  # of the time, in which the live grid had free water
    fixes: int = 0
    start_time: str | None = None
    end_time: str | None = None
    map: Literal["survey", "last frame"] | None = None
    free_m2: float = 0.0
    vehicle: str
    inputs: list[str]
    assumed: list[str]
    notes: list[str]
    damage: list[str]
    models: dict[str, str]
    runtime: str

    @property
    def remarks(self) -> list[str]:
        """What a reader must know before trusting the results."""
        if not self.assumed:
            return self.notes
        caution = (
            "Distances and areas are only as good as that; a vehicle file of your own replaces it."
        )
        return [f"Assumed {'; '.join(self.assumed)}. {caution}", *self.notes]

"""summary.json."""

from typing import Literal

from pydantic import BaseModel


class Summary(BaseModel):
    frames: int
    seconds: float = 0.0
    spills: int = 0
    set_aside: int = 0  # times that the model saw oil that made no event
    stopped_early: bool = False  # by Ctrl-C or a signal; the results cover the frames done
    water_frames: int
    spill_frames: int
    frames_checked: int = 0  # for oil: those of the spill model's that were not blind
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
        notes = self.notes
        if self.set_aside:
            times = "once" if self.set_aside == 1 else f"{self.set_aside} times"
            notes = [
                f"Something that may be oil was set aside {times}; report.html has the photos.",
                *notes,
            ]
        if not self.assumed:
            return notes
        caution = (
            "Distances and areas are only as good as that; a vehicle file of your own replaces it."
        )
        return [f"Assumed {'; '.join(self.assumed)}. {caution}", *notes]

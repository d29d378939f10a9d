"""A vehicle's settings. docs/configuration.md explains each one."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from thalweg import shipped
from thalweg.errors import ThalwegError
from thalweg.settings_file import Settings, load_settings, validate

MOST_GRID_CELLS = 2000

Share = Annotated[float, Field(ge=0, le=1)]
Stamped = Literal["camera", "fix", "imu", "odometry", "transform"]


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


class CameraConfig(Settings):
    calibration: Path | None = None
    horizontal_fov_deg: float | None = Field(default=None, ge=5, le=150)
    height_m: float | None = Field(default=None, ge=0.05, le=2000)
    height_error_m: float = Field(default=0.05, ge=0)
    pitch_deg: float | None = Field(default=None, ge=-45, le=90)
    roll_deg: float = Field(default=0, ge=-180, le=180)
    yaw_deg: float = Field(default=0, ge=-180, le=180)
    forward_m: float = Field(default=0, ge=-100, le=100)
    left_m: float = Field(default=0, ge=-100, le=100)
    on_gimbal: bool = False
    hull: tuple[tuple[Share, Share], ...] | None = Field(default=None, min_length=3)

    @field_validator("calibration")
    @classmethod
    def _find(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        if path is None:
            return None
        # So that a copy of a preset still finds its lens.
        own, built_in = _beside_the_file(path, info), shipped.PRESETS / path
        if not own.is_file() and not built_in.is_file():
            raise ValueError("no such file")
        return own if own.is_file() else built_in

    @model_validator(mode="after")
    def _one_lens(self) -> CameraConfig:
        if self.calibration and self.horizontal_fov_deg:
            raise ValueError("give calibration or horizontal_fov_deg, not both")
        return self


class PoseConfig(Settings):
    clock_offset_s: float = Field(default=0, ge=-2e9, le=2e9)
    stamp_offsets_s: dict[Stamped, Annotated[float, Field(ge=-4e9, le=4e9)]] = Field(default={})
    start_time: datetime | None = None
    fixed_lat: float | None = Field(default=None, ge=-90, le=90)
    fixed_lon: float | None = Field(default=None, ge=-180, le=180)
    fixed_heading_deg: float | None = Field(default=None, ge=-360, le=360)
    max_gap_s: float = Field(default=15, gt=0)
    fix_error_m: float = Field(default=3, gt=0)
    heading_error_deg: float = Field(default=3, ge=0, le=90)
    imu_mount_deg: tuple[float, float, float] = (0, 0, 0)
    takeoff_above_water_m: float = 0
    faces_its_course: bool | None = None
    course_error_deg: float = Field(default=15, ge=0, le=90)
    tilt_error_deg: float = Field(default=0.5, ge=0, le=20)
    unmeasured_tilt_deg: float = Field(default=1.0, ge=0, le=20)
    unmeasured_height_error_m: float = Field(default=0, ge=0)
    timing_error_s: float = Field(default=0.03, ge=0, le=0.15)
    drift_mps: float = Field(default=0.1, ge=0)

    @field_validator("start_time")
    @classmethod
    def _believable(cls, moment: datetime | None) -> datetime | None:
        # Bare digits, such as 20250601, have been read as Unix time.
        if moment and not 1990 <= moment.year < 2100:
            raise ValueError("write it as 2025-06-01T09:00:00Z")
        return moment

    @model_validator(mode="after")
    def _whole_position(self) -> PoseConfig:
        if (self.fixed_lat is None) != (self.fixed_lon is None):
            raise ValueError("give fixed_lat and fixed_lon together")
        return self


class LiveConfig(Settings):
    source: str | None = None
    latency_s: float = Field(default=0, ge=0, le=5)
    size: tuple[PositiveInt, PositiveInt] | None = None
    long_side_px: int = Field(default=1280, ge=64, le=8192)
    udp_port: int = Field(default=8554, ge=1, le=65535)
    timeout_s: float = Field(default=0.4, gt=0)
    max_age_s: float = Field(default=1.0, gt=0)


class GridConfig(Settings):
    rate_hz: float = Field(default=10, ge=5, le=240)
    cell_m: float = Field(default=0.2, ge=0.02, le=5)
    size_m: float = Field(default=40, gt=0, le=10_000)
    smallest_obstacle_m: float = Field(default=0.2, gt=0)
    beam_m: float = Field(default=0.8, ge=0, le=20)
    sightings_to_free: int = Field(default=3, ge=1, le=100)
    free_for_s: float = Field(default=2, gt=0)
    occupied_for_s: float = Field(default=10, gt=0)
    debris_mps: float = Field(default=0.5, ge=0)

    @property
    def cells(self) -> int:
        return 2 * round(self.size_m / self.cell_m / 2)

    @model_validator(mode="after")
    def _bounded(self) -> GridConfig:
        if not 10 <= self.cells <= MOST_GRID_CELLS:
            raise ValueError(f"size_m / cell_m is {self.cells}; allowed: 10 to {MOST_GRID_CELLS}")
        return self


class SpillConfig(Settings):
    rate_hz: float = Field(default=2, gt=0, le=240)
    min_frame_share: float = Field(default=0.005, gt=0, lt=1)
    sightings_to_log: int = Field(default=3, ge=1)
    merge_m: float = Field(default=3, ge=0)
    merge_within_s: float = Field(default=6 * 3600, ge=0)
    current_mps: float = Field(default=0, ge=0, le=10)
    current_towards_deg: float | None = Field(default=None, ge=-360, le=360)
    waste: bool = False


class ModelConfig(Settings):
    water: str = "water"
    spill: str = "spill"
    waste: str = "waste"
    flood: str = "flood"
    runtime: Literal["auto", "cpu", "tensorrt"] = "auto"
    precision: Literal["fp32", "fp16", "int8"] | None = None

    @field_validator("water", "spill", "waste", "flood")
    @classmethod
    def _find(cls, name: str, info: ValidationInfo) -> str:
        return str(_beside_the_file(Path(name), info)) if Path(name).suffix else name


class Config(Settings):
    vehicle: Literal["boat", "drone", "quay"] = "boat"
    camera: CameraConfig = CameraConfig()
    pose: PoseConfig = PoseConfig()
    grid: GridConfig = GridConfig()
    spills: SpillConfig = SpillConfig()
    models: ModelConfig = ModelConfig()
    live: LiveConfig = LiveConfig()

    def with_pose(self, **overrides: object) -> Config:
        """With those pose settings replaced that are not None."""
        given = {name: value for name, value in overrides.items() if value is not None}
        pose = validate(
            PoseConfig, self.pose.model_dump(exclude_unset=True) | given, Path("the command line")
        )
        return self.model_copy(update={"pose": pose})

    @property
    def tasks(self) -> tuple[str, ...]:
        """Only a boat needs a grid. From the air, the flood model tells water from land."""
        water = {"boat": ("water",), "drone": ("flood",), "quay": ()}[self.vehicle]
        return (*water, "spill", *(("waste",) if self.spills.waste else ()))

    @property
    def faces_its_course(self) -> bool:
        """A boat does unless told otherwise; a drone flies sideways as readily as forwards."""
        stated = self.pose.faces_its_course
        return self.vehicle == "boat" if stated is None else stated


def load_config(name: str | Path | None) -> Config:
    """Takes a path, the name of a preset, or nothing for the defaults."""
    if not name:
        return Config()
    presets = {path.stem: path for path in shipped.PRESETS.glob("*.yaml")}
    path = Path(name) if Path(name).is_file() else presets.get(str(name))
    if path is None:
        raise ThalwegError(f"{name}: no such file, and not a preset ({', '.join(sorted(presets))})")
    return load_settings(Config, path)

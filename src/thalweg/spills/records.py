"""What the spill log holds. Geometry is in longitude and latitude."""

from collections.abc import Sequence
from dataclasses import dataclass

from shapely.geometry.base import BaseGeometry

from thalweg.clock import iso_of

OIL_KINDS = ("oil", "sheen", "emulsion")
WASTE = "waste"
REJECTED, CONFIRMED = "rejected", "confirmed"
# The others say what it really is.
VERDICTS = (CONFIRMED, REJECTED, *OIL_KINDS, WASTE)
# Why something that the model called oil made no event.
BRIEF, GLINT, ASHORE = "brief", "glint", "ashore"
REASONS = {
    BRIEF: "seen too briefly",
    GLINT: "stayed put in the picture as the scene moved, like a glint or a mark on the lens",
    ASHORE: "above the water",
}


@dataclass(frozen=True)
class Attributes:
    """The columns of `spills`, in order."""

    kind: str
    area_m2: float | None
    confidence: float
    first_time: str | None
    last_time: str | None
    first_s: float
    last_s: float
    sightings: int
    lat: float | None
    lon: float | None
    uncertainty_m: float | None
    placement: str
    heading_source: str | None
    photo_source: str
    oil_m2: float | None = None
    sheen_m2: float | None = None
    emulsion_m2: float | None = None
    volume_min_l: float | None = None
    volume_max_l: float | None = None


@dataclass(frozen=True)
class Observation:
    """An event during one unbroken look at it, of a minute at most."""

    first_s: float
    last_s: float
    outline: BaseGeometry | None
    area_m2: float | None
    uncertainty_m: float | None


@dataclass(frozen=True)
class Evidence:
    jpeg: bytes = b""  # with the event outlined
    frame: bytes = b""  # the same picture, unmarked and small, to train on
    mask: bytes = b""  # PNG: this event's classes, 255 for other events' pixels, else 0


@dataclass(frozen=True)
class Spill:
    """One event: a slick, or a drift of litter. `attributes` holds every column of its row.

    `geometry` is in longitude and latitude: an outline, the vehicle's place, or None with no fix.
    """

    id: int
    geometry: BaseGeometry | None
    attributes: Attributes
    evidence: Evidence
    observations: Sequence[Observation] = ()
    verdict: str | None = None

    @property
    def lat(self) -> float | None:
        """Of its centre; None with no fix."""
        return self.attributes.lat

    @property
    def lon(self) -> float | None:
        """Of its centre; None with no fix."""
        return self.attributes.lon

    @property
    def kind(self) -> str:
        """As the reviewer has it, or else the model."""
        is_relabelled = self.verdict not in (None, CONFIRMED, REJECTED)
        return self.verdict if self.verdict and is_relabelled else self.attributes.kind


@dataclass(frozen=True)
class Stretch:
    """A short part of a trip: where the vehicle went, and the water that it looked at."""

    first_s: float
    last_s: float
    track: BaseGeometry
    water: BaseGeometry | None


@dataclass(frozen=True)
class SetAside:
    """What the model called oil during a minute at most, but was not logged, for one reason."""

    id: int | None  # once it is in the log
    reason: str
    first_s: float
    last_s: float
    sightings: int
    vehicle: BaseGeometry | None  # where the photo was taken
    photo_source: str
    jpeg: bytes = b""

    @property
    def first_time(self) -> str | None:
        return iso_of(self.first_s)

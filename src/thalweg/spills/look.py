"""One frame as the spill log sees it, and one patch in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count

from shapely.geometry.base import BaseGeometry

from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.scaling import fit_within, scale_image
from thalweg.sources.recording import Frame
from thalweg.spills import evidence
from thalweg.spills.patches import Patch
from thalweg.spills.projection import outline_on_water, placeable
from thalweg.spills.records import Evidence


@dataclass(eq=False)
class Look:
    """`view` has the vehicle at its origin, and east as x if the pose has a heading."""

    frame: Frame
    patches: list[Patch]
    view: View | None
    pose: Pose
    level: View | None = None  # by the mount alone, if the camera does not fly
    unchanged_s: float = 0.0  # for how long the fix has been exactly the same
    before: tuple[View | None, Pose] = (None, Pose())  # of the look before it
    _is_held: bool = False

    @property
    def time_s(self) -> float:
        return self.frame.time_s

    @cached_property
    def field(self) -> BaseGeometry | None:
        """All the water that it could have placed, in metres east and north of the vehicle."""
        view, pose = self.view, self.pose
        if view is None or pose.fix is None or pose.heading is None:
            return None
        return outline_on_water(placeable(view.descent_of(view.lens.rays), view), view)

    def hold(self) -> None:
        """Lets go of the full frame, which may be large, for a look that has to wait."""
        if not self._is_held:
            picture = self.frame.picture(fit_within(self.frame.size, evidence.LONG_SIDE_PX))
            self.frame = replace(self.frame, picture=partial(scale_image, picture))
            self._is_held = True

    def evidence(self, shown: Sequence[Patch]) -> Evidence:
        picture = self.frame.picture(fit_within(self.frame.size, evidence.LONG_SIDE_PX))
        return evidence.evidence_of(picture, shown, self.patches)


@dataclass(frozen=True, eq=False)
class Sighting:
    """It names earlier sightings by their keys, so as not to keep their frames alive."""

    look: Look
    patch: Patch
    follows: tuple[int, ...] = ()  # those that it overlaps in the picture, the likeliest first
    may_follow: int | None = None  # failing that, the nearest that has no other successor
    key: int = field(default_factory=count().__next__)

"""Keeps count and a photo of what the model called oil, but made no event."""

from dataclasses import dataclass, replace

import shapely

from thalweg.spills.evidence import BETTER_PHOTO
from thalweg.spills.look import Sighting
from thalweg.spills.records import SetAside

_GAP_S, _LONGEST_S = 5.0, 60.0


@dataclass(eq=False)
class Pile:
    """Sightings that were set aside one after another, for one reason."""

    row: SetAside
    photo_score: float = 0.0

    def takes(self, time_s: float) -> bool:
        first_s, last_s = self.row.first_s, self.row.last_s
        return first_s - _GAP_S <= time_s <= min(last_s + _GAP_S, first_s + _LONGEST_S)


class SetAsideTally:
    def __init__(self) -> None:
        self._latest: dict[str, Pile] = {}

    def add(self, reason: str, sighting: Sighting) -> Pile:
        look, patch, time_s = sighting.look, sighting.patch, sighting.look.time_s
        if (pile := self._latest.get(reason)) is None or not pile.takes(time_s):
            pile = self._latest[reason] = Pile(SetAside(None, reason, time_s, time_s, 1, None, ""))
        row = pile.row
        pile.row = replace(
            row,
            first_s=min(row.first_s, time_s),
            last_s=max(row.last_s, time_s),
            sightings=row.sightings + (not row.first_s <= time_s <= row.last_s),
        )
        if patch.score > BETTER_PHOTO * pile.photo_score:
            pile.photo_score, fix = patch.score, look.pose.fix
            pile.row = replace(
                pile.row,
                vehicle=shapely.Point(fix.lon, fix.lat) if fix else None,
                photo_source=look.frame.origin,
                jpeg=look.evidence([patch]).jpeg,
            )
        return pile

"""Numbers the events, and brings the log up to date with them."""

import math
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path

from thalweg.geometry.geodesy import LocalFrame
from thalweg.spills.event import Event
from thalweg.spills.georeferencing import spill_of
from thalweg.spills.log import SpillLog
from thalweg.spills.records import Evidence, Spill, Stretch
from thalweg.spills.set_aside import Pile

# A write that has to wait would hold up the grid. It is tried again with the next frame instead.
_PATIENCE_S = 0.02

Update = tuple[Spill, list[int]]  # an event as it now is, and the ids of those that it replaces


class LogWriter:
    """What the disk refuses is kept, and tried again with the next write."""

    def __init__(self, path: Path | None) -> None:
        """With no path, events are numbered but not stored."""
        self.path, self._next_id = path, 1
        self._log: SpillLog | None = None
        self._events: dict[Event, tuple[LocalFrame | None, list[int]]] = {}
        self.piles: dict[Pile, None] = {}
        self.stretches: list[Stretch] = []

    def open(self) -> None:
        if self.path and self._log is None:
            self._log = SpillLog(self.path, _PATIENCE_S)

    def note(self, event: Event, absorbed: list[Event], datum: LocalFrame | None) -> None:
        """It has changed, and has taken in those others."""
        replaces = [
            old for each in (event, *absorbed) for old in self._events.pop(each, (None, []))[1]
        ]
        self._events[event] = (datum, replaces + [each.id for each in absorbed if each.id])

    def write(self) -> list[Update]:
        self.open()
        if not (self._events or self.piles or self.stretches):
            return []
        log = self._log
        with log.writing() if log else nullcontext():
            # Taken only now, as another program may be adding to the same log.
            ids = count(log.next_id if log else self._next_id)
            rows = [
                (spill_of(event.id or next(ids), event, datum), replaces)
                for event, (datum, replaces) in self._events.items()
            ]
            if log:
                for row in rows:
                    log.add_spill(*row)
                for stretch in self.stretches:
                    log.add_stretch(stretch)
            pile_ids = [log.add_set_aside(pile.row) if log else None for pile in self.piles]
        for event, (spill, _) in zip(self._events, rows, strict=True):
            event.id, event.evidence, event.history.unlogged_from_s = spill.id, Evidence(), math.inf
        for pile, pile_id in zip(self.piles, pile_ids, strict=True):
            pile.row = replace(pile.row, id=pile_id, jpeg=b"")
        self._next_id, self._events, self.piles, self.stretches = next(ids), {}, {}, []
        return rows

    def close(self) -> list[Update]:
        """Writes what is left, and waits for the file if it must."""
        self.open()
        with closing(self._log) if self._log else nullcontext():
            if self._log:
                self._log.be_patient()
            return self.write()

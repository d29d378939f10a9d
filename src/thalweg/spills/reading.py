"""Reads a spill log of any format, at one moment, without changing it."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from thalweg.errors import require_file
from thalweg.spills import schema
from thalweg.spills.records import (
    REJECTED,
    Attributes,
    Evidence,
    Observation,
    SetAside,
    Spill,
    Stretch,
)
from thalweg.spills.schema import geometry_of

LOG_NAME = "spills.gpkg"


class LogReader:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def spills(self, since_s: float = -math.inf) -> list[Spill]:
        """Without their evidence, which is large."""
        observations = defaultdict(list)
        for spill_id, first_s, last_s, blob, *rest in self._database.execute(
            """SELECT spill_id, o.first_s, o.last_s, o.geom, o.area_m2, o.uncertainty_m
               FROM observations o JOIN spills s ON s.fid = spill_id
               WHERE s.last_s >= ? ORDER BY o.first_s""",
            (since_s,),
        ):
            observations[spill_id].append(Observation(first_s, last_s, geometry_of(blob), *rest))
        reviews = self._database.execute(
            "SELECT spill_id, verdict, sightings FROM reviews ORDER BY fid"
        )
        verdicts = {spill_id: (verdict, sightings) for spill_id, verdict, sightings in reviews}
        columns = ", ".join(schema.SPILL_COLUMNS)
        query = f"SELECT {columns} FROM spills WHERE last_s >= ? ORDER BY fid"
        spills = []
        for fid, blob, *values in self._database.execute(query, (since_s,)):
            row, (verdict, sightings) = Attributes(*values), verdicts.get(fid, (None, 0))
            # What was seen after a rejection has not been judged.
            verdict = None if verdict == REJECTED and sightings != row.sightings else verdict
            spills.append(
                Spill(fid, geometry_of(blob), row, Evidence(), observations[fid], verdict)
            )
        return spills

    def evidence(self, spill_id: int) -> Evidence:
        query = "SELECT jpeg, frame, mask FROM photos WHERE fid = ?"
        row = self._database.execute(query, (spill_id,)).fetchone() or ()
        return Evidence(*(part or b"" for part in row))

    def stretches(self) -> list[Stretch]:
        rows = self._database.execute(
            """SELECT t.first_s, t.last_s, t.geom, c.geom
               FROM track t LEFT JOIN coverage c USING (fid) ORDER BY fid"""
        )
        return [
            Stretch(first_s, last_s, geometry_of(track), geometry_of(water))
            for first_s, last_s, track, water in rows
        ]

    def set_aside(self) -> list[SetAside]:
        """Without their photos."""
        rows = self._database.execute(
            """SELECT fid, reason, first_s, last_s, sightings, geom, photo_source
               FROM set_aside ORDER BY first_s"""
        )
        return [
            SetAside(fid, reason, first_s, last_s, sightings, geometry_of(blob), source)
            for fid, reason, first_s, last_s, sightings, blob, source in rows
        ]

    def set_aside_photo(self, row: SetAside) -> bytes:
        query = "SELECT jpeg FROM set_aside WHERE fid = ?"
        return self._database.execute(query, (row.id,)).fetchone()[0] or b""


def log_paths(given: Sequence[Path]) -> list[Path]:
    """Takes logs, or folders of results, and gives each log once."""
    paths = (path / LOG_NAME if path.is_dir() else path for path in given)
    return list({path.resolve(): path for path in paths}.values())


@contextmanager
def reading(path: Path) -> Iterator[LogReader]:
    require_file(path)
    with schema.naming(path), ExitStack() as stack:
        database = stack.enter_context(closing(sqlite3.connect(path)))
        if schema.version_of(database, path) < schema.FORMAT_VERSION:
            copy = stack.enter_context(closing(sqlite3.connect("")))
            database.backup(copy)
            schema.migrate(database := copy, path)
        database.execute("BEGIN")
        yield LogReader(database)

"""Writes the spill log: a GeoPackage that is whole after every change."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import astuple
from pathlib import Path

from thalweg.clock import iso_of
from thalweg.errors import ThalwegError
from thalweg.file_names import printable
from thalweg.spills import schema
from thalweg.spills.records import Observation, SetAside, Spill, Stretch
from thalweg.spills.schema import blob_of, naming

PATIENCE_S = 5.0


class SpillLog:
    """Opens the log at `path`, or makes it."""

    def __init__(self, path: Path, patience_s: float = PATIENCE_S) -> None:
        """A write waits `patience_s` for another program to let go of the file."""
        self.path = path
        if not path.exists():
            schema.create(path)
        with naming(path), ExitStack() as on_failure:
            self._database = sqlite3.connect(path, patience_s, check_same_thread=False)
            on_failure.callback(self._database.close)
            schema.add_index_functions(self._database)
            schema.migrate(self._database, path)
            # Readers then never block the writer, nor it them.
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = FULL")
            # The first read takes the shared lock, by which `is_in_use` sees an idle logger.
            self._database.execute("SELECT * FROM thalweg").fetchall()
            on_failure.pop_all()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What is added within it is kept whole or not at all, and keeps other writers out."""
        with naming(self.path), self._database as database:
            database.execute("BEGIN IMMEDIATE")
            yield
            # A GIS may have stored the layers' extents, and would go on trusting them.
            database.execute(
                """UPDATE gpkg_contents SET min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL,
                   last_change = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE data_type = 'features'"""
            )

    @property
    def next_id(self) -> int:
        """Of an event. It holds for as long as `writing` does."""
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'spills'"
        return self._database.execute(query).fetchone()[0]

    def add_spill(self, spill: Spill, replaces: Sequence[int]) -> None:
        self._absorb(spill.id, replaces)
        self._store(spill)

    def add_stretch(self, stretch: Stretch) -> None:
        fid = self._put("track", None, geom=blob_of(stretch.track), **_times(stretch))
        if stretch.water:
            self._put("coverage", fid, geom=blob_of(stretch.water), **_times(stretch))

    def add_set_aside(self, row: SetAside) -> int:
        """Returns its id. With no photo the stored one stays."""
        photo = {"jpeg": row.jpeg, "photo_source": row.photo_source, "geom": blob_of(row.vehicle)}
        counts = {"reason": row.reason, "sightings": row.sightings, **_times(row)}
        return self._put("set_aside", row.id, **counts, **(photo if row.jpeg else {}))

    def judge(self, spill_id: int, verdict: str | None) -> None:
        """Earlier verdicts stay on record. None withdraws them."""
        with naming(self.path), self._database as database:
            added = database.execute(
                """INSERT INTO reviews (spill_id, verdict, time, sightings)
                   SELECT fid, ?, ?, sightings FROM spills WHERE fid = ?""",
                (verdict, iso_of(time.time()), spill_id),
            )
        if not added.rowcount:
            raise ThalwegError(f"{self.path}: event {spill_id} has since been merged; reload")

    def be_patient(self) -> None:
        """For the last write, which cannot be tried again."""
        self._database.execute(f"PRAGMA busy_timeout = {round(1000 * PATIENCE_S)}")

    def close(self) -> None:
        # Back to a single file, unless a reader still has it open or the disk is full.
        with closing(self._database) as database, suppress(sqlite3.OperationalError):
            database.execute("PRAGMA busy_timeout = 200")
            database.execute("PRAGMA journal_mode = DELETE")

    def _absorb(self, spill_id: int, replaces: Sequence[int]) -> None:
        for old in replaces:
            self._database.execute("DELETE FROM spills WHERE fid = ?", (old,))
            self._database.execute("DELETE FROM photos WHERE fid = ?", (old,))
            self._database.execute("DELETE FROM observations WHERE spill_id = ?", (old,))
            self._database.execute(
                "UPDATE reviews SET spill_id = ? WHERE spill_id = ?", (spill_id, old)
            )

    def _store(self, spill: Spill) -> None:
        """With no evidence the stored photo stays, as do observations before the first given."""
        values = (blob_of(spill.geometry), *astuple(spill.attributes))
        self._put("spills", spill.id, **dict(zip(schema.SPILL_COLUMNS[1:], values, strict=True)))
        if spill.evidence.jpeg:
            self._put("photos", spill.id, **vars(spill.evidence))
        if spill.observations:
            self._database.execute(
                "DELETE FROM observations WHERE spill_id = ? AND first_s >= ?",
                (spill.id, spill.observations[0].first_s),
            )
        for seen in spill.observations:
            self._put(
                "observations",
                None,
                geom=blob_of(seen.outline),
                spill_id=spill.id,
                area_m2=seen.area_m2,
                uncertainty_m=seen.uncertainty_m,
                **_times(seen),
            )

    def _put(self, table: str, fid: int | None, **row: object) -> int:
        """Sets these columns alone, as a user may have added others in a GIS."""
        names, places = ", ".join(row), ", ".join("?" * len(row))
        values = (*(printable(v) if isinstance(v, str) else v for v in row.values()), fid)
        change = f"UPDATE {table} SET ({names}) = ({places}) WHERE fid = ?"
        if fid is not None and self._database.execute(change, values).rowcount:
            return fid
        insert = f"INSERT INTO {table} ({names}, fid) VALUES ({places}, ?)"
        return self._database.execute(insert, values).lastrowid or 0


def is_in_use(path: Path) -> bool:
    """Whether a program has the log open for writing. Such a one holds SQLite's shared lock."""
    if not path.exists() or not path.with_name(f"{path.name}-wal").exists():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:
        return "locked" in str(error)
    return False


def _times(span: Observation | SetAside | Stretch) -> dict[str, str | float | None]:
    return {
        "first_time": iso_of(span.first_s),
        "last_time": iso_of(span.last_s),
        "first_s": span.first_s,
        "last_s": span.last_s,
    }

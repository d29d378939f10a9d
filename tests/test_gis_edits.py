"""A spill log goes on being written after a GIS has been at it."""

import sqlite3
from contextlib import closing

import pyogrio

from helpers import read_spills
from surveying import ABOVE, Surveyor

# As GDAL makes them, from the GeoPackage standard's annex F.3.
INDEX = """
    CREATE VIRTUAL TABLE rtree_{0}_geom USING rtree(id, minx, maxx, miny, maxy);
    CREATE TRIGGER rtree_{0}_geom_insert AFTER INSERT ON {0}
    WHEN (NEW.geom NOT NULL AND NOT ST_IsEmpty(NEW.geom)) BEGIN
      INSERT OR REPLACE INTO rtree_{0}_geom VALUES (NEW.fid, ST_MinX(NEW.geom), ST_MaxX(NEW.geom),
                                                    ST_MinY(NEW.geom), ST_MaxY(NEW.geom));
    END;
"""


def test_an_index_a_stored_extent_and_the_crews_own_columns_survive_the_next_trip(tmp_path):
    with closing(Surveyor(log := tmp_path / "spills.gpkg")) as surveyor:
        surveyor.look(0, [(0, 0, 8)], alone=True, **ABOVE)
    with closing(sqlite3.connect(log)) as database, database:
        for table in ("spills", "track", "coverage", "observations", "photos"):
            database.execute(f"ALTER TABLE {table} ADD COLUMN notes TEXT")
        database.executescript(INDEX.format("spills") + INDEX.format("track"))
        database.execute("UPDATE spills SET notes = 'boom laid'")
        database.execute("UPDATE gpkg_contents SET min_x = 10, max_x = 10, min_y = 40, max_y = 40")
    with closing(Surveyor(log)) as surveyor:
        surveyor.look(60, [(0, 0, 8)], alone=True, **ABOVE)
        surveyor.look(99, [(900, 0, 8)], 900, alone=True, **ABOVE)
    assert [spill.attributes.sightings for spill in read_spills(log)] == [2, 1]
    with closing(sqlite3.connect(log)) as database:
        assert database.execute("SELECT notes FROM spills").fetchall() == [("boom laid",), (None,)]
        far_east = database.execute("SELECT id FROM rtree_spills_geom WHERE minx > 10.01")
        assert far_east.fetchall() == [(2,)]
    info = pyogrio.read_info(log, "spills", force_total_bounds=True)
    assert info["features"] == 2 and info["total_bounds"][2] > 10.01

"""Nothing that reaches the log is lost."""

import gzip
import os
import resource
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from helpers import read_spills
from surveying import ABOVE, Surveyor, centre_m
from thalweg.spills.log import SpillLog
from thalweg.spills.reading import reading
from thalweg.spills.schema import UnwritableLogError

HERE = Path(__file__).parent
WRITER = """
import sys, pathlib, surveying
surveyor = surveying.Surveyor(pathlib.Path(sys.argv[1]))
for n in range(int(sys.argv[2]), 10**6):
    for spill, _ in surveyor.look(n, [(100 * n, 0, 8)], 100.0 * n, alone=True, **surveying.ABOVE):
        print(spill.id, flush=True)
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "spills.gpkg"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_released_format_opens_whole_and_can_be_added_to(log, version):
    log.write_bytes(stored := gzip.decompress((HERE / f"format-{version}.gpkg.gz").read_bytes()))
    before = read_spills(log)
    assert [spill.attributes.placement for spill in before] == ["outline", "vehicle", "none"]
    assert centre_m(before[0]) == pytest.approx((6, -9), abs=0.1)
    assert all(
        spill.evidence.jpeg.startswith(b"\xff\xd8") and spill.observations for spill in before
    )
    assert before[0].verdict == (None if version == 1 else "confirmed")
    with reading(log) as reader:
        assert len(reader.set_aside()) == (version >= 3)
    assert log.read_bytes() == stored
    with closing(Surveyor(log)) as surveyor:
        assert read_spills(log) == before
        surveyor.look(300, [(6, -9, 8)], alone=True, **ABOVE)
    assert [spill.attributes.sightings for spill in read_spills(log)] == [2, 1, 1]
    validator = pytest.importorskip("osgeo_utils.samples.validate_gpkg", reason="needs gdal-utils")
    assert validator.check(str(log), abort_at_first_error=False) == []


def test_every_announced_event_outlives_a_kill(log):
    announced = set()
    for round_, delay_s in enumerate((0, 0.004, 0.011, 0.023)):
        command = [sys.executable, "-c", WRITER, log, str(1000 * round_)]
        environment = os.environ | {"PYTHONPATH": str(HERE)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as writer:
            announced.add(int(writer.stdout.readline()))
            time.sleep(delay_s)
            writer.kill()
            announced.update(map(int, writer.stdout))
        assert announced <= {spill.id for spill in read_spills(log) if spill.evidence.jpeg}


def test_what_a_full_disk_refuses_is_written_once_there_is_room(log):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(Surveyor(log)) as surveyor:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            for time_s, discs in enumerate([[(0, -15, 5), (0, 15, 5)], [(0, 0, 12)]]):
                with pytest.raises(UnwritableLogError):
                    surveyor.look(time_s, discs, alone=True, **ABOVE)
            with pytest.raises(UnwritableLogError):
                SpillLog(log.with_name("new.gpkg"))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        ((spill, replaces),) = surveyor.look(2, [], **ABOVE)
    assert (spill.id, replaces) == (1, [])
    assert [bool(spill.evidence.jpeg) for spill in read_spills(log)] == [True]


def test_a_rejection_does_not_hide_what_is_seen_there_later(log):
    with closing(Surveyor(log)) as surveyor, closing(SpillLog(log)) as reviewer:
        surveyor.look(0, [(0, 0, 8)], alone=True, **ABOVE)
        reviewer.judge(1, "rejected")
        with reading(log) as reader:
            assert reader.spills()[0].verdict == "rejected"
        surveyor.look(9, [(0, 0, 14)], alone=True, **ABOVE)
    assert read_spills(log)[0].verdict is None

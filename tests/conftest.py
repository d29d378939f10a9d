from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def voyage(tmp_path_factory):
    """Six rendered seconds that pass a rock and the slick, and the folder they are saved in."""
    from thalweg.sim.voyage import Voyage

    run = Voyage(seconds=6, start_east_m=11)
    folder = tmp_path_factory.mktemp("voyage")
    run.save(folder)
    return run, folder

import os

import pytest

from thalweg import shipped


@pytest.fixture
def graph(tmp_path):
    from ros_graph import Graph

    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(shipped.PRESETS / "ros/fastdds.xml")
    running = Graph(tmp_path)
    yield running
    running.close()

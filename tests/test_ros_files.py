"""The settings that make Nav2 and the launch files safe. No ROS is needed to read them."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from thalweg import shipped
from thalweg.config import LiveConfig

ROOT = Path(__file__).parents[1]
NAV2 = yaml.safe_load((shipped.PRESETS / "ros/nav2.yaml").read_text())


@pytest.mark.parametrize("name", ["global_costmap", "local_costmap"])
def test_nav2_keeps_unknown_unknown(name):
    costmap = NAV2[name][name]["ros__parameters"]
    assert costmap["track_unknown_space"] and not (
        costmap["trinary_costmap"] or costmap["use_maximum"]
    )
    assert costmap["heartbeat"]["scan"]["expected_update_rate"] > LiveConfig().timeout_s
    assert NAV2["planner_server"]["ros__parameters"]["GridBased"]["allow_unknown"] is False


def test_a_silent_scan_stops_the_boat():
    monitor = NAV2["collision_monitor"]["ros__parameters"]
    assert 0 < monitor["source_timeout"] <= 1 and monitor["scan"]["topic"] == "/thalweg/scan"


def test_launch_respawns_every_node_and_documents_every_argument():
    launch = ElementTree.parse(ROOT / "launch/nodes.launch.xml")
    ours = [node for node in launch.iter("node") if node.get("pkg") == "thalweg_ros"]
    built = re.search(
        r"foreach\(name (.*)\)", (ROOT / "ros2_ws/src/thalweg_ros/CMakeLists.txt").read_text()
    )
    assert {node.get("exec") for node in ours} == set(built[1].split())
    assert all(node.get("respawn") == "true" for node in ours)
    names = {
        a.get("name") for f in (ROOT / "launch").iterdir() for a in ElementTree.parse(f).iter("arg")
    }
    assert [name for name in names if f"`{name}`" not in (ROOT / "docs/ros.md").read_text()] == []

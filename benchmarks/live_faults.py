"""The five nodes under way, while the camera, the GPS and single nodes die and return at random.

tests/ros/run python benchmarks/live_faults.py [MINUTES]
"""

import math
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from live_graph import NODES, as_launched

from thalweg.mapping.grid import FREE
from thalweg.ros_io.incoming import stamp_s
from thalweg.sim.voyage import DATUM, DEMO_SCENE, Voyage
from thalweg.spills.reading import reading

VOYAGE = Voyage(replace(DEMO_SCENE, bend_m=0, slicks=(replace(DEMO_SCENE.slicks[0], north_m=1),)))
SLOWEST_RECOVERY_S = 60


class Trial:
    def __init__(self, folder: Path) -> None:
        from ros_graph import Graph

        from thalweg_ros.messages import message_class

        self._config, self._graph = folder / "boat.yaml", Graph(folder, listens=False)
        self._started_s = self._pose_s = time.time()
        self._free_s = math.inf  # the stamp of the newest grid, if it has any free space
        self._dead: str | None = None
        self.oldest_free_s = self.slowest_recovery_s = 0.0
        self._graph.listen("/thalweg/spills", "thalweg_msgs/Spill")
        grid = message_class("nav_msgs/OccupancyGrid")
        self._graph.probe.create_subscription(grid, "/thalweg/grid", self._hear, 10)
        self._graph.start(*NODES, config=self._config)
        self._recover()

    @property
    def events(self) -> list[Any]:
        return self._graph.heard["/thalweg/spills"]

    def lose(self, part: str, seconds: float) -> None:
        self._dead = part
        if part in NODES:
            with self._graph.processes.pop(part) as process:
                process.kill()
        self.sail(seconds)
        if part in NODES:
            self._graph.start(part, config=self._config)
        # A dead grid node cannot withdraw its last grid. Its scan stops, which stops Nav2.
        self._dead = part if part == "grid" else None
        self.slowest_recovery_s = max(self.slowest_recovery_s, self._recover())
        self._dead = None

    def sail(self, seconds: float) -> None:
        end_s = time.time() + seconds
        while (now_s := time.time()) < end_s:
            if self._dead != "gps":
                east_m, self._pose_s = VOYAGE.position_m(now_s - self._started_s)[0], now_s
                self._graph.send_pose(now_s, *DATUM.to_degrees(east_m, 0.0))
            if self._dead != "grid" and math.isfinite(free_s := self._free_s):
                self.oldest_free_s = max(self.oldest_free_s, now_s - min(free_s, self._pose_s))
            for name, process in self._graph.processes.items():
                if process.poll() is not None:
                    sys.exit(f"{name} crashed with {process.returncode}")
            time.sleep(0.04)

    def close(self) -> None:
        self._graph.close()

    def _recover(self) -> float:
        start_s = time.time()
        while not start_s < self._free_s < math.inf:
            self.sail(0.1)
            if time.time() > start_s + SLOWEST_RECOVERY_S:
                sys.exit("free space did not come back")
        return time.time() - start_s

    def _hear(self, grid: Any) -> None:
        self._free_s = stamp_s(grid, 0) if FREE in grid.data.tobytes() else math.inf


def main() -> None:
    as_launched()
    rng, losses = Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        VOYAGE.save(folder := Path(name))
        with (folder / "boat.yaml").open("a") as config:
            config.write(f"live: {{source: {folder / 'camera.mp4'}}}\n")
        with closing(Trial(folder)) as trial:
            end_s = time.time() + 60 * float(sys.argv[1] if sys.argv[1:] else 20)
            while time.time() < end_s:
                trial.sail(rng.uniform(5, 20))
                losses[part := rng.choice([*NODES, "gps"])] += 1
                trial.lose(part, rng.uniform(1, 5))
            trial.sail(8)
            shared_mb = shutil.disk_usage("/dev/shm").used >> 20
        with reading(folder / "spills.gpkg") as log:
            logged = {spill.id for spill in log.spills() if log.evidence(spill.id).jpeg}
    announced = {event.id for event in trial.events}
    lost = announced - logged - {old for event in trial.events for old in event.replaces}
    print(f"no crash in {losses.total()} losses: {dict(losses)}")
    print(f"free space outlived its image or pose by {trial.oldest_free_s:.2f} s at most")
    print(f"and was back within {trial.slowest_recovery_s:.1f} s")
    print(f"{len(announced)} events announced, {len(lost)} lost; {shared_mb} MB of shared memory")
    sys.exit(bool(lost or not announced))


if __name__ == "__main__":
    main()

"""The five nodes in their own processes, on 1280x720 video.

tests/ros/run python benchmarks/live_graph.py [RATE_HZ...]
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from timing import decoding_time_s, model_time_s

from thalweg import shipped
from thalweg.geometry.lens import Lens
from thalweg.mapping.grid import FREE
from thalweg.reporting.video_writer import VideoWriter
from thalweg.ros_io.incoming import stamp_s
from thalweg.sim.render import render
from thalweg.sim.voyage import DATUM, DEMO_SCENE, Voyage

HERE = Path(__file__).parent
TESTS = HERE.parent / "tests"
NODES = ("camera", "water", "spill", "grid", "logger")
SIZE, CLIP_S, WARM_UP_S, MEASURED_S = (1280, 720), 2, 10, 30
# On a straight river, a clip that loops still agrees with a pose that sails on.
VOYAGE = Voyage(replace(DEMO_SCENE, bend_m=0))


def write_vehicle(folder: Path, rate_hz: float) -> Path:
    lens = Lens.from_field_of_view(*SIZE, 90)
    with closing(VideoWriter(folder / "camera.mp4", SIZE, quality=20)) as video:
        for time_s in (np.arange(CLIP_S * rate_hz) / rate_hz).tolist():
            video.add(render(VOYAGE.scene, VOYAGE.view(lens, time_s), time_s).image, time_s)
    (folder / "boat.yaml").write_text(
        "camera: {horizontal_fov_deg: 90, height_m: 0.5, pitch_deg: 0}\n"
        f"live: {{source: {folder / 'camera.mp4'}}}\n"
    )
    return folder / "boat.yaml"


def measure(folder: Path, rate_hz: float) -> None:
    from ros_graph import Graph

    from thalweg_ros.messages import message_class

    config, graph = write_vehicle(folder, rate_hz), Graph(folder, listens=False)
    images: dict[float, float] = {}
    grids: dict[float, float] = {}
    with_free: list[bool] = []

    def hear(arrivals: dict[float, float], message: Any) -> None:
        arrivals.setdefault(stamp_s(message, 0), time.time())
        if arrivals is grids:
            with_free.append(bytes([FREE]) in bytes(message.data))

    # CameraInfo goes out just before each image, and costs this process nothing to receive.
    for topic, kind, arrivals in (
        ("/thalweg/camera_info", "sensor_msgs/CameraInfo", images),
        ("/thalweg/grid", "nav_msgs/OccupancyGrid", grids),
    ):
        graph.probe.create_subscription(message_class(kind), topic, partial(hear, arrivals), 100)
    before_s = model_time_s("water")
    decoding_s = decoding_time_s(folder / "camera.mp4")[1] / CLIP_S
    graph.start("camera", "grid", "logger", config=config)
    path = os.pathsep.join([str(HERE / "model_clock"), os.environ["PYTHONPATH"]])
    with patch.dict(os.environ, PYTHONPATH=path, MODEL_CLOCK=str(folder)):
        graph.start("water", "spill", config=config)

    cast_off_s = time.time()

    def sail(seconds: float) -> dict[str, float]:
        end_s = time.time() + seconds
        while time.time() < end_s:
            east_m = VOYAGE.position_m((now_s := time.time()) - cast_off_s)[0]
            graph.send_pose(now_s, *DATUM.to_degrees(east_m, 0.0))
            time.sleep(0.05)
        return {
            name: outside_models_s(process.pid, folder) for name, process in graph.processes.items()
        }

    before, start_s = sail(WARM_UP_S), time.time()
    after, seconds = sail(MEASURED_S), time.time() - start_s
    sail(1)
    graph.close()
    # A shared machine can change its pace. The quicker time is the harder one to be compared with.
    water_s = min(before_s, after_s := model_time_s("water"))
    print(f"the water model alone: {1000 * before_s:.1f} ms before, {1000 * after_s:.1f} ms after")
    stamps = [stamp for stamp in images if start_s <= stamp < start_s + seconds]
    delays_ms = [1000 * (grids[stamp] - images[stamp]) for stamp in stamps if stamp in grids]
    median, slow = np.percentile(delays_ms, [50, 95])
    rest = {name: (after[name] - before[name]) / seconds for name in NODES}
    rest["camera"] -= decoding_s
    print(
        f"{len(stamps) / seconds:.1f} frames and {len(delays_ms) / seconds:.1f} grids a second; "
        f"image to grid {median:.0f} ms, 95th percentile {slow:.0f} ms, which is "
        f"{slow / water_s / 1000:.2f}x the water model's {1000 * water_s:.1f} ms"
    )
    print(f"{np.mean(with_free[-len(delays_ms) :]):.0%} of those grids had free water")
    shares = ", ".join(f"{name} {share:.1%}" for name, share in rest.items())
    print(f"outside the models and the decoder: {sum(rest.values()):.0%} of a core ({shares})")


def outside_models_s(pid: int, folder: Path) -> float:
    """A node's CPU time so far, less what it spent inside ONNX Runtime."""
    clock = folder / str(pid)
    own_s, *threads = clock.read_text().splitlines()[-1].split() if clock.exists() else ["0"]
    return cpu_s(f"{pid}") - float(own_s) - sum(cpu_s(f"{pid}/task/{each}") for each in threads)


def cpu_s(task: str) -> float:
    user, system = Path(f"/proc/{task}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def as_launched() -> None:
    sys.path += [str(TESTS), str(TESTS / "ros")]
    os.environ.pop("ROS_PYTHON_CHECK_FIELDS", None)
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(shipped.PRESETS / "ros/fastdds.xml")
    os.environ |= {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}


def main() -> None:
    as_launched()
    for rate_hz in map(float, sys.argv[1:] or (30, 10)):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), rate_hz)


if __name__ == "__main__":
    main()

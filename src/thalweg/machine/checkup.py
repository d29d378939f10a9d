"""Checks a machine and a vehicle file before a trip."""

import os
import platform
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from thalweg import shipped
from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.inference.blindness import why_blind
from thalweg.inference.gpu import builder, cuda
from thalweg.inference.gpu.engines import CachedEngine
from thalweg.inference.model_file import ModelFile
from thalweg.inference.runtimes import precision_for, why_no_tensorrt
from thalweg.inference.segmentation import require_task
from thalweg.localization.mount import CameraMount
from thalweg.sources.live.camera import LiveCamera
from thalweg.sources.live.feeds import Capture, feed_for
from thalweg.sources.recording import Frame

_TEGRA_RELEASE = Path("/etc/nv_tegra_release")
_FIRST_JETPACK_6_RELEASE = 36
_CAMERA_PATIENCE_S = 8
_SEGMENT_BYTES = 32 << 20
_SHARED_MEMORY_BYTES = 512 << 20
_LEAST_DISK_GB, _ROOMY_DISK_GB = 0.2, 5


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warn", "FAIL"]
    what: str
    mend: str = ""


def examine(vehicle: Config | None, log_folder: Path) -> Iterator[Finding]:
    config = vehicle or Config()
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "machine": _machine,
        "TensorRT": lambda: _tensorrt(config),
        "models": lambda: _models(config),
        "mount": lambda: _mount(config),
        "camera": lambda: _camera(config),
        "DDS": _dds,
        "disk": lambda: _disk(log_folder),
    }
    if vehicle is None:
        del checks["mount"], checks["camera"]
        yield Finding("vehicle", "warn", "not checked", "Name its file with --config.")
    for subject, check in checks.items():
        try:
            yield from check()
        except (ThalwegError, OSError) as error:
            yield Finding(subject, "FAIL", str(error))


def _machine() -> Iterator[Finding]:
    release = _TEGRA_RELEASE.exists() and re.search(r"R(\d+)", _TEGRA_RELEASE.read_text())
    if not release:
        yield Finding(
            "machine",
            "ok",
            f"{platform.machine()}, Python {platform.python_version()}; not a Jetson",
        )
    elif int(release[1]) < _FIRST_JETPACK_6_RELEASE:
        yield Finding(
            "JetPack",
            "FAIL",
            f"Jetson Linux {release[1]} is JetPack 5 or older",
            "Flash JetPack 6 or 7.",
        )
    else:
        major = 6 if int(release[1]) == _FIRST_JETPACK_6_RELEASE else "7 or later"
        yield Finding("JetPack", "ok", f"Jetson Linux {release[1]}, which is JetPack {major}")


def _tensorrt(config: Config) -> Iterator[Finding]:
    obstacle, runtime = why_no_tensorrt(), config.models.runtime
    if runtime == "cpu" and cuda.has_gpu_hardware():
        yield Finding("TensorRT", "warn", "the GPU is unused", "Remove models.runtime: cpu.")
    elif obstacle is None:
        trt = builder.tensorrt()
        yield Finding("TensorRT", "ok", f"{trt.__name__} {trt.__version__} on {cuda.gpu_name()}")
    elif runtime == "tensorrt" or cuda.has_gpu_hardware():
        mend = (
            "On a Jetson: apt install python3-libnvinfer, make the venv with "
            "--system-site-packages, and pip install '.[cuda12]' (JetPack 7: cuda13)."
        )
        yield Finding("TensorRT", "FAIL" if runtime == "tensorrt" else "warn", obstacle, mend)
    else:
        yield Finding("TensorRT", "ok", "no GPU, so the models run on the CPU")


def _models(config: Config) -> Iterator[Finding]:
    for task in config.tasks:
        name = getattr(config.models, task)
        model = require_task(ModelFile.open(name), task)
        if config.models.runtime == "cpu" or why_no_tensorrt():
            yield Finding(f"{task} model", "ok", f"{model.path.name} ({model.sha256[:12]})")
            continue
        precision = precision_for(model, config.models)
        cached = CachedEngine(model, precision)
        if (engine := cached.read()) and cached.is_trusted(engine):
            yield Finding(f"{task} engine", "ok", f"{precision}, and it agreed with the CPU")
        else:
            mend = f"thalweg engine build {name} --precision {precision}"
            yield Finding(
                f"{task} engine", "warn", "not ready, so the first start takes minutes", mend
            )


def _mount(config: Config) -> Iterator[Finding]:
    camera = config.camera
    if config.vehicle == "boat" and None in (camera.height_m, camera.pitch_deg):
        mend = "Measure them, and set camera.height_m and camera.pitch_deg."
        yield Finding("mount", "FAIL", "the camera's height or pitch is not set", mend)
    elif config.vehicle == "boat":
        yield Finding("mount", "ok", f"{camera.height_m} m up, pitched {camera.pitch_deg} degrees")
    if camera.calibration is None:
        mend = "Calibrate it and set camera.calibration, unless its driver publishes camera_info."
        yield Finding("calibration", "warn", "the lens is not calibrated", mend)
    elif shipped.PRESETS in camera.calibration.parents:
        yield Finding("calibration", "warn", "it is another camera's", "Calibrate your own unit.")


def _camera(config: Config) -> Iterator[Finding]:
    mount = CameraMount(config)
    if config.live.source is None:
        mend = "Set live.source, unless another ROS driver publishes the images."
        yield Finding("camera", "warn", "none is configured", mend)
        return
    captures: list[Capture] = []
    arrived = threading.Event()

    def keep(capture: Capture, _: float) -> None:
        captures[:] = [capture]
        arrived.set()

    with closing(LiveCamera(feed_for(config.live, mount.calibrated_size), keep)) as camera:
        problem = None if arrived.wait(_CAMERA_PATIENCE_S) else camera.problem
    if not captures:
        mend = (
            "Check its power, its cable or Wi-Fi, live.source, and that nothing else has it open."
        )
        yield Finding("camera", "FAIL", f"no frame: {problem}", mend)
        return
    capture = captures[0]
    if blind := why_blind(capture.picture((512, 384))):
        yield Finding("camera", "FAIL", blind, "Uncover and clean the lens.")
    else:
        yield Finding("camera", "ok", f"{capture.size[0]}x{capture.size[1]}")
    try:
        mount.known_lens(Frame(0, capture.size, capture.picture, "the camera"))
    except ThalwegError as error:
        yield Finding("calibration", "FAIL", str(error))
    else:
        if mount.calibrated_size:
            yield Finding("calibration", "ok", "it fits the camera's frames")


def _dds() -> Iterator[Finding]:
    middleware = os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    own = os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE")
    shipped_profile = shipped.PRESETS / "ros/fastdds.xml"
    sizes = re.findall(r"<segment_size>\s*(\d+)", Path(own or shipped_profile).read_text())
    if "fastrtps" not in middleware:
        mend = "Check in /diagnostics that the water node gets the camera's full rate."
        yield Finding("DDS", "warn", f"Thalweg's profile does not apply to {middleware}", mend)
    elif max(map(int, sizes), default=0) < _SEGMENT_BYTES:
        mend = f"Unset FASTRTPS_DEFAULT_PROFILES_FILE, or copy the transports of {shipped_profile}."
        yield Finding("DDS", "FAIL", f"{own} leaves no room for images, which will be lost", mend)
    elif Path("/dev/shm").exists() and shutil.disk_usage("/dev/shm").free < _SHARED_MEMORY_BYTES:
        mend = "Enlarge it to 1 GB; in Docker, use ipc: host."
        yield Finding("DDS", "FAIL", "/dev/shm has under 512 MB free", mend)
    else:
        yield Finding("DDS", "ok", f"{own or 'the profile that the launch files set'} fits images")


def _disk(folder: Path) -> Iterator[Finding]:
    folder = folder.expanduser().resolve()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free_gb = shutil.disk_usage(existing).free / 1e9
    if not os.access(existing, os.W_OK):
        yield Finding("disk", "FAIL", f"{existing} cannot be written", "Choose another log folder.")
    elif free_gb < _ROOMY_DISK_GB:
        level: Literal["warn", "FAIL"] = "FAIL" if free_gb < _LEAST_DISK_GB else "warn"
        yield Finding("disk", level, f"{free_gb:.1f} GB free for {folder}", "Move old bags off it.")
    else:
        yield Finding("disk", "ok", f"{free_gb:.0f} GB free for {folder}")

"""`thalweg replay` beside decoding alone, the grid update, and start-up."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
from timing import decoding_time_s, median_ms, run_command

from thalweg.clock import iso_of
from thalweg.config import GridConfig
from thalweg.geometry.lens import Lens
from thalweg.inference.cpu import usable_cores
from thalweg.inference.segmentation import Segmentation
from thalweg.inference.segmenter import Segmenter
from thalweg.inference.self_check import check_frame
from thalweg.mapping.mapper import Mapper
from thalweg.reporting.pages import write_page
from thalweg.reporting.video_writer import VideoWriter
from thalweg.scaling import scale_image
from thalweg.sim.render import render
from thalweg.sim.voyage import DATUM, START_S, Voyage
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.reading import LOG_NAME

SIZE, RATE_HZ, SECONDS, LOOP_S = (1920, 1440), 30, 60, 2
LENS = Lens(512, 384, 226, 226, 247, 194, "fisheye", (0.049, 0.013, -0.005, 0.0008))


def write_minute(folder: Path) -> None:
    """Two rendered seconds, enlarged and given grain to reach a GoPro's bit rate, then looped."""
    voyage, rng = Voyage(start_east_m=12), np.random.default_rng(0)
    with closing(VideoWriter(folder / "loop.mp4", SIZE, quality=20)) as loop:
        for time_s in np.arange(0, LOOP_S, 1 / RATE_HZ).tolist():
            image = cv2.resize(render(voyage.scene, voyage.view(LENS, time_s), time_s).image, SIZE)
            grain = cv2.resize(rng.integers(0, 22, (720, 960, 3), dtype=np.uint8), SIZE)
            loop.add(cv2.add(image, grain), time_s)
    with av.open(str(folder / "minute.mp4"), "w") as minute:
        minute.metadata["creation_time"] = iso_of(START_S) or ""
        for start_s in range(0, SECONDS, LOOP_S):
            with av.open(str(folder / "loop.mp4")) as source:
                video = source.streams.video[0]
                if not start_s:
                    minute.add_stream_from_template(video)
                for packet in source.demux(video):
                    if packet.pts is not None and packet.time_base:
                        packet.pts = packet.dts = packet.pts + int(start_s / packet.time_base)
                        packet.stream = minute.streams.video[0]
                        minute.mux(packet)
    track = Telemetry()
    for second in range(SECONDS + 1):
        track.add_fix(START_S + second, *DATUM.to_degrees(*voyage.position_m(second)))
    write_page("track.gpx", folder / "track.gpx", segments=[track.fixes])


def models_s(summary: Path) -> float:
    """For the masks that the replay made, at the models' best: one frame on each core at once."""
    counts, seconds = json.loads(summary.read_bytes()), 0.0
    for task in ("water", "spill"):
        with (
            closing(Segmenter(task, threads=1)) as model,
            ThreadPoolExecutor(usable_cores()) as pool,
        ):
            frames = [scale_image(check_frame(), model.size)] * counts[f"{task}_frames"]
            start = time.perf_counter()
            deque(pool.map(model.segment, frames), maxlen=0)
            seconds += time.perf_counter() - start
    return seconds


def first_frame_s(video: Path, out: Path) -> float:
    """The spill log is made as soon as the first frame has been through the models."""
    command = [sys.executable, "-m", "thalweg", "replay", str(video), "--out", str(out)]
    start = time.perf_counter()
    with subprocess.Popen(command) as replay:
        while not (out / LOG_NAME).exists() and replay.poll() is None:
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        replay.kill()
    return seconds


def grid_update_ms() -> float:
    voyage, mapper = Voyage(), Mapper(GridConfig())
    water = render(voyage.scene, voyage.view(LENS, 0)).water.view(np.uint8)
    seen = Segmentation(water, np.full_like(water, 255))
    views = iter([(voyage.view(LENS, tick / 10), tick / 10) for tick in range(400)])
    return median_ms({"update": lambda: mapper.update(seen, *next(views))}, rounds=200)["update"]


def main() -> None:
    print(f"grid update, 200x200: {grid_update_ms():.2f} ms")
    print(f"thalweg --help: {min(run_command('--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = ("--config", "hero4-boat", "--out", folder / "out")
        write_minute(folder)
        video = folder / "minute.mp4"
        starts_s = [first_frame_s(video, folder / f"start{n}") for n in range(3)]
        print(f"first frame processed: {statistics.median(starts_s):.2f} s")
        alone_s, mbit_s = decoding_time_s(video)[0], video.stat().st_size * 8e-6 / SECONDS
        seconds, peak_mb = run_command("replay", video, "--track", folder / "track.gpx", *options)
        own_s = models_s(folder / "out/summary.json")
    print(f"decoding a minute of 1920x1440 at 30 Hz and {mbit_s:.0f} Mbit/s: {alone_s:.1f} s")
    print(f"replay of it: {seconds:.1f} s, {seconds / alone_s:.1f}x decoding, {peak_mb:.0f} MB")
    print(f"models alone: {own_s:.1f} s; replay is {seconds / (alone_s + own_s) - 1:+.0%} on both")


if __name__ == "__main__":
    main()

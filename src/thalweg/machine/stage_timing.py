"""How long each stage takes on this machine, one frame at a time."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from thalweg.config import Config
from thalweg.geometry.lens import Lens
from thalweg.geometry.rotations import BODY_FROM_OPTICAL
from thalweg.geometry.view import View
from thalweg.inference.segmenter import Segmenter
from thalweg.inference.self_check import check_frame
from thalweg.mapping.mapper import Mapper
from thalweg.reporting.video_writer import VideoWriter
from thalweg.sources.video_file import VideoFile
from thalweg.spills.patches import find_patches

CLIP_SIZE = (1280, 720)
_WARM_UP_FRAMES = 3


@dataclass(frozen=True)
class StageTimes:
    runtime: str
    milliseconds: dict[str, list[float]]


def time_stages(config: Config, frames: int, progress: Callable[[float], None]) -> StageTimes:
    samples: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        samples[stage].append(1000 * (time.perf_counter() - start))

    with ExitStack() as stack:
        segmenters = {
            t: stack.enter_context(closing(Segmenter.for_task(config, t))) for t in config.tasks
        }
        lenses = {t: Lens.from_field_of_view(*s.size, 100) for t, s in segmenters.items()}
        folder, frames = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            frames + _WARM_UP_FRAMES,
        )
        clip = stack.enter_context(closing(_clip(folder / "clip.mp4", frames).decode(threads=1)))
        mapper = Mapper(config.grid)
        for index in range(frames):
            with timed("decode"):
                time_s, _, picture = next(clip)
            for task, segmenter in segmenters.items():
                view = View(lenses[task], BODY_FROM_OPTICAL, time_s, 0.0, 0.5, 0.01)
                with timed("scale"):
                    image = picture(segmenter.size)
                with timed(f"{task} model"):
                    found = segmenter.segment(image)
                if task == "spill":
                    with timed("spill patches"):
                        find_patches(found, view, config.spills.min_frame_share)
                if task != "water":
                    continue
                with timed("grid"):
                    grid = mapper.update(found, view, time_s)
                with timed("scan"):
                    mapper.scan(grid, view.east_m, 0.0, 0.0)
            if index < _WARM_UP_FRAMES:
                samples.clear()
            progress(index / frames)
        return StageTimes(segmenters["spill"].runtime.name, samples)


def _clip(path: Path, frames: int) -> VideoFile:
    image = cv2.resize(check_frame(), CLIP_SIZE)
    with closing(VideoWriter(path, CLIP_SIZE, quality=18)) as video:
        for index in range(frames):
            video.add(np.roll(image, 3 * index, axis=1), index / 30)
    return VideoFile(path)

"""The main job: recordings in; a map, a spill log and a report out."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from thalweg import results_folder
from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.inference.segmenter import Segmenter
from thalweg.parallel import split_cores
from thalweg.pipeline.core import Core, Step
from thalweg.replay.inputs import open_inputs
from thalweg.replay.playback import Playback, Played
from thalweg.replay.results import write_results
from thalweg.replay.summarising import summary_of
from thalweg.replay.trip import Trip
from thalweg.reporting.overlay_video import OverlayVideo
from thalweg.reporting.summary import Summary
from thalweg.sources.recording import Frame
from thalweg.spills.reading import LOG_NAME


def replay(
    inputs: list[Path],
    out: Path,
    config: Config | None = None,
    *,
    track: Path | None = None,
    topics: Sequence[str] = (),
    video: bool = False,
    record: bool = False,
    notes: tuple[str, ...] = (),
    progress: Callable[[float], None] = lambda share: None,
) -> Summary:
    """Damage found on the way does not stop the run: it is listed in the summary."""
    started_s = time.perf_counter()
    config = config or Config()
    results_folder.check_folder(out, [*inputs, *([track] if track else [])])
    recordings, fixes = open_inputs(inputs, config, track, topics)
    if "vehicle" not in config.model_fields_set and all(r.is_aerial for r in recordings):
        config = config.model_copy(update={"vehicle": "drone"})
    workers, threads = split_cores()
    trip, models = Trip(config), dict[str, Segmenter]()
    core = Core(config, models, out / LOG_NAME, trip.survey, may_assume=True)

    with ExitStack() as stack:
        for task in config.tasks:
            models[task] = stack.enter_context(closing(Segmenter.for_task(config, task, threads)))
        playback = Playback(core, fixes, workers, keeps_pictures=video or record)
        stream = stack.enter_context(closing(playback.segmented(recordings)))
        # Nothing in `out` is touched until a frame has been read and fits the lens.
        first: list[Played] = []
        while not first or first[-1].damage:
            if (played := next(stream, None)) is None:
                raise ThalwegError(next(part for each in recordings for part in each.damage))
            first.append(played)
        results_folder.clear_folder(out)
        core.spills.open()
        stack.callback(core.spills.close)
        writers: list[Callable[[Frame, Step], None]] = []
        if video:
            overlay = stack.enter_context(closing(OverlayVideo(out / "overlay.mp4", config.grid)))
            writers.append(lambda frame, step: overlay.add(frame, trip.layers(step)))
        if record:
            from thalweg.replay.bag_recorder import BagRecorder

            has_pose = any(fixes or r.telemetry.fixes or r.has_own_frame for r in recordings)
            bag = BagRecorder(out / "recording", core, trip, has_pose)
            writers.append(stack.enter_context(closing(bag)).add)
        for played in chain(first, stream):
            if step := playback.play(played):
                trip.add(step)
                for write in writers:
                    write(played.work.frame, step)
            progress(played.share_done)
        playback.finish()

    summary = summary_of(core, trip, recordings, [str(path) for path in inputs], notes)
    write_results(out, trip, core.localizer.estimator.datum, recordings, fixes, summary, started_s)
    return summary

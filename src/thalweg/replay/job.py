"""The main job: recordings in; a map, a spill log and a report out."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from thalweg import results_folder
from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.inference.segmenter import Segmenter
from thalweg.interruption import holding_signals
from thalweg.parallel import split_cores
from thalweg.pipeline.core import Core, Step
from thalweg.replay.inputs import open_inputs
from thalweg.replay.playback import Playback, Played
from thalweg.replay.results import write_results
from thalweg.replay.summarising import summary_of
from thalweg.replay.trip import Trip
from thalweg.replay.vehicle import with_vehicle_of
from thalweg.reporting.overlay_video import OverlayVideo
from thalweg.reporting.summary import Summary
from thalweg.sources.recording import Frame, Recording
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.reading import LOG_NAME

_log = logging.getLogger(__name__)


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
    is_claimed: bool = False,
) -> Summary:
    """Damage found on the way does not stop the run: it is listed in the summary.

    Ctrl-C or SIGTERM takes effect once the results of the frames so far are written.
    `is_claimed` is for a caller that already holds `out`.
    """
    started_s = time.perf_counter()
    config = config or Config()
    with ExitStack() as run, ExitStack() as playing:
        if not is_claimed:
            run.enter_context(results_folder.claim_folder(out, [*inputs, *filter(None, [track])]))
        recordings, fixes = open_inputs(inputs, config, track, topics)
        config = with_vehicle_of(recordings, config)
        workers, threads = split_cores()
        trip, models = Trip(config), dict[str, Segmenter]()
        core = Core(config, models, out / LOG_NAME, trip.survey, may_assume=True)
        for task in config.tasks:
            models[task] = playing.enter_context(closing(Segmenter.for_task(config, task, threads)))
        playback = Playback(core, fixes, workers, keeps_pictures=video or record)
        stream = playing.enter_context(closing(playback.segmented(recordings)))
        # Nothing in `out` is touched until a frame has been read and fits the lens.
        first: list[Played] = []
        while not first or first[-1].damage:
            if (played := next(stream, None)) is None:
                raise ThalwegError(next(part for each in recordings for part in each.damage))
            first.append(played)

        signals = run.enter_context(holding_signals())
        results_folder.clear_folder(out)
        core.spills.open()
        playing.callback(core.spills.close)
        writers: list[Callable[[Frame, Step], None]] = []
        if video:
            overlay = playing.enter_context(closing(OverlayVideo(out / "overlay.mp4", config.grid)))
            writers.append(lambda frame, step: overlay.add(frame, trip.layers(step)))
        if record:
            from thalweg.replay.bag_recorder import BagRecorder

            has_pose = any(fixes or r.telemetry.fixes or r.has_own_frame for r in recordings)
            bag = BagRecorder(out / "recording", core, trip, has_pose)
            writers.append(playing.enter_context(closing(bag)).add)
        last, done, stop = first[-1], recordings, None
        for played in chain(first, stream):
            if signals and trip.counts["frames"]:
                done = _cut_after(last, recordings, fixes)
                stop = (
                    f"Stopped early, after {last.work.frame.origin} ({last.share_done:.0%} of the "
                    "input). The rest was not looked at, and is in none of these results."
                )
                break
            if step := playback.play(played):
                trip.add(step)
                for write in writers:
                    write(played.work.frame, step)
            progress((last := played).share_done)
        playback.finish()
        playing.close()

        notes = (stop, *notes) if stop else notes
        summary = summary_of(core, trip, recordings, [str(path) for path in inputs], notes)
        summary.stopped_early = stop is not None
        write_results(out, trip, core.localizer.estimator.datum, done, fixes, summary, started_s)
        if signals:
            _log.warning("%s See %s", stop or "Every frame was done.", out / "report.html")
    return summary


def _cut_after(
    last: Played, recordings: list[Recording], track: Telemetry | None
) -> list[Recording]:
    """Ends the recordings and their track at this frame, so that no result claims the rest."""
    cut, frame = last.recording, last.work.frame
    end_s = frame.time_s if frame.received_s is None else frame.received_s
    cut.start_s, cut.end_s = min(cut.start_s, end_s), end_s
    cut.telemetry.fixes.keep(-math.inf, end_s)
    done = recordings[: recordings.index(cut) + 1]
    if track is not None:
        track.fixes.keep(-math.inf, max(recording.end_s for recording in done))
    return done

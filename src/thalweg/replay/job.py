"""The main job: recordings in; a map, a spill log and a report out."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from thalweg import results_folder
from thalweg.config import Config
from thalweg.errors import ThalwegError
from thalweg.localization.mount import CameraMount
from thalweg.pipeline.perception import Perception
from thalweg.pipeline.step import StepWriter
from thalweg.pipeline.trip import Trip
from thalweg.replay.results import write_results
from thalweg.reporting.overlay_video import OverlayVideo
from thalweg.reporting.summary import Summary
from thalweg.sources.opening import is_bag, open_recordings, read_telemetry, require_overlap
from thalweg.sources.series import Series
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
    # Subtitles are timed from their video's start, whatever either clock says.
    subtitles, track = (track, None) if track and track.suffix.lower() == ".srt" else (None, track)
    # Only a bag has topics, and a track can be one too.
    for_track = track is not None and not any(map(is_bag, inputs))
    recordings = open_recordings(inputs, config.pose, topics, subtitles)
    if "vehicle" not in config.model_fields_set and all(r.is_aerial for r in recordings):
        config = config.model_copy(update={"vehicle": "drone"})
    fixes = read_telemetry(track, topics if for_track else ()) if track else None
    for recording in recordings:
        if config.vehicle != "drone":  # an autopilot's height above home means nothing afloat
            recording.telemetry.height = Series(0)
        if len(recording.telemetry.odometry) and len(recordings) > 1:
            raise ThalwegError(
                f"{recording.name}: its odometry has an origin of its own, so replay it alone"
            )
        if track and fixes:
            require_overlap(fixes, track, recording)
    mount = CameraMount(config)

    with ExitStack() as stack:
        perception = stack.enter_context(closing(Perception(config)))
        stream = (
            (index, seen) for index, r in enumerate(recordings) for seen in perception.over(r)
        )
        # Nothing in `out` is touched until a frame has been read and fits the lens.
        first = next(stream, None)
        if first is None:
            raise ThalwegError(recordings[0].damage[0])
        results_folder.clear_folder(out)
        trip = stack.enter_context(closing(Trip(config, mount, out / LOG_NAME, fixes)))
        writers: list[StepWriter] = (
            [OverlayVideo(out / "overlay.mp4", config.grid)] if video else []
        )
        if record:
            from thalweg.replay.bag_recorder import BagRecorder

            writers.append(BagRecorder(out / "recording", config))
        for writer in writers:
            stack.callback(writer.close)
        current = -1
        for index, seen in chain([first], stream):
            if index != current:
                trip.begin(recordings[current := index])
            step = trip.add(seen)
            for writer in writers:
                writer.add(step)
            progress((index + seen.share_done) / len(recordings))

    summary = Summary(
        vehicle=config.vehicle,
        inputs=[str(path) for path in inputs],
        assumed=mount.assumptions,
        notes=[*notes, *(note for recording in recordings for note in recording.notes)],
        damage=[part for recording in recordings for part in recording.damage],
        models={task: s.model.sha256[:12] for task, s in perception.segmenters.items()},
        runtime=perception.segmenters["spill"].runtime.name,
        frames=trip.counts["frames"],
        spill_frames=trip.counts["spill_frames"],
        frames_with_fix=trip.counts["frames_with_fix"],
        frames_mapped=trip.counts["frames_mapped"],
    )
    write_results(out, trip, recordings, fixes, summary, started_s)
    return summary

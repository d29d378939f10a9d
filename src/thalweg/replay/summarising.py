"""A replay's counts and caveats, in words."""

from collections.abc import Sequence

from thalweg.faults import DISAGREEMENTS, NO_VIEW, FaultKind
from thalweg.pipeline.core import Core
from thalweg.pipeline.spill_half import UNFORESEEN
from thalweg.replay.trip import Trip
from thalweg.reporting.summary import Summary
from thalweg.sources.recording import Recording

_STEADY_SHARE = 0.9
# The counts of frames with a fix, and of frames mapped, already say these.
_COUNTED = (FaultKind.NO_POSITION, FaultKind.NO_HEADING, FaultKind.BOW)
# Sensors seldom start at the same instant as the camera.
_START_UP_SHARE = 0.02


def summary_of(
    core: Core, trip: Trip, recordings: list[Recording], inputs: list[str], notes: Sequence[str]
) -> Summary:
    counts, share = trip.counts, core.health.report().usable_share
    has_live_grid = share is not None and any(each.is_continuous for each in recordings)
    failure = trip.faults.get((FaultKind.LOG, UNFORESEEN))
    summary = Summary(
        vehicle=core.config.vehicle,
        inputs=inputs,
        assumed=core.localizer.mount.assumptions,
        notes=[*notes, *(note for recording in recordings for note in recording.notes)],
        damage=[part for recording in recordings for part in recording.damage]
        + ([failure.message] if failure else []),
        models={task: each.model.sha256[:12] for task, each in core.segmenters.items()},
        runtime=", ".join(dict.fromkeys(each.runtime.name for each in core.segmenters.values())),
        frames=counts["frames"],
        water_frames=counts["water_frames"],
        spill_frames=counts["spill_frames"],
        frames_checked=counts["frames_checked"],
        frames_with_fix=counts["frames_with_fix"],
        frames_mapped=counts["frames_mapped"],
        grid_usable_share=round(share or 0, 3) if has_live_grid else None,
        map=None if trip.grid is None else "survey" if counts["frames_mapped"] else "last frame",
    )
    summary.notes += _faults(core, trip) + _caveats(trip, summary, core.spills.has_had_fix)
    return summary


def _faults(core: Core, trip: Trip) -> list[str]:
    frames, notes, lasting = trip.counts["frames"], [], core.localizer.calibrator.faults()
    for (kind, subject), count in trip.frames_by_fault.items():
        message = trip.faults[kind, subject].message
        if kind == FaultKind.BLIND:
            notes.append(f"Blind in {count} of {frames} frames: {subject}.")
        elif (
            kind in (FaultKind.SILENT_SENSOR, FaultKind.NO_IMAGE, FaultKind.CAMERA)
            and count <= _START_UP_SHARE * frames
        ):
            continue
        elif kind not in (*_COUNTED, FaultKind.MOUNT) and trip.faults[kind, subject] not in lasting:
            notes.append(f"In {count} of {frames} frames, {message}.")
    return notes + [f"Check the set-up: {fault}." for fault in lasting]


def _caveats(trip: Trip, summary: Summary, has_oil_had_fix: bool) -> list[str]:
    frames, share, caveats = summary.frames, summary.grid_usable_share, []
    if (
        summary.frames_with_fix == 0
        and has_oil_had_fix
        and (FaultKind.LATE_IMAGE, "") in trip.faults
    ):
        return [
            "No fix matches the images' stamps, so nothing is mapped. "
            "Oil is placed by when each image was received."
        ]
    if summary.frames_with_fix == 0:
        caveats.append("No GPS fix, so spills are logged without a position; --track adds one.")
    elif summary.frames_with_fix < frames:
        caveats.append(f"No GPS fix in {frames - summary.frames_with_fix} of {frames} frames.")
    is_unviewed = summary.water_frames and not trip.counts["frames_viewed"]
    if summary.map == "last frame" and is_unviewed:
        caveats.append("The camera could not be placed over the water, so the map is empty.")
    elif summary.map == "last frame":
        caveats.append("No pose, so the map is the grid around the boat at the last frame.")
    elif summary.map and summary.frames_mapped < frames:
        left_out = frames - summary.frames_mapped
        caveats.append(
            f"The map leaves out {left_out} of {frames} frames that had no position or heading."
        )
    if summary.map == "survey" and share is not None and share < _STEADY_SHARE:
        caveats.append(f"The live grid was usable for only {share:.0%} of the time.")
    errors = {fault.kind for fault in trip.faults.values() if fault.is_error}
    if errors & DISAGREEMENTS and summary.water_frames > 1:
        caveats.append(
            "What was mapped before the sensors were found to disagree is left out of the map, "
            "unless they had been seen to agree."
        )
    if is_unviewed and NO_VIEW in trip.faults.values():
        caveats.append(
            "The camera's pitch could not be found, as no shore or no water was in view, so the "
            "map is empty. For aerial footage use --config drone."
        )
    return caveats

"""Which logged events an outline belongs to, by its place and the current."""

import numpy as np
import shapely

from thalweg.config import SpillConfig
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.event import Event


def by_place(
    detection: SpillDetection, events: list[Event], settings: SpillConfig, gap_s: float
) -> tuple[list[Event], list[Event]]:
    """Those that it touches, and those that could have drifted to it, the likeliest first."""
    assert detection.outline is not None
    current, merge_m = Current.of(settings), settings.merge_m
    elapsed_s = detection.time_s - np.array([event.outline_s for event in events])
    # A later pass brings errors of its own.
    slack_m = np.where(np.abs(elapsed_s) > gap_s, max(merge_m, detection.error_m or 0), merge_m)
    reach_m = slack_m + current.farthest_m(1) * np.abs(elapsed_s)
    is_near = shapely.dwithin([event.outline for event in events], detection.outline, reach_m)
    touching, reachable = [], []
    for index in np.flatnonzero(is_near):
        event, seconds = events[index], float(elapsed_s[index])
        assert event.outline is not None
        from_expected_m = detection.outline.distance(current.carried(event.outline, seconds))
        is_known_place = current.farthest_m(seconds) <= merge_m or current.velocity_mps
        if is_known_place and from_expected_m <= merge_m:
            touching.append(event)
        elif current.miss_m(event.outline, detection.outline, seconds) <= slack_m[index]:
            reachable.append((from_expected_m, index))
    return touching, [events[index] for _, index in sorted(reachable)]

"""Feeds recordings to the core, with the models running ahead on every core of the machine."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.parallel import ordered_map
from thalweg.pipeline.core import Core, Step, Work
from thalweg.replay.track_merging import with_track
from thalweg.sources.drone_cameras import has_thermal_name
from thalweg.sources.recording import Frame, Recording, no_picture
from thalweg.sources.telemetry import Telemetry

_WAITING_PX = 40_000_000
_LONGEST_BATCH = 100
_SMALL = (16, 16)
_FROM_THE_AIR = "what was taken from the air is searched for oil, but is no part of the boat's map."
_THERMAL = "the models are for visible light"


@dataclass(eq=False)
class Played:
    """One frame on its way through."""

    recording: Recording
    share_done: float
    work: Work
    damage: str | None = None  # why the frame itself is left out; its readings still count
    misfit: str | None = None  # why it has no lens; its oil is still logged


class Playback:
    def __init__(
        self, core: Core, track: Telemetry | None, workers: int, keeps_pictures: bool
    ) -> None:
        """`keeps_pictures` is for outputs that show the frames on which no model runs."""
        self._core, self._track = core, track
        self._workers, self._keeps_pictures = workers, keeps_pictures
        self._recording: Recording | None = None
        self._now_s = -math.inf

    def segmented(self, recordings: Sequence[Recording]) -> Generator[Played, None, None]:
        """Nothing is decided or written yet: that is for `play`."""
        has_frames = False
        for index, recording in enumerate(recordings):
            batches = self._batches(recording, partial(_share_of, index, len(recordings)))
            first = next(batches, [])
            if first and not has_frames and (misfit := first[0].misfit):
                self._require_a_fit(recordings[index:], misfit)
            has_frames |= bool(first)
            # Decoded frames wait in memory, so fewer of them wait when they are large.
            pixels = math.prod(first[0].work.frame.size) if first else 1
            ahead = min(max(_WAITING_PX // pixels, self._workers), 3 * self._workers)
            done = ordered_map(self._segment, chain([first], batches), self._workers, ahead)
            noted = set()
            for played in chain.from_iterable(done):
                if (damage := played.damage or played.misfit) and damage not in noted:
                    recording.damage.append(damage)
                    noted.add(damage)
                yield played
        if not has_frames and not any(recording.damage for recording in recordings):
            raise ThalwegError(f"{recordings[0].name}: holds only thermal pictures; {_THERMAL}")

    def play(self, played: Played) -> Step | None:
        """None for a damaged frame."""
        core, frame = self._core, played.work.frame
        if played.recording is not self._recording:
            self.finish()
            self._recording = played.recording
            core.begin(stands_alone=not played.recording.is_continuous)
            for sensor, topic in played.recording.sensors.items():
                core.localizer.expect(sensor, topic)
        for reading in frame.readings:
            if self._now_s > -math.inf:  # as the nodes' watchdog would have
                core.tick(reading.received_s)
            core.localizer.add(reading)
        if played.damage:
            return None
        self._now_s = frame.time_s if frame.received_s is None else frame.received_s
        return core.process(played.work, self._now_s)

    def finish(self) -> None:
        """A bag may run on long after its camera died."""
        recording, last_s, self._now_s = self._recording, self._now_s, -math.inf
        if recording and recording.sensors and -math.inf < last_s < recording.end_s:
            self._core.tick(recording.end_s)

    def _batches(
        self, recording: Recording, share_of: Callable[[float], float]
    ) -> Iterator[list[Played]]:
        """Each frame whose picture is needed, with those after it whose pictures are not."""
        batch: list[Played] = []
        misfits: dict[tuple[int, int], str] = {}
        config, looked_s = self._core.config, -math.inf
        for frame, share in _in_visible_light(recording):
            if self._track:
                frame = with_track(frame, recording, self._track, config)
            work = self._core.plan(frame, not recording.is_continuous)
            if frame.haste > 1 and "spill" in self._core.segmenters:
                work.wants_spill |= frame.time_s - looked_s >= 1 / (
                    config.spills.rate_hz * frame.haste
                )
                looked_s = frame.time_s if work.wants_spill else looked_s
            if config.vehicle == "boat" and frame.is_aerial:
                work.wants_water = False
                if (note := f"{recording.name}: {_FROM_THE_AIR}") not in recording.notes:
                    recording.notes.append(note)
            if (misfit := self._misfit(frame)) and recording.is_continuous:
                misfit = misfits.setdefault(frame.size, misfit)  # once, and not for every frame
            if not (work.wants_water or work.wants_spill or self._keeps_pictures):
                work = Work(replace(work.frame, picture=no_picture), False, False)
            elif batch:
                yield batch
                batch = []
            batch.append(Played(recording, share_of(share), work, misfit=misfit))
            if len(batch) >= _LONGEST_BATCH:
                yield batch
                batch = []
        if batch:
            yield batch

    def _require_a_fit(self, recordings: Sequence[Recording], misfit: str) -> None:
        """A vehicle file whose calibration fits no input is a mistake, which the user can mend."""
        if self._core.config.camera.calibration is None:
            return
        for index, recording in enumerate(recordings):
            # A video or a bag is judged by its first frame, and the first one's is known.
            count = min(index, 1) if recording.is_continuous else None
            if not all(self._misfit(frame) for frame, _ in islice(recording.frames(), count)):
                return
        raise ThalwegError(misfit)

    def _misfit(self, frame: Frame) -> str | None:
        try:
            self._core.localizer.mount.known_lens(frame)
        except ThalwegError as error:
            return str(error)
        return None

    def _segment(self, batch: list[Played]) -> list[Played]:
        for played in batch:
            work = played.work
            try:
                self._core.segment(work)
                if work.frame.has_picture and work.frame.received_s is not None:
                    work.frame.picture(_SMALL)  # a bag's image is decoded once, so do that here
            except UnreadableImageError as error:
                played.damage = str(error)
        return batch


def _in_visible_light(recording: Recording) -> Iterator[tuple[Frame, float]]:
    """Its frames, but for a thermal camera's, in which false colours would pass for oil."""
    if recording.is_continuous and has_thermal_name(Path(recording.name)):
        recording.notes.append(f"{recording.name} is a thermal video and is left out: {_THERMAL}.")
        return
    thermal = []
    for frame, share in recording.frames():
        if frame.telemetry and frame.telemetry.is_thermal:
            thermal.append(frame.origin)
        else:
            yield frame, share
    if thermal:
        more = f" and {len(thermal) - 1} more" if thermal[1:] else ""
        recording.notes.append(f"Thermal photos are left out ({thermal[0]}{more}): {_THERMAL}.")


def _share_of(index: int, count: int, share: float) -> float:
    return (index + share) / count

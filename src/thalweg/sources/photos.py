"""A set of photos as a recording."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from thalweg.arrays import Image
from thalweg.errors import ThalwegError
from thalweg.readings import Sensor
from thalweg.scaling import scale_image
from thalweg.sources.images import read_image, unsupported_in
from thalweg.sources.photo_tags import PhotoTags
from thalweg.sources.recording import Frame, Size
from thalweg.sources.telemetry import Telemetry

# One decoding then serves the models and the evidence photo.
_DECODED_PX = 1280


class PhotoRecording:
    is_continuous = False
    has_own_frame = False

    def __init__(self, name: str, paths: list[Path]) -> None:
        self.name = name
        self.notes: list[str] = []
        self.sensors: dict[Sensor, str] = {}
        self.damage = unsupported_in(Path(name))
        photos = []
        for index, path in enumerate(paths):
            try:
                tags = PhotoTags.read(path)
            except ThalwegError as error:
                self.damage.append(str(error))
                continue
            # An undated photo gets a count, which `thalweg.clock` never shows as a date.
            photos.append((float(index) if tags.time_s is None else tags.time_s, path, tags))
        if not photos:
            raise ThalwegError(self.damage[0])
        self._photos = sorted(photos, key=lambda photo: photo[0])
        dated_s = [tags.time_s for _, _, tags in self._photos if tags.time_s is not None]
        if len(dated_s) < len(photos):
            count = len(photos) - len(dated_s)
            self.notes.append(f"{count} of {len(photos)} photos have no capture time.")
        if any(tags.time_s and not tags.has_zone for _, _, tags in photos):
            self.notes.append("The photos name no time zone, so their clock is taken as UTC.")
        if zoom := max(tags.digital_zoom * tags.is_zoom_guessed for _, _, tags in photos):
            self.notes.append(
                "The photos' focal length is taken to include their digital zoom. If the lens "
                f"itself was that long, their areas are up to {zoom**2:.2g} times too large."
            )
        self.start_s = min(dated_s, default=0.0)
        self.end_s = max(dated_s, default=float(len(paths)))
        self.is_aerial = any(tags.drone.is_a_drones for _, _, tags in photos)
        # A calibration is of the widest view, so a longer lens in the same set counts as zoom.
        self._widest_mm: dict[str, float] = {}
        for _, _, tags in sorted(photos, key=lambda photo: photo[2].focal_35_mm):
            if tags.focal_35_mm:
                self._widest_mm.setdefault(tags.camera, tags.focal_35_mm)
        self.telemetry = Telemetry()
        for time_s, _, tags in self._photos:
            tags.add_to(self.telemetry, time_s)

    def shift(self, seconds: float) -> None:
        if all(tags.time_s is None for _, _, tags in self._photos):
            raise ThalwegError(f"{self.name}: the photos have no capture times to correct")
        self.start_s, self.end_s = self.start_s + seconds, self.end_s + seconds
        self.telemetry.shift(seconds)
        self._photos = [
            (time_s + seconds * (tags.time_s is not None), path, tags)
            for time_s, path, tags in self._photos
        ]

    def frames(self) -> Iterator[tuple[Frame, float]]:
        for done, (time_s, path, tags) in enumerate(self._photos, start=1):
            # Its own tags alone: a neighbour's fix says too little of where this one was taken.
            own = Telemetry(is_aerial=tags.drone.is_airborne, is_thermal=tags.drone.is_thermal)
            tags.add_to(own, time_s)
            widest_mm = self._widest_mm.get(tags.camera, 1.0)
            own.zoom.add(time_s, (max(tags.focal_35_mm / widest_mm, 1) * tags.digital_zoom,))
            picture = partial(_picture, cache(partial(read_image, path)))
            yield (
                Frame(time_s, tags.size, picture, path.name, own, tags.lens(widest_mm)),
                done / len(self._photos),
            )


def _picture(read: Callable[[int], Image], size: Size) -> Image:
    return scale_image(read(max(_DECODED_PX, *size)), size)

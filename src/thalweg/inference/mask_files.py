"""Masks as image files, decided exactly as the pipeline decides them."""

import glob
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.files import replacing
from thalweg.inference.segmenter import Segmenter
from thalweg.own_files import PNG_SEAL, ForeignFileError, is_foreign
from thalweg.parallel import ordered_map, split_cores
from thalweg.sources import images
from thalweg.sources.photos import PhotoRecording
from thalweg.sources.recording import Frame, Recording
from thalweg.sources.video import VideoRecording
from thalweg.sources.video_file import VideoFile

_Job = tuple[Frame, float, Path]  # with the share that it completes, and its mask's file


def write_masks(
    source: Path, model: str, out: Path, progress: Callable[[float], None] = lambda share: None
) -> int:
    """Returns how many masks there are. A damaged image is reported once the others are done."""
    recording, photos = open_pictures(source, masks_in=out)
    require_own_names(photos, out)
    workers, threads = split_cores(len(photos))
    paths = [out / f"{photo.stem}.png" for photo in photos] or [
        *out.glob(f"{glob.escape(source.stem)}_*.png")
    ]
    foreign = {path for path in paths if is_foreign(path, PNG_SEAL.is_intact)}

    def jobs() -> Iterator[_Job]:
        for index, (frame, share) in enumerate(recording.frames()):
            stem = Path(frame.origin).stem if photos else f"{source.stem}_{index:06}"
            yield frame, share, out / f"{stem}.png"

    def make(job: _Job) -> bool:
        frame, share, path = job
        try:
            classes = segmenter.segment(frame.picture(segmenter.size)).classes_at(frame.size)
        except UnreadableImageError as error:
            recording.damage.append(str(error))
            return False
        if path not in foreign:
            with replacing(path, outlasts_power_cut=False) as partial:
                partial.write_bytes(PNG_SEAL.applied_to(cv2.imencode(".png", classes)[1].tobytes()))
        elif not _holds(path, classes):
            raise ForeignFileError(path)
        progress(share)
        return True

    with closing(Segmenter(model, threads=threads)) as segmenter:
        # Other people's files come first. One that holds this very mask is simply left there.
        in_the_way = islice((job for job in jobs() if job[2] in foreign), len(foreign))
        count = sum(ordered_map(make, in_the_way, workers))
        count += sum(ordered_map(make, (job for job in jobs() if job[2] not in foreign), workers))
    if recording.damage:
        raise ThalwegError(
            f"{recording.damage[0]}; {out} holds the {count} masks that could be made"
        )
    return count


def _holds(path: Path, classes: Mask) -> bool:
    with suppress(UnreadableImageError), images.open_image(path) as stored:
        return np.array_equal(np.asarray(stored), classes)
    return False


def open_pictures(source: Path, masks_in: Path | None = None) -> tuple[Recording, list[Path]]:
    """A photo, a folder of them or a video; and the photos, if it is not a video.

    Where the folder is also `masks_in`, an earlier run's masks are not taken for photos.
    """
    if not source.is_dir() and source.suffix.lower() not in images.SUFFIXES:
        return VideoRecording([VideoFile(source)]), []
    photos = images.list_images(source) if source.is_dir() else [source]
    if masks_in and masks_in.resolve() == source.resolve():
        photos = [
            p for p in photos if p.suffix != ".png" or is_foreign(p, PNG_SEAL.is_intact)
        ] or photos
    return PhotoRecording(str(source), photos), photos


def require_own_names(photos: list[Path], out: Path) -> None:
    owners: dict[str, Path] = {}
    for photo in photos:
        if (other := owners.setdefault(photo.stem, photo)) != photo:
            raise ThalwegError(f"{photo}: its mask would replace that of {other.name}; rename one")
        if (out / f"{photo.stem}.png").resolve() == photo.resolve():
            raise ThalwegError(f"{photo}: its mask would replace it; choose another --out")

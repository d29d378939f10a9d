"""Masks as image files, decided exactly as the pipeline decides them."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.inference.segmenter import Segmenter
from thalweg.parallel import ordered_map, split_cores
from thalweg.sources import images
from thalweg.sources.photos import PhotoRecording
from thalweg.sources.recording import Frame, Recording
from thalweg.sources.video import VideoRecording
from thalweg.sources.video_file import VideoFile


def write_masks(
    source: Path, model: str, out: Path, progress: Callable[[float], None] = lambda share: None
) -> int:
    """Returns how many it wrote. A damaged image is reported once the others are done."""
    recording, photos = open_pictures(source)
    require_own_names(photos, out)
    workers, threads = split_cores(len(photos))
    segmenter = Segmenter(model, threads=threads)
    out.mkdir(parents=True, exist_ok=True)

    def jobs() -> Iterator[tuple[Frame, float, str]]:
        for index, (frame, share) in enumerate(recording.frames()):
            yield frame, share, Path(frame.origin).stem if photos else f"{source.stem}_{index:06}"

    def write(job: tuple[Frame, float, str]) -> bool:
        frame, share, stem = job
        try:
            classes = segmenter.segment(frame.picture(segmenter.size)).classes_at(frame.size)
        except UnreadableImageError as error:
            recording.damage.append(str(error))
            return False
        (out / f"{stem}.png").write_bytes(cv2.imencode(".png", classes)[1].tobytes())
        progress(share)
        return True

    count = sum(ordered_map(write, jobs(), workers))
    segmenter.close()
    if recording.damage:
        raise ThalwegError(
            f"{recording.damage[0]}; {out} holds the {count} masks that could be made"
        )
    return count


def open_pictures(source: Path) -> tuple[Recording, list[Path]]:
    """A photo, a folder of them or a video; and the photos, if it is not a video."""
    if not source.is_dir() and source.suffix.lower() not in images.SUFFIXES:
        return VideoRecording([VideoFile(source)]), []
    photos = images.list_images(source) if source.is_dir() else [source]
    return PhotoRecording(str(source), photos), photos


def require_own_names(photos: list[Path], out: Path) -> None:
    owners: dict[str, Path] = {}
    for photo in photos:
        if (other := owners.setdefault(photo.stem, photo)) != photo:
            raise ThalwegError(f"{photo}: its mask would replace that of {other.name}; rename one")
        if (out / f"{photo.stem}.png").resolve() == photo.resolve():
            raise ThalwegError(f"{photo}: its mask would replace it; choose another --out")

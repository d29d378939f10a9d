"""Which lens a frame was taken through."""

from functools import lru_cache

from thalweg.config import CameraConfig
from thalweg.errors import ThalwegError
from thalweg.geometry.camera_info import CameraInfo
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import load_calibration
from thalweg.sources.recording import Frame, Size


class LensChoice:
    def __init__(self, camera: CameraConfig) -> None:
        self._camera = camera
        self._file = load_calibration(camera.calibration) if camera.calibration else None

    @property
    def calibrated_size(self) -> Size | None:
        return self._file.size if self._file else None

    def known_lens(self, frame: Frame) -> Lens | None:
        """With the frame's zoom. Raises if the calibration cannot be this frame's."""
        fov_deg = self._camera.horizontal_fov_deg
        try:
            lens = self._calibrated(frame)
        except ThalwegError:
            if not fov_deg:
                raise
            lens = None
        if lens is None and fov_deg:
            lens = Lens.from_field_of_view(*frame.size, fov_deg)
        return lens and lens.zoomed(frame.zoom)

    def _calibrated(self, frame: Frame) -> Lens | None:
        """The vehicle file's calibration, or else the recording's own."""
        info = frame.camera_info
        own = info if info and info.is_calibrated else None
        # Whatever rectified an image did so by the camera's own P, and not by the vehicle file's.
        calibration = (own or self._file) if frame.is_rectified else (self._file or own)
        lens = frame.lens
        if calibration:
            lens = _lens_of(calibration, info, frame.is_rectified, frame.size)
        if lens and not lens.fits(frame.size):
            raise ThalwegError(
                f"{calibration.source if calibration else 'the lens'}: is for "
                f"{lens.width}x{lens.height} images, but {frame.origin} is "
                f"{frame.size[0]}x{frame.size[1]}, another shape; recalibrate, "
                "or give camera.horizontal_fov_deg instead"
            )
        return lens


@lru_cache(maxsize=8)
def _lens_of(
    calibration: CameraInfo, info: CameraInfo | None, is_rectified: bool, size: Size
) -> Lens:
    """`info` says which part of the sensor the image is of, whoever calibrated it."""
    blamed = calibration
    try:
        lens = calibration.lens(is_rectified)
        blamed = info or calibration
        return info.window(lens, size) if info else lens
    except ValueError as error:
        raise ThalwegError(f"{blamed.source}: {error}") from None

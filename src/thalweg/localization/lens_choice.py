"""Which lens a frame was taken through."""

from thalweg.config import CameraConfig
from thalweg.errors import ThalwegError
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import load_lens
from thalweg.sources.recording import Frame, Size

_SHAPE_TOLERANCE = 0.015


class LensChoice:
    def __init__(self, camera: CameraConfig) -> None:
        self._camera = camera
        self._calibrated = load_lens(camera.calibration) if camera.calibration else None

    @property
    def calibrated_size(self) -> Size | None:
        return (self._calibrated.width, self._calibrated.height) if self._calibrated else None

    def known_lens(self, frame: Frame) -> Lens | None:
        """With the frame's zoom. Raises if the calibration cannot be this frame's."""
        lens = self._unzoomed(frame)
        return lens and lens.zoomed(frame.zoom)

    def _unzoomed(self, frame: Frame) -> Lens | None:
        """The calibration, or else the recording's own lens, or else the field of view set."""
        width, height = frame.size
        lens = self._calibrated or frame.lens
        fits = lens and abs(width / height * lens.height / lens.width - 1) <= _SHAPE_TOLERANCE
        if not fits and (fov_deg := self._camera.horizontal_fov_deg):
            return Lens.from_field_of_view(width, height, fov_deg)
        if lens and not fits:
            raise ThalwegError(
                f"{self._camera.calibration or 'camera_info'}: is for {lens.width}x{lens.height} "
                f"images, but {frame.origin} is {width}x{height}, another shape; recalibrate, "
                "or give camera.horizontal_fov_deg instead"
            )
        return lens

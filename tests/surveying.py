"""Shows a recorder exact masks of round slicks."""

import cv2
import numpy as np

from helpers import certain, ground_points, view_of
from thalweg.config import SpillConfig
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Fix, Heading, Pose
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry
from thalweg.spills.recorder import SpillRecorder

DATUM = LocalFrame(40, 10)
START_S = 1748768400
ABOVE = {"height": 40, "pitch": 90}
_RIPPLES = cv2.GaussianBlur(np.random.default_rng(0).normal(110, 160, (256, 256)), (0, 0), 2)


def water_picture(east, north, height_m):
    """A pattern that stays on the water, at a size that shows from that height."""
    columns, rows = (
        np.nan_to_num(m * 60 / height_m**0.7 % 256).astype("f4") for m in (east, north)
    )
    grey = cv2.remap(_RIPPLES, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return cv2.cvtColor(cv2.convertScaleAbs(grey), cv2.COLOR_GRAY2RGB)


class Surveyor:
    def __init__(self, log, origin="", ripples=False, **settings):
        self.recorder, self._origin = SpillRecorder(log, SpillConfig(**settings)), origin
        self.recorder.open()
        self._ripples = ripples

    def look(self, time_s, discs, east=0.0, *, fix=True, heading=True, alone=False, **camera):
        """Discs are east, north, radius and, unless they are sheen, a LADOS number."""
        view = view_of(**camera)
        x, y = ground_points(view.moved(east, 0))
        classes = np.zeros(x.shape, np.uint8)
        for centre_x, centre_y, radius, *kind in discs:
            classes[np.hypot(x - centre_x, y - centre_y) < radius] = kind[0] if kind else 4
        pose = Pose(
            fix=Fix(*DATUM.to_degrees(east, 0.0), 3) if fix else None,
            heading=Heading(0, 0.05, "imu") if heading else None,
        )
        frame = self.frame(time_s, water_picture(x, y, view.height_m) if self._ripples else None)
        return self.recorder.observe(frame, certain(classes), view, pose, alone)

    def frame(self, time_s, image=None):
        image = np.full((2, 2, 3), 90, np.uint8) if image is None else image
        picture = lambda size: cv2.resize(image, size)  # noqa: E731
        return Frame(START_S + time_s, (1024, 768), picture, f"{self._origin}{time_s}", Telemetry())

    def close(self):
        self.recorder.close()


def centre_m(spill):
    return DATUM.to_metres(spill.attributes.lat, spill.attributes.lon)

"""Shows a recorder exact masks of round slicks."""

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


class Surveyor:
    def __init__(self, log, origin="", **settings):
        self.recorder, self._origin = SpillRecorder(log, SpillConfig(**settings)), origin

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
        return self.recorder.observe(self.frame(time_s), certain(classes), view, pose, alone)

    def frame(self, time_s):
        grey = lambda size: np.full((*size[::-1], 3), 90, np.uint8)  # noqa: E731
        return Frame(START_S + time_s, (1024, 768), grey, f"{self._origin}{time_s}", Telemetry())

    def close(self):
        self.recorder.close()


def centre_m(spill):
    return DATUM.to_metres(spill.attributes.lat, spill.attributes.lon)

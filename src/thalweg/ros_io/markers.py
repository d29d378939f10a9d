"""The latest spills, drawn for RViz."""

from collections.abc import Iterable

import numpy as np
import shapely

from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Pose
from thalweg.ros_io.outgoing import Fields, point
from thalweg.spills.evidence import OIL_RGB
from thalweg.spills.records import Spill

_LINE_STRIP, _TEXT, _DELETE_ALL = 4, 9, 3
# Each message draws them all again.
_MOST_MARKED = 50


class RecentSpills:
    def __init__(self) -> None:
        self.spills: list[Spill] = []

    def add(self, spill: Spill, replaces: list[int]) -> None:
        others = (each for each in self.spills if each.id not in (*replaces, spill.id))
        self.spills = [*others, spill][-_MOST_MARKED:]


def markers(head: Fields, spills: Iterable[Spill], on_earth: Pose, on_map: Pose) -> Fields:
    """The two poses are of one instant, and tie the map's frame to the Earth."""
    drawn: list[Fields] = [{"header": head, "action": _DELETE_ALL}]
    if on_earth.fix is None or on_map.position_m is None:
        return {"markers": drawn}
    around, origin = LocalFrame(on_earth.fix.lat, on_earth.fix.lon), complex(*on_map.position_m)
    turn = np.exp(1j * (on_map.body_yaw_rad - on_earth.body_yaw_rad)) if on_earth.heading else 1
    colour = dict(zip("rgba", [*np.divide(OIL_RGB, 255).tolist(), 1.0], strict=True))

    def points(shape: shapely.Geometry, up_m: float) -> list[Fields]:
        lon, lat = shapely.get_coordinates(shape).T
        east, north = around.to_metres(lat, lon)
        return [point(at.real, at.imag, up_m) for at in origin + turn * (east + 1j * north)]

    def draw(name: str, kind: int, place: Fields, **more: object) -> None:
        pose = {"position": place, "orientation": {"w": 1.0}}
        common = {"header": head, "ns": name, "id": len(drawn), "color": colour}
        drawn.append(common | {"type": kind, "pose": pose} | more)

    for spill in spills:
        if spill.geometry is not None:
            for ring in shapely.get_rings(shapely.get_parts(spill.geometry)):
                draw(
                    "outlines",
                    _LINE_STRIP,
                    point(0, 0, 0),
                    points=points(ring, 0.05),
                    scale={"x": 0.12},
                )
            label = f"{spill.attributes.kind}-{spill.id}"
            draw(
                "labels", _TEXT, points(spill.geometry.centroid, 1)[0], text=label, scale={"z": 0.7}
            )
    return {"markers": drawn}

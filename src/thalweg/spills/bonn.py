"""Volume from appearance, by the Bonn Agreement's code for daylight views from the air."""

# "Sheen" here spans the code's sheen, rainbow and metallic. True colour has no upper limit, so
# its 200 is where "continuous" begins. The code has no entry for emulsion.
_THICKNESS_UM = {"sheen": (0.04, 50.0), "oil": (50.0, 200.0)}


def volume_range_l(areas_m2: dict[str, float]) -> tuple[float, float] | None:
    known = [
        (area, _THICKNESS_UM[kind])
        for kind, area in areas_m2.items()
        if kind in _THICKNESS_UM and area
    ]
    if not known:
        return None
    least, most = (sum(area * limits[end] for area, limits in known) / 1000 for end in (0, 1))
    return least, most

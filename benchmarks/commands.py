"""The commands on small and large inputs, and on ten times as much: seconds and peak megabytes."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
import rasterio
import shapely
from affine import Affine
from timing import run_command

from thalweg.arrays import Floats
from thalweg.clock import iso_of
from thalweg.geometry.geodesy import LocalFrame
from thalweg.inference.self_check import check_frame
from thalweg.ros_io import outgoing
from thalweg.ros_io.bag_writer import BagWriter
from thalweg.spills.log import SpillLog
from thalweg.spills.records import Attributes, Evidence, Spill

Case = tuple[str, tuple[object, ...]]


def _video(path: Path, codec: str, size: tuple[int, int], seconds: int) -> Path:
    image, options = cv2.resize(check_frame(), size), {"preset": "ultrafast"}
    if codec == "libx265":
        options["x265-params"] = "log-level=none"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = size
        for index in range(30 * seconds):
            frame = av.VideoFrame.from_ndarray(np.roll(image, index * size[0] // 200, 1), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def videos(folder: Path) -> Iterator[Case]:
    out = ("--out", folder / "out")
    for seconds in (3, 30):
        small = _video(folder / "small.mp4", "libx264", (640, 360), seconds)
        yield f"replay, {seconds} s of 360p H.264", ("replay", small, *out)
    yield "calibrate, the same", ("calibrate", small, "--config", _boat(folder))
    large = _video(folder / "large.mp4", "libx265", (3840, 2160), 3)
    yield "replay --record, 3 s of 4K H.265", ("replay", large, "--out", folder, "--record")
    yield "replay, that bag of 720p JPEGs", ("replay", folder / "recording", *out)
    image = cv2.resize(check_frame(), (1280, 720))
    with closing(BagWriter(folder / "raw")) as bag:
        for index in range(90):
            head = outgoing.header(time_s := 1.75e9 + index / 30, "camera")
            fields = outgoing.image(head, np.roll(image, 6 * index, 1))
            bag.write("/image", "sensor_msgs/msg/Image", fields, time_s)
    yield "replay, a like bag of raw images", ("replay", folder / "raw", *out)
    yield "demo", ("demo", *out)


def _boat(folder: Path) -> Path:
    (folder / "boat.yaml").write_text("camera: {horizontal_fov_deg: 90, height_m: 0.5}")
    return folder / "boat.yaml"


def photos(folder: Path) -> Iterator[Case]:
    photo = cv2.imencode(".jpg", cv2.resize(check_frame()[..., ::-1], (5472, 3648)))[1].tobytes()
    (card := folder / "card").mkdir()
    for count in (10, 100):
        for index in range(count):
            (card / f"{index}.jpg").write_bytes(photo)
        flight = ("--config", "drone", "--out", folder / "flight")
        yield f"replay, {count} photos of 20 MP", ("replay", card, *flight)
        yield "segment, the same", ("segment", card, "--out", folder / "masks")
        yield "classify, the same", ("classify", card)


def tracks(folder: Path) -> Iterator[Case]:
    for count in (7200, 72_000):
        rows = (f"{iso_of(1.75e9 + n / 10)},{40 + n * 1e-6:.7f},10\n" for n in range(count))
        (folder / "track.csv").write_text("time,lat,lon\n" + "".join(rows))
        yield f"telemetry, {count:,} rows of CSV", ("telemetry", folder / "track.csv")


def logs(folder: Path) -> Iterator[Case]:
    photo, datum = cv2.imencode(".jpg", check_frame())[1].tobytes(), LocalFrame(40, 10)
    for count in (1000, 10_000):
        spills = []
        for n in range(count):
            (lat, lon), time_s = datum.to_degrees(20.0 * n, 0.0), 1.75e9 + n
            when = (iso_of(time_s), iso_of(time_s), time_s, time_s)
            row = Attributes("sheen", 50, 0.9, *when, 3, lat, lon, 4, "outline", "imu", "a.jpg")
            spills.append(Spill(n + 1, shapely.Point(lon, lat).buffer(4e-5), row, Evidence(photo)))
        with closing(SpillLog(path := folder / f"{count}.gpkg")) as log, log.writing():
            for spill in spills:
                log.add_spill(spill, [])
        yield f"report, {count:,} events", ("report", path, "--out", folder / "report.html")
        yield f"export, {count:,} events", ("export", path, "--out", folder / "events.geojson")


def mosaics(folder: Path) -> Iterator[Case]:
    tile = check_frame().transpose(2, 0, 1)
    for side in (2000, 20_000):
        place, layout = (
            Affine(0.15, 0, 350_000, 0, -0.15, 5_630_000),
            {"tiled": True, "compress": "jpeg"},
        )
        ortho, mask, dem = (folder / f"{name}{side}.tif" for name in ("ortho", "mask", "dem"))
        across = np.arange(side, dtype=np.float32)
        with (
            rasterio.Env(GDAL_CACHEMAX=64 << 20),
            rasterio.open(
                ortho, "w", "GTiff", side, side, 3, 25832, place, "uint8", **layout
            ) as colours,
            rasterio.open(
                mask, "w", "GTiff", side, side, 1, 25832, place, "uint8", compress="zstd"
            ) as water,
        ):
            for top in range(0, side, 256):
                window = ((top, min(top + 256, side)), (0, side))
                rows = np.arange(*window[0])
                colours.write(tile[:, rows % 384][:, :, np.arange(side) % 512], window=window)
                water.write((_ground(across, rows[:, None]) < 0).astype(np.uint8), 1, window=window)
        with rasterio.open(
            dem, "w", "GTiff", side // 10, side // 10, 1, 25832, place @ Affine.scale(10), "float32"
        ) as heights:
            heights.write(_ground(across[5::10], across[5::10, None]), 1)
        given = ("flood", ortho, "--dem", dem, "--out", folder / "flood")
        yield f"flood, {side:,} px square, with a ready mask", (*given, "--water", mask)
        yield f"flood, {side:,} px square", given


def _ground(columns: Floats, rows: Floats) -> Floats:
    return (np.sin(columns / 310) + np.cos(rows / 470) + 0.6).astype(np.float32)


def main() -> None:
    """Name some groups to run only those."""
    for group in (videos, photos, tracks, logs, mosaics):
        if group.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                for name, arguments in group(Path(folder)):
                    seconds, peak_mb = run_command(*arguments)
                    print(f"{name:46} {seconds:6.1f} s {peak_mb:5.0f} MB", flush=True)


if __name__ == "__main__":
    main()

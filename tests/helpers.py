import math
import struct
import subprocess
import sys
import time
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import onnx
import yaml
from PIL import Image

from thalweg.config import Config
from thalweg.geometry.lens import Lens
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.geometry.view import View
from thalweg.inference.model_file import ModelCard
from thalweg.inference.segmentation import Segmentation
from thalweg.localization.estimator import PoseEstimator
from thalweg.spills.reading import reading

PINHOLE = Lens.from_field_of_view(512, 384, 80)
FISHEYE = Lens(512, 384, 226, 226, 247, 194, "fisheye", (0.049, 0.013, -0.005, 0.0008))
BARREL = Lens(640, 480, 439, 437, 306, 244, "pinhole", (-0.362, 0.1105, 0.001, 0.0005))


def thalweg(*arguments, **options):
    command = [sys.executable, "-m", "thalweg", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def refusal(result):
    """The one line with which a command turned a mistake down."""
    assert result.returncode == 2, result.stderr
    (line,) = result.stderr.splitlines()
    return line


def view_of(lens=PINHOLE, east=0.0, north=0.0, height=0.5, yaw=0, pitch=0, roll=0, error=0):
    """Angles in degrees."""
    attitude = from_euler(*np.radians([roll, pitch, yaw]))
    return View(lens, attitude @ BODY_FROM_OPTICAL, east, north, height, math.radians(error))


def certain(classes):
    return Segmentation(classes.astype(np.uint8), np.full(classes.shape, 255, np.uint8))


def horizon_model(folder):
    """Calls everything below the horizon water."""
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (uint8[1,96,128,4] image) => (uint8[1,96,128] classes, uint8[1,96,128] confidence)
        <int64 last = {3}, int64[3] size = {1,96,128}, uint8 sure = {255}> {
            classes = Gather<axis = 3>(image, last)
            confidence = Expand(sure, size)
        }""")
    card = ModelCard(task="water", classes=["land", "water"], width=128, height=96, horizon=True)
    onnx.helper.set_model_props(graph, {"thalweg": card.model_dump_json()})
    onnx.save(graph, path := str(folder / "horizon.onnx"))
    return path


def ground_points(view):
    """East and north of every pixel on the water plane."""
    points = view.water_points_of(view.lens.rays.reshape(-1, 3))
    return points.T.reshape(2, view.lens.height, view.lens.width)


def centres(grid):
    rows, columns = np.indices(grid.cells.shape) + 0.5
    return (grid.column + columns) * grid.cell_m, (grid.row + rows) * grid.cell_m


def load_map(path):
    """Free, occupied, x and y of each cell, by the rule of Nav2's map_server, and the YAML."""
    meta = yaml.safe_load(path.read_text())
    occupancy = 1 - np.asarray(Image.open(path.parent / meta["image"]))[::-1] / 255
    rows, columns = np.indices(occupancy.shape) + 0.5
    x, y = (meta["origin"][i] + at * meta["resolution"] for i, at in enumerate((columns, rows)))
    return occupancy < meta["free_thresh"], occupancy > meta["occupied_thresh"], x, y, meta


def write_video(path, times_ms, size=(64, 48), created=None, options=None):
    """Noise, with a white block at the top left."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=options or {}) as container:
        if created:
            container.metadata["creation_time"] = created
        stream = container.add_stream("libx264", 10, {"bf": "0", "preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.time_base = Fraction(1, 1000)
        for time_ms in times_ms:
            image = rng.integers(0, 120, (size[1], size[0], 3), dtype=np.uint8)
            image[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def tag_as_turned_clockwise(path):
    """Rewrites an MP4's track matrix as a phone held upright writes it."""
    content = bytearray(path.read_bytes())
    matrix = content.rindex(b"tkhd") + 44
    content[matrix : matrix + 36] = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    path.write_bytes(content)


def write_gpx(path, points):
    body = "".join(f'<trkpt lat="{a}" lon="{o}"><time>{t}</time></trkpt>' for t, a, o in points)
    path.write_text(f'<gpx version="1.1"><trk><trkseg>{body}</trkseg></trk></gpx>')
    return path


def wait_for(condition, seconds=40):
    """The limit only ends a hang; nothing here measures speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return result


def read_spills(log):
    with reading(log) as reader:
        return [replace(spill, evidence=reader.evidence(spill.id)) for spill in reader.spills()]


def poses_along(telemetry, config=None):
    """Gives the pose at any time, with the whole track known ahead."""
    estimator = PoseEstimator(config or Config())
    estimator.sensors.preload(telemetry)
    return lambda time_s: estimator.estimate(time_s).on_earth

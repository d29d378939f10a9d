"""An MCAP bag of a replay's inputs and results, on the topics that the nodes use."""

from contextlib import suppress
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.geometry.rotations import from_euler
from thalweg.localization.estimator import PoseEstimate
from thalweg.pipeline.core import Core, Step
from thalweg.pipeline.grid_half import GridState
from thalweg.rate_limiter import RateLimiter
from thalweg.readings import Sensor
from thalweg.replay.trip import Trip
from thalweg.reporting import drawing
from thalweg.ros_io import outgoing
from thalweg.ros_io.bag_writer import BagWriter
from thalweg.ros_io.frames import Frames
from thalweg.ros_io.incoming import FLU_FROM_FRD, POSE_INPUTS
from thalweg.ros_io.markers import RecentSpills, markers
from thalweg.ros_io.outgoing import Fields
from thalweg.scaling import fit_within
from thalweg.sources.recording import Frame, Size

# RViz shows raw images everywhere and compressed ones only with a plug-in, but raw ones are large.
_OVERLAY_HZ, _OVERLAY_PX = 5, 480
_ANY_SIZE = (16, 16)
_FRAMES = Frames()


class BagRecorder:
    def __init__(self, path: Path, core: Core, trip: Trip, has_pose: bool) -> None:
        """With no source of a pose at all, it records each frame's own grid around the boat."""
        self._localizer, self._config = core.localizer, core.config
        self._trip, self._has_pose = trip, has_pose
        self._bag, self._time_s = BagWriter(path), 0.0
        self._overlay_limiter = RateLimiter(_OVERLAY_HZ)
        self._recent = RecentSpills()
        self._state: GridState | None = None
        self._estimate: PoseEstimate | None = None

    def add(self, frame: Frame, step: Step) -> None:
        self._time_s = frame.time_s
        if step.estimate:
            self._estimate = step.estimate
            self._add_pose(frame, step.estimate)
        self._add_images(frame)
        if step.state and step.state is not self._state:
            self._state = step.state
            self._add_grid(step.state)
        self._add_spills(step)

    def close(self) -> None:
        self._bag.close()

    def _add_pose(self, frame: Frame, estimate: PoseEstimate) -> None:
        """Only what was measured: a course or a stated heading is not passed off as an IMU's."""
        pose, on_map = estimate.on_earth, estimate.on_map
        head = outgoing.header(frame.time_s, _FRAMES.base)
        inputs: dict[Sensor, Fields] = {}
        if pose.fix:
            inputs["fix"] = outgoing.fix(head, pose.fix)
        if pose.heading and pose.heading.source not in ("course", "fixed"):
            orientation = outgoing.quaternion(pose.world_from_body)
            inputs["imu"] = {"header": head, "orientation": orientation}
        if tilt := pose.camera_tilt:
            pan_rad = pose.heading.pan_rad if pose.heading else 0
            turn = from_euler(tilt.roll_rad, tilt.pitch_rad, pan_rad)
            inputs["gimbal"] = outgoing.quaternion(FLU_FROM_FRD @ turn @ FLU_FROM_FRD)
        if pose.height_m is not None:
            inputs["height"] = {"data": pose.height_m}
        if estimate.is_on_odometry and on_map.position_m and on_map.heading:
            place = {
                "position": outgoing.point(*on_map.position_m, 0),
                "orientation": outgoing.quaternion(on_map.world_from_body),
            }
            on_odom = outgoing.header(frame.time_s, _FRAMES.odom)
            inputs["odometry"] = {"header": on_odom, "pose": {"pose": place}}
        for sensor, fields in inputs.items():
            self._write(POSE_INPUTS[sensor][1], POSE_INPUTS[sensor][0], fields)
        placed = self._localizer.place_on_map(frame, estimate, _ANY_SIZE)
        links = outgoing.transforms(_FRAMES, frame.time_s, placed.pose, placed.view)
        self._write("/tf", "tf2_msgs/msg/TFMessage", {"transforms": links})

    def _add_images(self, frame: Frame) -> None:
        head = outgoing.header(frame.time_s, _FRAMES.camera)
        size = fit_within(frame.size, self._config.live.long_side_px)
        info = self._camera_info(head, size, frame)
        self._write("/thalweg/camera_info", "sensor_msgs/msg/CameraInfo", info)
        compressed = outgoing.compressed_image(head, frame.picture(size))
        topic = "/thalweg/image_rect" if frame.is_rectified else "/thalweg/image"
        self._write(f"{topic}/compressed", "sensor_msgs/msg/CompressedImage", compressed)
        if self._overlay_limiter.is_due(frame.time_s):
            picture = frame.picture(fit_within(frame.size, _OVERLAY_PX))
            overlay = drawing.overlay(picture, self._trip.water, self._trip.spill)
            self._write("/thalweg/overlay", "sensor_msgs/msg/Image", outgoing.image(head, overlay))

    def _camera_info(self, head: Fields, size: Size, frame: Frame) -> Fields:
        heard, lens = frame.camera_info, None
        if heard and (frame.is_rectified or heard.region or len(set(heard.binning)) > 1):
            return outgoing.camera_info_as_heard(head, heard)
        with suppress(ThalwegError):  # a frame that does not fit the calibration
            lens = self._localizer.mount.known_lens(frame)
        return outgoing.camera_info(head, size, lens)

    def _add_grid(self, state: GridState) -> None:
        on_boat, on_map = (outgoing.header(state.time_s, f) for f in (_FRAMES.base, _FRAMES.odom))
        head, grid = (on_map, state.grid) if self._has_pose else (on_boat, self._trip.grid)
        fields = outgoing.occupancy_grid(head, grid or state.grid)
        self._write("/thalweg/grid", "nav_msgs/msg/OccupancyGrid", fields)
        if state.scan:
            scan = outgoing.laser_scan(on_boat, state.scan)
            self._write("/thalweg/scan", "sensor_msgs/msg/LaserScan", scan)

    def _add_spills(self, step: Step) -> None:
        for spill, replaces in step.updates:
            self._recent.add(spill, replaces)
            event = outgoing.spill_event(_FRAMES, spill, replaces)
            self._write("/thalweg/spills", "thalweg_msgs/msg/Spill", event)
        if step.updates and (estimate := self._estimate):
            head = outgoing.header(self._time_s, _FRAMES.odom)
            drawn = markers(head, self._recent.spills, estimate.on_earth, estimate.on_map)
            self._write("/thalweg/markers", "visualization_msgs/msg/MarkerArray", drawn)

    def _write(self, topic: str, kind: str, fields: Fields) -> None:
        self._bag.write(topic, kind, fields, self._time_s)

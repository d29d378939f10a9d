"""An MCAP bag of a replay's inputs and results, on the topics that the nodes use."""

from pathlib import Path

from thalweg.config import Config
from thalweg.geometry.rotations import from_euler
from thalweg.inference.segmenter import Segmentation
from thalweg.mapping.scan import free_ranges_m
from thalweg.pipeline.perception import RateLimiter
from thalweg.pipeline.step import Step
from thalweg.reporting import drawing
from thalweg.ros_io import outgoing
from thalweg.ros_io.bag_writer import BagWriter
from thalweg.ros_io.incoming import FLU_FROM_FRD, POSE_INPUTS
from thalweg.ros_io.markers import RecentSpills, markers
from thalweg.ros_io.outgoing import Fields, Frames
from thalweg.scaling import fit_within

# RViz shows raw images everywhere and compressed ones only with a plug-in, but raw ones are large.
_OVERLAY_HZ, _OVERLAY_PX = 5, 480
_FRAMES = Frames()


class BagRecorder:
    def __init__(self, path: Path, config: Config) -> None:
        self._config = config
        self._bag, self._time_s = BagWriter(path), 0.0
        self._overlay_pace = RateLimiter(_OVERLAY_HZ)
        self._spill_mask: Segmentation | None = None
        self._marked = RecentSpills()

    def add(self, step: Step) -> None:
        self._time_s = step.seen.frame.time_s
        self._add_pose(step)
        self._add_images(step)
        self._add_results(step)

    def close(self) -> None:
        self._bag.close()

    def _add_pose(self, step: Step) -> None:
        """Only what was measured: a course or a stated heading is not passed off as an IMU's."""
        pose, time_s = step.on_earth, step.seen.frame.time_s
        head = outgoing.header(time_s, _FRAMES.base)
        inputs: dict[str, Fields] = {}
        if pose.fix:
            inputs["fix"] = outgoing.fix(head, pose.fix)
        if pose.heading and pose.heading.source not in ("course", "fixed"):
            inputs["imu"] = {
                "header": head,
                "orientation": outgoing.quaternion(pose.world_from_body),
            }
        if tilt := pose.camera_tilt:
            turn = from_euler(
                tilt.roll_rad, tilt.pitch_rad, pose.heading.pan_rad if pose.heading else 0
            )
            inputs["gimbal"] = outgoing.quaternion(FLU_FROM_FRD @ turn @ FLU_FROM_FRD)
        if pose.height_m is not None:
            inputs["height"] = {"data": pose.height_m}
        if (
            step.on_map.position_m
            and step.on_map.heading
            and step.on_map.heading.source == "odometry"
        ):
            place = {
                "position": outgoing.point(*step.on_map.position_m, 0),
                "orientation": outgoing.quaternion(step.on_map.world_from_body),
            }
            inputs["odometry"] = {
                "header": outgoing.header(time_s, _FRAMES.odom),
                "pose": {"pose": place},
            }
        for role, fields in inputs.items():
            self._write(POSE_INPUTS[role][1], POSE_INPUTS[role][0], fields)
        transforms = [outgoing.vehicle_transform(_FRAMES, time_s, step.on_map)] * bool(
            step.on_map.is_placed
        )
        if step.view is not None:
            transforms.append(outgoing.camera_transform(_FRAMES, time_s, step.on_map, step.view))
        self._write("/tf", "tf2_msgs/msg/TFMessage", {"transforms": transforms})

    def _add_images(self, step: Step) -> None:
        frame = step.seen.frame
        head = outgoing.header(frame.time_s, _FRAMES.camera)
        size = fit_within(frame.size, self._config.live.long_side_px)
        info = outgoing.camera_info(head, size, step.lens)
        self._write("/thalweg/camera_info", "sensor_msgs/msg/CameraInfo", info)
        compressed = outgoing.compressed_image(head, frame.picture(size))
        self._write("/thalweg/image/compressed", "sensor_msgs/msg/CompressedImage", compressed)
        self._spill_mask = step.seen.spill or self._spill_mask
        if self._overlay_pace.is_due(frame.time_s):
            picture = frame.picture(fit_within(frame.size, _OVERLAY_PX))
            overlay = drawing.overlay(picture, step.seen.water, self._spill_mask)
            self._write("/thalweg/overlay", "sensor_msgs/msg/Image", outgoing.image(head, overlay))

    def _add_results(self, step: Step) -> None:
        time_s = step.seen.frame.time_s
        on_boat, on_map = (outgoing.header(time_s, f) for f in (_FRAMES.base, _FRAMES.odom))
        if step.grid is not None:
            grid = outgoing.occupancy_grid(on_map if step.on_map.is_placed else on_boat, step.grid)
            self._write("/thalweg/grid", "nav_msgs/msg/OccupancyGrid", grid)
        if step.grid is not None and step.sighting is not None:
            ranges_m = free_ranges_m(step.grid, step.sighting, *step.vehicle_in_grid)
            scan = outgoing.laser_scan(on_boat, ranges_m, self._config.grid.size_m / 2)
            self._write("/thalweg/scan", "sensor_msgs/msg/LaserScan", scan)
        for spill, replaces in step.spills:
            self._marked.add(spill, replaces)
            event = outgoing.spill_event(_FRAMES, spill, replaces)
            self._write("/thalweg/spills", "thalweg_msgs/msg/Spill", event)
        if step.spills:
            drawn = markers(on_map, self._marked.spills, step.on_earth, step.on_map)
            self._write("/thalweg/markers", "visualization_msgs/msg/MarkerArray", drawn)

    def _write(self, topic: str, kind: str, fields: Fields) -> None:
        self._bag.write(topic, kind, fields, self._time_s)

"""Which of a track and a recording is believed, where both measured the same thing."""

from dataclasses import replace

from thalweg.config import Config
from thalweg.sources.recording import Frame, Recording
from thalweg.sources.telemetry import Telemetry


def with_track(frame: Frame, recording: Recording, track: Telemetry, config: Config) -> Frame:
    """The track's positions win. Of the rest it only fills in what the recording lacks.

    A recording's own angles and height are on the camera's clock, and often of the camera itself.
    """
    own = frame.telemetry or Telemetry()
    merged = replace(own, fixes=track.fixes, is_aerial=own.is_aerial or track.is_aerial)
    if not (own.yaw or "imu" in recording.sensors):
        merged.yaw = track.yaw
    if not (own.body_tilt or "imu" in recording.sensors):
        merged.body_tilt = track.body_tilt
    if not (own.height or "height" in recording.sensors):
        merged.height = track.height
    # A log's gimbal may carry another camera than this one.
    is_unmounted = config.vehicle == "drone" and config.camera.pitch_deg is None
    has_own_gimbal = own.camera_tilt or "gimbal" in recording.sensors
    if (config.camera.on_gimbal or is_unmounted) and not has_own_gimbal:
        merged.camera_tilt, merged.camera_yaw = track.camera_tilt, track.camera_yaw
        merged.camera_pan = track.camera_pan
    return replace(frame, telemetry=merged)

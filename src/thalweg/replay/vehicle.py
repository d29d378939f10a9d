"""What carried the camera, when the user has not said."""

from thalweg.config import Config
from thalweg.sources.recording import Recording

_ANY_HEIGHT = (
    "Nothing says how high these photos were taken from, so they are treated as a drone's and "
    "make no map. If they are a boat's, give a vehicle file."
)


def with_vehicle_of(recordings: list[Recording], config: Config) -> Config:
    if "vehicle" in config.model_fields_set:
        return config
    unknown = [recording for recording in recordings if not recording.is_aerial]
    # An ordinary camera on an aircraft writes a position, and an altitude that says nothing.
    may_be_aloft = all(not each.is_continuous and each.telemetry.fixes for each in unknown)
    if unknown and ("camera" in config.model_fields_set or not may_be_aloft):
        return config
    for recording in unknown[:1]:
        recording.notes.append(_ANY_HEIGHT)
    return config.model_copy(update={"vehicle": "drone"})

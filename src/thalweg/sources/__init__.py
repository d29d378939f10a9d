"""Frames and telemetry, from the files that devices write."""

"""Cameras that are running now."""

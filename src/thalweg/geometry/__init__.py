"""Lens models, poses, the water plane and geodesy."""

"""Labelling water by a few strokes."""

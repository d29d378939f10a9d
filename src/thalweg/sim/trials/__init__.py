"""Seeded runs of a boat that steers by the grid, scored against the truth."""

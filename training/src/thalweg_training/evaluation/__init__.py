"""Scores models, through the same code that runs them on board."""

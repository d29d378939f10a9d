"""Drives the pipeline over recordings, and writes the results."""

"""Flood maps from an orthomosaic. Needs the extra `flood`."""

"""Joins the sources, the models, the grid and the spill log."""

"""Checks and times the machine that Thalweg runs on."""

"""Nodes that move messages to and from the thalweg library."""

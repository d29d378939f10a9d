"""Labelled image sets, read as they are downloaded."""

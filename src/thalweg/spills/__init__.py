"""From oil masks to a log of spill events."""

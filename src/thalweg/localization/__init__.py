"""The pose at a frame's time, and the checks of one sensor against another."""

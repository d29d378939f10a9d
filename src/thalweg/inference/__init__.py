"""The model file, the runtimes and the segmenters."""

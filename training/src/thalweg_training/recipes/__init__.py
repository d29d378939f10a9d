"""The settings that decide a model, and their files."""

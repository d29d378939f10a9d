"""The camera's mount, latency and hull, found offline and under way."""

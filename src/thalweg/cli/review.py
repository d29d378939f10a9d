"""thalweg review."""

from thalweg.cli.options import Logs, Port
from thalweg.cli.running import serve


def review(logs: Logs, port: Port = 0) -> None:
    """Confirm, reject or relabel events, on a local page."""
    from thalweg.reporting.review import Review
    from thalweg.spills.reading import log_paths

    serve(Review(log_paths(logs)), port)

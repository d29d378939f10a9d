"""The report, the review page and the overlay video."""

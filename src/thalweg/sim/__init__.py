"""A rendered river with exact ground truth, for the demo, the tests and training."""

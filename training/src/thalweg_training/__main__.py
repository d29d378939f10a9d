"""For torchrun, which takes a module."""

from thalweg_training.cli import main

main()

"""Lets `python -m studio.cli` stand in for the `studio` script."""

from studio.cli import main

main()

"""Run the command line as `python -m tokenseam`."""

from tokenseam.cli import main

main(prog_name="tokenseam")

"""`python -m coldray`."""

from coldray.cli import main

main(prog_name="coldray")

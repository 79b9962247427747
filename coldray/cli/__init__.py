"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

# Importing a module adds its commands to `main`.
from coldray.cli import input_commands, model_commands, shell_commands, study_commands  # noqa: F401
from coldray.cli.group import main

__all__ = ["main"]

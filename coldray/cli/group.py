"""What all commands share: their exit statuses, and how they speak."""

import os
import shlex
import signal
import sys
import warnings
from typing import Any

import click

from coldray.core.words import visible
from coldray.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Bad input ends in one message and status 2. Ctrl-C and SIGTERM end in status 130."""
        # Apple's BLAS reads this as NumPy is imported, and cannot be limited afterwards.
        os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *args, **kwargs: tell(f"Warning: {message}")
                return super().invoke(ctx)
        except InputError as error:
            tell(f"Error: {error}")
            ctx.exit(2)
        except KeyboardInterrupt:
            tell("Stopped.")
            if ctx.invoked_subcommand in ("run", "launch", "warmup", "demo"):
                tell(f"The finished cells are saved. To resume, run again: {shlex.join(['coldray', *sys.argv[1:]])}")
            ctx.exit(130)
        finally:
            signal.signal(signal.SIGTERM, before)


def tell(message: str) -> None:
    click.echo(visible(message), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="coldray")
def main() -> None:
    """Which item cold-start method to ship, and how sure that is.

    Exit status: 0 done; 1 some cells failed, and the rest is saved; 2 bad input; 130 stopped.
    """

"""What all commands share: their exit statuses, and how they speak."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

from coldray.errors import InputError
from coldray.trials.discovery import DECLARATIONS, command_of

_STUDY_COMMANDS = [command_of(scenario) for scenario in DECLARATIONS]
_IN_ORDER_OF_USE = (
    *("demo", "fetch", "check", *_STUDY_COMMANDS, "fit", "serve", "replay", "predict", "vectors"),
    *("report", "compare", "splits", "list", "schema", "completion"),
)
_OBJECTS_PER_COLLECTION = 20_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*_IN_ORDER_OF_USE, *self.commands]))

    def invoke(self, ctx: click.Context) -> Any:
        """Bad input ends in one message and status 2. Ctrl-C and SIGTERM end in status 130."""
        # Apple's BLAS reads this as NumPy is imported, and cannot be limited afterwards.
        os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Imports and reading make millions of objects that all stay, and collecting would walk them again and again.
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *args, **kwargs: tell(f"Warning: {message}")
                return super().invoke(ctx)
        except InputError as error:
            tell(f"Error: {error}")
            ctx.exit(2)
        except click.UsageError as error:
            # click would not wrap it.
            error.show(shown := io.StringIO())
            tell(shown.getvalue().rstrip())
            ctx.exit(2)
        except KeyboardInterrupt:
            tell("Stopped.")
            if ctx.invoked_subcommand in (*_STUDY_COMMANDS, "demo"):
                tell("The finished cells are saved. To resume, run again:")
                tell_command(sys.argv[1:])
            ctx.exit(130)
        finally:
            gc.set_threshold(*thresholds)
            signal.signal(signal.SIGTERM, before)


def tell(message: str) -> None:
    from coldray.utils.text_layout import wrapped

    click.echo("\n".join(wrapped(message)), err=True)


def tell_command(words: Sequence[str]) -> None:
    from coldray.utils.text_layout import command_lines

    click.echo("\n".join(command_lines(["coldray", *words])), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80})
@click.version_option(package_name="coldray")
def main() -> None:
    """Which item cold-start method to ship, and how sure that is.

    Start with `coldray demo`, or with `coldray check INTERACTIONS ITEMS` on your own two tables. From there to
    `fit`, each command ends with the next one to run.

    Exit status: 0 done; 1 some cells failed, and the rest is saved; 2 bad input; 130 stopped.
    """

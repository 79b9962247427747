"""The errors that coldray raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data or the settings cannot be used. The message says what to change."""


class NotText(InputError):
    """A file is not in the encoding that it was read in."""


class StorageError(InputError):
    """A results folder cannot be read or written. The message says why."""


class Unsupported(Exception):
    """Raise this in a method that cannot work with this donor or split. Its cell is skipped, with your reason."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or lists the choices."""
    by_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_case, n=1):
        return f"Did you mean {by_case[close[0]]!r}?"
    shown = list(by_case.values())
    return f"Choose from: {', '.join(shown[:30])}{', ...' if len(shown) > 30 else ''}."

"""The errors that coldray raises on purpose."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data or the settings cannot be used. The message says what to change."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


class NotText(InputError):
    """A file is not in the encoding that it was read in."""


class StorageError(InputError):
    """A results folder cannot be read or written. The message says why."""


class Unsupported(Exception):
    """Raise this in a method that cannot work with this donor or split. Its cell is skipped, with your reason."""


def without_passwords(text: str) -> str:
    """Text whose URLs have lost their passwords and tokens. A `${NAME}` of the environment is none, and stays."""
    text = re.sub(r"(://[^\s:/@]*):(?!\$\{\w+\}@)\S*@", r"\1@", text)
    secret = r"(?i)(?<=[?&;])\w*(password|passwd|pwd|token|secret|odbc_connect)\w*=(?!\$\{\w+\})[^&\s\"]*&?"
    return re.sub(secret, "", text)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or lists the choices."""
    by_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_case, n=1):
        return f"Did you mean {by_case[close[0]]!r}?"
    shown = list(by_case.values())
    return f"Choose from: {', '.join(shown[:30])}{', ...' if len(shown) > 30 else ''}."

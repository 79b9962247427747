"""Tables of what can be named in a study: scenarios, metrics, methods, donors and file formats."""

from collections import UserDict
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, TypeVar

T = TypeVar("T")


class Registry(UserDict[str, T]):
    """A dict whose values, at `module:attribute` within a package, are imported when they are first asked for."""

    def __init__(self, package: str, homes: dict[str, str]) -> None:
        self.data: dict[str, Any] = {name: f"{package}.{home}" for name, home in homes.items()}

    def __getitem__(self, name: str) -> T:
        value = self.data[name]
        return resolve_name(value) if isinstance(value, str) else value

    def __or__(self, other: Mapping[str, T]) -> "Registry[T]":  # type: ignore[override]
        joined = Registry[T]("", {})
        joined.data = self.data | dict(other.data if isinstance(other, Registry) else other)
        return joined

    def name_of(self, value: Any) -> str | None:
        """The name of a class or function, if it is listed. Nothing is imported to find that out."""
        home = f"{value.__module__}:{value.__qualname__}"
        return next((name for name, listed in self.data.items() if listed is value or listed == home), None)

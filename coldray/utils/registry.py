"""Tables of what can be named in a study: scenarios, metrics, methods, donors and file formats."""

from collections.abc import Iterator, Mapping, MutableMapping
from pkgutil import resolve_name
from typing import Any, TypeVar

T = TypeVar("T")


class Registry(MutableMapping[str, T]):
    """A dict whose values, at `module:attribute` within a package, are imported when they are first asked for."""

    def __init__(self, package: str, homes: dict[str, str]) -> None:
        self._values: dict[str, Any] = {name: f"{package}.{home}" for name, home in homes.items()}

    def __getitem__(self, name: str) -> T:
        value = self._values[name]
        return resolve_name(value) if isinstance(value, str) else value

    def __setitem__(self, name: str, value: T) -> None:
        self._values[name] = value

    def __delitem__(self, name: str) -> None:
        del self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __or__(self, other: Mapping[str, T]) -> "Registry[T]":
        joined = Registry[T]("", {})
        joined._values = self._values | dict(other._values if isinstance(other, Registry) else other)
        return joined

    def copy(self) -> "Registry[T]":
        return self | {}

    def name_of(self, value: Any) -> str | None:
        """The name of a class or function, if it is listed. Nothing is imported to find that out."""
        home = f"{value.__module__}:{value.__qualname__}"
        return next((name for name, listed in self._values.items() if listed is value or listed == home), None)

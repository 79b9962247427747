"""Tables of what can be named in a study: scenarios, metrics, methods, donors and file formats."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TypeVar

T = TypeVar("T")


class Registry(Mapping[str, T]):
    """From a name to the object at `module:attribute` within a package, imported when it is first asked for."""

    def __init__(self, package: str, homes: dict[str, str]) -> None:
        self._homes = {name: f"{package}.{home}" for name, home in homes.items()}

    def __getitem__(self, name: str) -> T:
        return resolve_name(self._homes[name])

    def __contains__(self, name: object) -> bool:
        return name in self._homes

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)

    def __or__(self, other: "Registry[T]") -> "Registry[T]":
        joined = Registry[T]("", {})
        joined._homes = self._homes | other._homes
        return joined

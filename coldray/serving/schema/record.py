"""One tag of a saved model: the class or function that it stands for, and the fields that are stored of it."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Record:
    """`home` is `module:name` within coldray, and `fields` are the stored names, with spaces between them.

    `attributes` gives the class's name for each stored one that it no longer goes by.
    """

    home: str
    fields: str = ""
    attributes: dict[str, str] = field(default_factory=dict)

    def resolve(self) -> Any:
        """The class or function. It is imported only now, so that a model loads no more than it holds."""
        return resolve_name(f"coldray.{self.home}")

    @property
    def attribute_of(self) -> dict[str, str]:
        """The class's name for each stored field."""
        return {stored: self.attributes.get(stored, stored) for stored in self.fields.split()}

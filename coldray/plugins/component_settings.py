"""A donor or method as a study writes it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from coldray.utils.base_settings import Settings, as_list


class ComponentSettings(Settings):
    """A donor or a method. `name` is a built-in's name, `file.py:Class`, `module:Class` or an object."""

    name: Any
    """A name from `coldray list`, or a class of your own as `file.py:Class` or `package.module:Class`."""
    label: str | None = None
    """What the results call it. Two entries of one name need one each."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Parameters that are fixed, and so not tuned."""
    grid: dict[str, Annotated[list[Any], BeforeValidator(as_list), Field(min_length=1)]] | None = None
    """The values that tuning tries for each parameter, in place of the default ones."""


def _as_components(given: Any) -> Any:
    return [one if isinstance(one, dict | ComponentSettings) else {"name": one} for one in as_list(given)]


Components = Annotated[list[ComponentSettings], BeforeValidator(_as_components), Field(min_length=1)]

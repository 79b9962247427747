"""The arguments that a donor or method was built with."""

import inspect
from typing import Any

import numpy as np


def arguments(instance: Any) -> dict[str, Any]:
    """The parameters of an object's class that the object keeps under their own names, as a dataclass does."""
    return {key: getattr(instance, key) for key in inspect.signature(type(instance)).parameters if key in dir(instance)}


def with_params(instance: Any, params: dict[str, Any]) -> Any:
    """An object built anew with some parameters changed, so that whatever it derives from them follows."""
    return type(instance)(**{**arguments(instance), **params}) if params else instance


def plain(value: Any) -> Any:
    """A parameter as JSON and YAML can hold it. What they cannot, becomes its repr."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, bool | int | float | str) else repr(value)

"""The base of every section of the study file."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from coldray.errors import suggest
from coldray.limits import check_limit


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key and suggest the nearest one. Editors show each key's docstring."""

    model_config = ConfigDict(
        frozen=True,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_key(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key, value in given.items():
                if key not in cls.known_keys():
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.known_keys())}")
                _check_text(value, key)
        return given

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)


def _check_text(value: Any, key: str, level: int = 1) -> None:
    """Refuse what no file could hold: half of a character, or nesting without end."""
    check_limit("levels in a study file", level, key)
    if isinstance(value, str) and re.search(r"[\ud800-\udfff]", value):
        raise ValueError(f"{key}: {value[:80]!r} holds a lone surrogate, as text that is not UTF-8 does")
    if isinstance(value, dict | list | tuple):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_text(part, key, level + 1)


def as_list(given: Any) -> Any:
    """A value as a list. A single value is a list of one."""
    single = isinstance(given, str | dict) or not isinstance(given, Iterable)
    return [given] if single else list(given)


def explain(error: ValidationError, within: str = "") -> str:
    """Pydantic's most specific complaint, with the key that it is about."""
    fault = max(error.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
    # The names of a union's members appear in the location too, but are no keys.
    keys = [
        str(key)
        for key in fault["loc"]
        if "[" not in str(key) and key not in ("TableFile", "DatabaseTable", "Properties", "int", "str", "bool")
    ]
    where = ".".join(filter(None, [within, *keys])) or "study"
    if fault["type"] == "missing":
        return f"{where} is required."
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
        message = message if message.startswith(where) else f"{where}: {message}"
        return message if message.endswith((".", "?")) else message + "."
    if fault["type"] in ("model_type", "dict_type"):
        return f"{where}: must hold keys and values, not {repr(fault['input'])[:80]}."
    return f"{where}: {fault['msg'].replace('Input should', 'must')}, not {repr(fault['input'])[:80]}."

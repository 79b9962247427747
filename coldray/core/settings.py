"""The base of every section of the study file."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from coldray.errors import suggest


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key and suggest the nearest one."""

    model_config = ConfigDict(
        frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_key(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.known_keys():
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.known_keys())}")
        return given

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)


def as_list(given: Any) -> Any:
    """A single value is a list of one."""
    single = isinstance(given, str | dict) or not isinstance(given, Iterable)
    return [given] if single else list(given)


def explain(error: ValidationError, within: str = "") -> str:
    """Pydantic's most specific complaint, with the key that it is about."""
    fault = max(error.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
    # The names of a union's members appear in the location too, but are no keys.
    keys = [str(key) for key in fault["loc"] if "[" not in str(key) and key not in ("TableFile", "int", "str")]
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

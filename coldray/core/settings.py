"""The base of every section of the study file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from coldray.errors import suggest


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key and suggest the nearest one."""

    model_config = ConfigDict(
        frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return given

"""The JSON Schema of a study file, made from the settings that read one.

pydantic describes what a value becomes. An editor needs what may be written, so each shorthand is added here.
"""

import dataclasses
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticOmit, core_schema

from coldray.plugins.resolver import BUILT_IN, Kind
from coldray.study.config.model import with_sections
from coldray.trials.discovery import SCENARIOS
from coldray.trials.split_settings import SplitSettings

Schema = dict[str, Any]
# Where a key takes text, the reader takes `1.10` and `no` as they were written.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


class _AsWritten(GenerateJsonSchema):
    """A generator of the schema of what may be written, with its shorthands."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """The schema of a value that a validator sees first, and so may be a shorthand.

        One value may stand for a list, and a section's one required key for the section.
        """
        full, shorthands = self.generate_inner(schema["schema"]), []
        for choice in full.get("anyOf", [full]):
            if "items" in choice:
                shorthands.append(choice["items"])
            elif "$ref" in choice and len((section := self.resolve_ref_schema(choice)).get("required", [])) == 1:
                shorthands.append(section["properties"][section["required"][0]])
        return _either(full, *shorthands) if shorthands else full

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return super().model_schema(schema) | {"additionalProperties": False}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return dict(_TEXT)

    def is_instance_schema(self, schema: core_schema.IsInstanceSchema) -> JsonSchemaValue:
        # No file holds a DataFrame.
        raise PydanticOmit

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # An editor fills in a default. A section's has keys that exclude each other, and a null is not "guess it".
        plain = isinstance(schema.get("default"), str | int | float)
        return super().default_schema(schema) if plain else self.generate_inner(schema["schema"])


def study_schema() -> Schema:
    """The schema of every key, with its type and meaning. Rules between keys are for `coldray check`."""
    schema = with_sections().model_json_schema(schema_generator=_AsWritten)
    keys, parts = schema["properties"], schema["$defs"]
    # One number is a count of seeds, and not a seed.
    keys["seeds"]["not"] = {"const": 0}
    keys["scenario"]["enum"] = list(SCENARIOS)
    parts["SplitSettings"]["properties"]["kind"]["enum"] = SplitSettings.kinds()
    # A null among the values to keep stands for an empty cell.
    values = {"type": [*_TEXT["type"], "null", "array"]}
    parts["DataSettings"]["properties"]["where"]["anyOf"][0]["additionalProperties"] = values
    for kind in BUILT_IN:
        keys[f"{kind}s"] = {"description": keys[f"{kind}s"]["description"], **_entries(kind)}
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "A coldray study"}


def _entries(kind: Kind) -> Schema:
    """The schema of the donors or the methods, each by name or in full. A built-in takes only its own parameters."""
    name = _either({"enum": list(BUILT_IN[kind])}, {"type": "string", "pattern": ":"})
    parameters = []
    for own, cls in BUILT_IN[kind].items():
        known = {"propertyNames": {"enum": [field.name for field in dataclasses.fields(cls)]}}
        is_it = {"properties": {"name": {"const": own}}, "required": ["name"]}
        parameters.append({"if": is_it, "then": {"properties": {"params": known, "grid": known}}})
    entry = _either(
        name, {"allOf": [{"$ref": "#/$defs/ComponentSettings"}, {"properties": {"name": name}}, *parameters]}
    )
    return _either({"type": "array", "minItems": 1, "items": entry}, entry)

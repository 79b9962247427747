"""The JSON Schema of a study file, made from the settings that read one.

pydantic describes what a value becomes. An editor needs what may be written, so each shorthand is added here.
"""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, get_args

from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticOmit, core_schema

from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.io.formats import FORMATS
from coldray.metrics import METRICS
from coldray.metrics.names import study_metrics
from coldray.plugins.resolver import Kind
from coldray.study.config.model import Study
from coldray.study.entry_list import BUILT_IN
from coldray.trials.discovery import SCENARIOS
from coldray.trials.split_settings import SplitSettings

Schema = dict[str, Any]
# Where a key takes text, the reader takes `1.10` and `no` as they were written.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_NULL: Schema = {"type": "null"}
_FEATURE_KINDS = get_args(FeatureSettings.model_fields["kind"].annotation)


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _or_one(schema: Schema) -> Schema:
    """A list, or one of its values alone."""
    return _either(schema, *(one["items"] for one in schema.get("anyOf", [schema]) if "items" in one))


def _same(schema: Schema) -> Schema:
    return schema


# By the name of each validator that sees a value as it was written. One that is not listed stops the generation.
_AS_WRITTEN: dict[str, Callable[[Schema], Schema]] = {
    "as_list": _or_one,
    "_as_choices": lambda _: _or_one({"type": "array", "items": _either(_TEXT, _NULL)}),
    "_count_or_list": lambda schema: _either({"type": "integer", "minimum": 1}, schema),
    "_kind_as_feature": lambda schema: _either({"enum": list(_FEATURE_KINDS)}, schema),
    "_name_as_group": lambda schema: _either(_TEXT, schema),
    "_path_as_table": lambda schema: _either({"type": "string"}, schema),
    **dict.fromkeys(("_as_components", "_as_written", "_duration", "_null_is_no_quote", "_path_as_text"), _same),
    **dict.fromkeys(("_no_unknown_key", "_frame_in_place_of_path"), _same),
}


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        return _AS_WRITTEN[schema["function"]["function"].__name__](self.generate_inner(schema["schema"]))

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return super().model_schema(schema) | {"additionalProperties": False}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return dict(_TEXT)

    def is_instance_schema(self, schema: core_schema.IsInstanceSchema) -> JsonSchemaValue:
        """No file holds a DataFrame."""
        raise PydanticOmit

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """An editor fills in a default. A section's has keys that exclude each other, and a null is not "guess it"."""
        plain = isinstance(schema.get("default"), str | int | float)
        return super().default_schema(schema) if plain else self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def study_schema() -> Schema:
    """Every key, with its type and meaning. Rules between keys, and the data itself, are for `coldray check`."""
    sections: dict[str, Any] = {name: (one.Section | None, None) for name, one in SCENARIOS.items() if one.Section}
    whole = create_model("Study", __base__=Study, __doc__=Study.__doc__, **sections)
    schema = whole.model_json_schema(schema_generator=_AsWritten)
    keys, parts = schema["properties"], schema["$defs"]
    for name in sections:
        keys[name]["description"] = inspect.getdoc(SCENARIOS[name].Section)
    keys["scenario"]["enum"] = list(SCENARIOS)
    keys["metric"]["examples"] = [metric.name for metric in study_metrics([10], METRICS) if metric.decides]
    parts["SplitSettings"]["properties"]["kind"]["enum"] = SplitSettings.kinds()
    parts["TableFile"]["properties"]["format"]["enum"] = [*(suffix[1:] for suffix in FORMATS), None]
    for kind in BUILT_IN:
        keys[f"{kind}s"] = _entries(kind, keys[f"{kind}s"])
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "A coldray study"}


def _entries(kind: Kind, listed: Schema) -> Schema:
    """Donors or methods, by name or in full. A built-in takes only its own parameters."""
    name = _either({"enum": list(BUILT_IN[kind])}, {"type": "string", "pattern": ":"})
    parameters = []
    for own, cls in BUILT_IN[kind].items():
        known = {"propertyNames": {"enum": [field.name for field in dataclasses.fields(cls)]}}
        is_it = {"properties": {"name": {"const": own}}, "required": ["name"]}
        parameters.append({"if": is_it, "then": {"properties": {"params": known, "grid": known}}})
    full = {"allOf": [listed["items"], {"properties": {"name": name}}, *parameters]}
    return {
        "description": listed["description"],
        **_or_one({"type": "array", "minItems": 1, "items": _either(name, full)}),
    }

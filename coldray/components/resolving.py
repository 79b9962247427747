"""From one donor or method, as a study writes it, to a checked object."""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from coldray.components import plugins
from coldray.components.component import CONTAMINATED, Component, Outside
from coldray.components.settings import ComponentSettings
from coldray.core.arguments import arguments, plain
from coldray.core.seeding import digest
from coldray.core.settings import explain
from coldray.errors import InputError, suggest
from coldray.limits import check_limit

# Ends the name of an object that a study file cannot describe.
IN_PYTHON = " (an object)"
Kind = Literal["donor", "method"]


def resolve(settings: ComponentSettings, kind: Kind, built_ins: Mapping[str, type], objective: str | None) -> Component:
    """Build one donor or method, and check every point of its grid. Without an `objective`, nothing is tuned."""
    cls, name, given = _identify(settings.name, kind, built_ins)
    built_in = name in built_ins
    params = {**given, **settings.params}
    instance = settings.name
    if isinstance(instance, str | type) or settings.params:
        instance = _build(cls, params, name, built_in)
    if not callable(getattr(instance, "fit", None)) and not isinstance(instance, Outside):
        raise InputError(f"{kind}s: {name} has no fit method, so it is no {kind}.")
    if built_in:
        params = TypeAdapter(cls).dump_python(instance, include=set(params), exclude_none=isinstance(instance, Outside))

    grid = _grid(settings, cls, kind, name, params, built_in) if objective else {}
    label = (settings.label or (name if built_in else cls.__name__)).strip()
    if not label or "/" in label:
        raise InputError(f"{kind}s: the label {label!r} must be some text without a slash.")
    if contaminated := bool(getattr(instance, "contaminated", False)) or label.endswith(CONTAMINATED):
        # The label is in every output, so no output can lose the warning.
        label = label.removesuffix(CONTAMINATED) + CONTAMINATED
    if grid and not built_in and not _builds(instance, arguments(instance)):
        raise InputError(
            f"{name} cannot be tuned: it cannot be built again from its attributes. Make it a dataclass, "
            "or keep each argument of __init__ unchanged, under its own name."
        )
    described = built_in or isinstance(settings.name, str) or _builds(instance, plain(params))
    written = {
        "name": name if described else name + IN_PYTHON,
        "label": None if label == name else label,
        "params": params,
        "grid": settings.grid,
    }
    if isinstance(instance, Outside):
        state: list[Any] = [name]
    else:
        state = [name, dataclasses.asdict(instance)] if built_in else [plugins.fingerprint(instance)]
    return Component(
        label=label,
        instance=instance,
        grid=grid,
        objective=objective if grid else None,
        contaminated=contaminated,
        written={key: value for key, value in written.items() if value or (key == "grid" and value == {})},
        fingerprint=digest(state, list(grid.items()), objective if grid else None),
    )


def _identify(given: Any, kind: Kind, table: Mapping[str, type]) -> tuple[type, str, dict[str, Any]]:
    """The class, its name in a study file, and the parameters that an object has away from their defaults."""
    if isinstance(given, str):
        if given.endswith(IN_PYTHON):
            raise InputError(
                f"{kind}s: {given.removesuffix(IN_PYTHON)} ran as a Python object that a study file cannot describe. "
                "Run the study from Python again, which reuses its cells, and use the results that it returns."
            )
        if found := plugins.split_reference(given):
            return plugins.load_class(*found), given, {}
        if (name := given.strip().lower()) not in table:
            raise InputError(f"{kind}s: {given!r} is no {kind}. {suggest(name, table)}")
        return table[name], name, {}
    cls = given if isinstance(given, type) else type(given)
    ours = cls.__module__.startswith("coldray.")
    name = next((name for name in table if ours and table[name] is cls), None) or plugins.reference(cls)
    values, known = {} if cls is given else arguments(given), inspect.signature(cls).parameters
    return cls, name, {key: value for key, value in values.items() if repr(value) != repr(known[key].default)}


def _builds(instance: Any, params: dict[str, Any]) -> bool:
    """Whether a plug-in's class, given these parameters, makes this very object."""
    try:
        return plugins.fingerprint(type(instance)(**params)) == plugins.fingerprint(instance)
    except Exception:
        return False


def _grid(
    settings: ComponentSettings, cls: type, kind: Kind, name: str, params: dict[str, Any], built_in: bool
) -> dict[str, list[Any]]:
    if settings.grid is None:
        default = getattr(cls, "grid", {}) if kind == "method" else {}
        return {key: list(values) for key, values in default.items() if key not in params}
    if kind == "donor" or issubclass(cls, Outside):
        raise InputError(f"{kind}s: {name} cannot be tuned. List it once per setting, each with a label.")
    check_limit("points in a grid", math.prod(map(len, settings.grid.values())), name)
    for key in settings.grid.keys() & settings.params.keys():
        raise InputError(f"{name}: {key} is in both params and grid. Keep one.")
    built = {
        key: [_build(cls, {**params, key: value}, name, built_in) for value in values]
        for key, values in settings.grid.items()
    }
    return {key: [getattr(one, key) for one in built[key]] for key in built} if built_in else settings.grid


def _build(cls: type, params: dict[str, Any], name: str, built_in: bool) -> Any:
    known = inspect.signature(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for key in params.keys() - known.keys():
            raise InputError(f"{name} has no parameter {key!r}. {suggest(key, known) if known else 'It has none.'}")
    try:
        return TypeAdapter(cls).validate_python(params) if built_in else cls(**params)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from None
    except Exception as error:
        raise InputError(f"Cannot build {name}: {type(error).__name__}: {error}") from error

"""The resolver, which makes a checked object of one donor or method as a study writes it."""

import dataclasses
import inspect
import math
import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import islice
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from coldray.core.traits import Traits
from coldray.errors import InputError, suggest
from coldray.limits import LIMITS, check_limit
from coldray.plugins import loader
from coldray.plugins.component import CONTAMINATED, Component, External
from coldray.plugins.component_settings import ComponentSettings
from coldray.plugins.importer import among_its_modules
from coldray.utils.arguments import arguments, plain
from coldray.utils.base_settings import explain
from coldray.utils.extras import require_extra
from coldray.utils.registry import Registry
from coldray.utils.seeds import digest, version_marks

# Ends the name of an object that a study file cannot describe.
IN_PYTHON = " (an object)"
Kind = Literal["donor", "method"]


def resolve(settings: ComponentSettings, kind: Kind, built_ins: Registry[type], objective: str | None) -> Component:
    """Build one donor or method, and check every point of its grid. Without an `objective`, nothing is tuned."""
    cls, name = _identify(settings.name, kind, built_ins)
    if name in built_ins and (extra := Traits.of(cls).extra):
        require_extra(extra, f"{kind}s: {name}")
    with loader.blamed(f"{kind}s: cannot use {name}"), among_its_modules(cls):
        # This comes before anything is called, since a study may name any class at all.
        unbuilt = cls if isinstance(settings.name, str) else settings.name
        if not callable(getattr(unbuilt, "fit", None)) and not issubclass(cls, External):
            raise InputError(f"{kind}s: {name} has no fit method, so it is no {kind}.")
        return _resolve(settings, kind, cls, name, name in built_ins, objective)


def plugin_name(settings: ComponentSettings, built_ins: Registry[type]) -> str | None:
    """The name of a donor or method that is not built in. Nothing is imported."""
    if isinstance(settings.name, str):
        return settings.name.strip() if loader.split_reference(settings.name) else None
    cls = settings.name if isinstance(settings.name, type) else type(settings.name)
    return None if built_ins.name_of(cls) else loader.reference(cls)


def _resolve(
    settings: ComponentSettings, kind: Kind, cls: type, name: str, built_in: bool, objective: str | None
) -> Component:
    params = {**_changed_arguments(settings.name), **settings.params}
    instance = settings.name
    if isinstance(instance, str | type) or settings.params:
        instance = _build(cls, params, name, built_in)
    if built_in:
        params = TypeAdapter(cls).dump_python(
            instance, include=set(params), exclude_none=isinstance(instance, External)
        )

    try:
        grid = _grid(settings, instance, name, params, built_in) if objective else {}
    except InputError as error:
        if kind == "method" or settings.grid is not None:
            raise
        # A donor may have a use of its own for the name.
        warnings.warn(f"{error} It runs untuned.", stacklevel=1)
        grid = {}
    traits = Traits.of(instance)
    label = (settings.label or (name if built_in else cls.__name__)).strip()
    if not label or "/" in label:
        raise InputError(f"{kind}s: the label {label!r} must be some text without a slash.")
    if contaminated := bool(traits.contaminated) or label.endswith(CONTAMINATED):
        # The label is in every output, so no output can lose the warning.
        label = label.removesuffix(CONTAMINATED) + CONTAMINATED
    described = built_in or isinstance(settings.name, str) or _builds(instance, plain(params))
    written = {
        "name": name if described else name + IN_PYTHON,
        "label": None if label == name else label,
        "params": params,
        "grid": settings.grid,
    }
    if isinstance(instance, External):
        state: list[Any] = [[name], []]
    elif built_in:
        state = [[name, dataclasses.asdict(instance)], list(grid.items()), *version_marks(traits.version)]
    else:
        state = [loader.fingerprint(instance, grid)]
    # A grid that the study gives is searched whole, and so is a plug-in's.
    quick = kind == "method" and built_in and bool(grid) and settings.grid is None
    climbed = ["climbed"] if quick else []
    return Component(
        label=label,
        instance=instance,
        traits=traits,
        grid=grid,
        objective=objective if grid else None,
        contaminated=contaminated,
        written={key: value for key, value in written.items() if value or (key == "grid" and value == {})},
        fingerprint=digest(*state, objective if grid else None, *climbed),
        built_in=built_in,
        quick=quick,
        judged=kind == "donor" and bool(objective) and not isinstance(instance, External),
    )


def _identify(given: Any, kind: Kind, table: Registry[type]) -> tuple[type, str]:
    """The class, and its name in a study file."""
    if isinstance(given, str):
        if given.endswith(IN_PYTHON):
            raise InputError(
                f"{kind}s: {given.removesuffix(IN_PYTHON)} ran as a Python object that a study file cannot describe. "
                "Run the study from Python again, which reuses its cells, and use the results that it returns."
            )
        if found := loader.split_reference(given):
            return loader.load_class(*found), given
        if (name := given.strip().lower()) not in table:
            raise InputError(f"{kind}s: {given!r} is no {kind}. {suggest(name, table)}")
        return table[name], name
    is_data = given is None or isinstance(given, bool | int | float | bytes | list | tuple | set | dict | date)
    if is_data and not hasattr(given, "fit"):
        shown = "an empty entry" if given is None else repr(given)[:80]
        raise InputError(f"{kind}s: {shown} is no {kind}. Give a name from `coldray list`, or file.py:Class.")
    cls = given if isinstance(given, type) else type(given)
    return cls, table.name_of(cls) or loader.reference(cls)


def _changed_arguments(given: Any) -> dict[str, Any]:
    """The parameters that an object has away from their defaults."""
    if isinstance(given, str | type):
        return {}
    known = inspect.signature(type(given)).parameters
    return {key: value for key, value in arguments(given).items() if repr(value) != repr(known[key].default)}


def _builds(instance: Any, params: dict[str, Any]) -> bool:
    """Whether a plug-in's class, given these parameters, makes this very object."""
    try:
        return loader.fingerprint(type(instance)(**params)) == loader.fingerprint(instance)
    except Exception:
        return False


def _grid(
    settings: ComponentSettings, instance: Any, name: str, params: dict[str, Any], built_in: bool
) -> dict[str, list[Any]]:
    cls = type(instance)
    grid = _own_grid(cls, name, params) if settings.grid is None else _given_grid(settings, cls, name, params, built_in)
    if grid and not built_in and not _builds(instance, arguments(instance)):
        raise InputError(
            f"{name} cannot be tuned: it cannot be built again from its attributes. Make it a dataclass, "
            "or keep each argument of __init__ unchanged, under its own name."
        )
    return grid


def _given_grid(
    settings: ComponentSettings, cls: type, name: str, params: dict[str, Any], built_in: bool
) -> dict[str, list[Any]]:
    assert settings.grid is not None
    if issubclass(cls, External):
        raise InputError(f"{name} cannot be tuned. List it once per setting, each with a label.")
    check_limit("points in a grid", math.prod(map(len, settings.grid.values())), name)
    for key in settings.grid.keys() & settings.params.keys():
        raise InputError(f"{name}: {key} is in both params and grid. Keep one.")
    built = {
        key: [_build(cls, {**params, key: value}, name, built_in) for value in values]
        for key, values in settings.grid.items()
    }
    return {key: [getattr(one, key) for one in built[key]] for key in built} if built_in else settings.grid


def _own_grid(cls: type, name: str, params: dict[str, Any]) -> dict[str, list[Any]]:
    """A class's `grid`, less the parameters that are fixed."""
    given = Traits.of(cls).grid
    if not isinstance(given, Mapping) or not all(isinstance(values, Iterable) for values in given.values()):
        raise InputError(f"{name}: its grid must give a list of values for each parameter, not {repr(given)[:80]}.")
    most = LIMITS["points in a grid"]
    grid = {key: list(islice(values, most + 1)) for key, values in given.items() if key not in params}
    for key in (key for key in grid if not grid[key]):
        raise InputError(f"{name}: its grid has no value for {key}.")
    check_limit("points in a grid", math.prod(map(len, grid.values())), name)
    return grid


def _build(cls: type, params: dict[str, Any], name: str, built_in: bool) -> Any:
    known = inspect.signature(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for key in params.keys() - known.keys():
            raise InputError(f"{name} has no parameter {key!r}. {suggest(key, known) if known else 'It has none.'}")
    try:
        return TypeAdapter(cls).validate_python(params) if built_in else cls(**params)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot build {name}: {type(error).__name__}: {error}") from error

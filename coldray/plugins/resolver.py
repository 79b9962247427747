"""The resolver, which makes a checked object of one donor or method as a study writes it."""

import dataclasses
import inspect
import math
from collections.abc import Collection, Mapping
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from coldray.core.traits import Traits
from coldray.donors import DONORS
from coldray.errors import InputError, suggest
from coldray.limits import check_limit
from coldray.methods import METHODS
from coldray.plugins import loader
from coldray.plugins.component import CONTAMINATED, Component, External
from coldray.plugins.component_settings import ComponentSettings
from coldray.plugins.external import EXTERNAL_DONORS, EXTERNAL_METHODS
from coldray.plugins.importer import among_its_modules
from coldray.utils.arguments import arguments, plain
from coldray.utils.base_settings import explain
from coldray.utils.extras import require_extra
from coldray.utils.registry import Registry
from coldray.utils.seeds import digest, version_marks

Kind = Literal["donor", "method"]
BUILT_IN: dict[Kind, Registry[type]] = {"donor": DONORS | EXTERNAL_DONORS, "method": METHODS | EXTERNAL_METHODS}
# Ends the name of an object that a study file cannot describe.
_IN_PYTHON = " (an object)"


def resolve(settings: ComponentSettings, kind: Kind, objective: str | None) -> Component:
    """Build one donor or method, and check every point of its grid. Without an `objective`, nothing is tuned."""
    cls, name = _identify(settings.name, kind)
    if name in BUILT_IN[kind] and (extra := Traits.of(cls).extra):
        require_extra(extra, f"{kind}s: {name}")
    with loader.blamed(f"{kind}s: cannot use {name}"):
        # This comes before anything is called, since a study may name any class at all.
        unbuilt = cls if isinstance(settings.name, str) else settings.name
        if not callable(getattr(unbuilt, "fit", None)) and not issubclass(cls, External):
            raise InputError(f"{kind}s: {repr(settings.name)[:200]} is no {kind}, since it has no fit method.")
        with among_its_modules(cls):
            return _resolve(settings, kind, cls, name, objective)


def plugin_name(given: Any, kind: Kind) -> str | None:
    """The name of a donor or method that is not built in. Nothing is imported."""
    if isinstance(given, str):
        return given.strip() if loader.split_reference(given) else None
    name = _identify(given, kind)[1]
    return None if name in BUILT_IN[kind] else name


def _resolve(settings: ComponentSettings, kind: Kind, cls: type, name: str, objective: str | None) -> Component:
    instance, built_in, external = settings.name, name in BUILT_IN[kind], issubclass(cls, External)
    params = {**_changed_arguments(instance), **settings.params}
    if isinstance(instance, str | type) or settings.params:
        instance = _build(cls, params, name, built_in)
    if built_in:
        params = TypeAdapter(cls).dump_python(instance, include=set(params), exclude_none=external)
    grid = _grid(settings, cls, name, params, built_in) if objective else {}
    if grid and not built_in and not _builds(instance, arguments(instance)):
        raise InputError(
            f"{name} cannot be tuned: it cannot be built again from its attributes. Make it a dataclass, "
            "or keep each argument of __init__ unchanged, under its own name."
        )
    traits = Traits.of(instance)
    label = (settings.label or (name if built_in else cls.__name__)).strip()
    if not label or "/" in label:
        raise InputError(f"{kind}s: the label {label!r} must be some text without a slash.")
    if traits.contaminated:
        # The label is in every output, so no output can lose the warning.
        label = label.removesuffix(CONTAMINATED) + CONTAMINATED
    described = built_in or isinstance(settings.name, str) or _builds(instance, plain(params))
    written = {
        "name": name if described else name + _IN_PYTHON,
        "label": None if label == name else label,
        "params": params,
        "grid": settings.grid,
    }
    if external:
        state: list[Any] = [[name], []]
    elif built_in:
        state = [[name, dataclasses.asdict(instance)], list(grid.items()), *version_marks(traits.version)]
    else:
        state = [loader.fingerprint(instance, grid)]
    # A grid that the study gives is searched whole, and so is a plug-in's.
    quick = kind == "method" and built_in and bool(grid) and settings.grid is None
    return Component(
        label=label,
        instance=instance,
        traits=traits,
        grid=grid,
        objective=objective if grid else None,
        contaminated=label.endswith(CONTAMINATED),
        written={key: value for key, value in written.items() if value or (key == "grid" and value == {})},
        fingerprint=digest(*state, objective if grid else None, *(["climbed"] if quick else [])),
        built_in=built_in,
        quick=quick,
        judged=kind == "donor" and bool(objective) and not external,
    )


def _identify(given: Any, kind: Kind) -> tuple[type, str]:
    """The class, and its name in a study file."""
    if not isinstance(given, str):
        cls = given if isinstance(given, type) else type(given)
        return cls, BUILT_IN[kind].name_of(cls) or loader.reference(cls)
    if given.endswith(_IN_PYTHON):
        raise InputError(
            f"{kind}s: {given.removesuffix(_IN_PYTHON)} ran as a Python object that a study file cannot describe. "
            "Run the study from Python again, which reuses its cells, and use the results that it returns."
        )
    if found := loader.split_reference(given):
        return loader.load_class(*found), given
    if (name := given.strip().lower()) not in BUILT_IN[kind]:
        raise InputError(f"{kind}s: {given!r} is no {kind}. {suggest(name, BUILT_IN[kind])}")
    return BUILT_IN[kind][name], name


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
    settings: ComponentSettings, cls: type, name: str, params: dict[str, Any], built_in: bool
) -> dict[str, list[Any]]:
    """The grid that the study gives, or else the class's own, less the parameters that are fixed."""
    given = Traits.of(cls).grid if settings.grid is None else settings.grid
    if not isinstance(given, Mapping) or not all(isinstance(one, Collection) and len(one) for one in given.values()):
        raise InputError(f"{name}: its grid must give a list of values for each parameter, not {repr(given)[:80]}.")
    open_keys = [key for key in given if settings.grid or key not in params]
    check_limit("points in a grid", math.prod(len(given[key]) for key in open_keys), name)
    if settings.grid is None:
        return {key: list(given[key]) for key in open_keys}
    if issubclass(cls, External):
        raise InputError(f"{name} cannot be tuned. List it once per setting, each with a label.")
    for key in given.keys() & settings.params.keys():
        raise InputError(f"{name}: {key} is in both params and grid. Keep one.")
    built = {key: [_build(cls, {**params, key: value}, name, built_in) for value in given[key]] for key in given}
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

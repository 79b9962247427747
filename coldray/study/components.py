"""From a study's donors and methods, as written, to checked objects."""

import dataclasses
import inspect
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from coldray import __version__
from coldray.core.arguments import arguments, plain
from coldray.core.seeding import digest
from coldray.core.training import Size
from coldray.donors import DONORS
from coldray.errors import InputError, suggest
from coldray.limits import check_limit
from coldray.methods import METHODS
from coldray.methods.tuning import Tuned
from coldray.study import plugins
from coldray.study.outside import DonorScoresFile, FactorsFile, Outside, ScoresFile
from coldray.study.settings import ComponentSettings, Study, explain

NO_DONOR = "none"
CONTAMINATED = " (contaminated)"
# Ends the name of an object that a study file cannot describe.
IN_PYTHON = " (an object)"
OUTSIDE = ("scores_file", "factors_file")
BUILT_IN: dict[str, dict[str, type]] = {
    "donor": {**DONORS, "factors_file": FactorsFile, "scores_file": DonorScoresFile},
    "method": {**METHODS, "scores_file": ScoresFile},
}
Kind = Literal["donor", "method"]


@dataclass(frozen=True, eq=False)
class Component:
    """A donor or a method, ready to fit. `written` is how a study file says it."""

    label: str
    instance: Any
    grid: dict[str, list[Any]]
    objective: str
    written: dict[str, Any]
    fingerprint: str

    @property
    def needs_donor(self) -> bool:
        return bool(getattr(self.instance, "needs_donor", True))

    @property
    def outside(self) -> bool:
        """Whether files stand in for a model."""
        return isinstance(self.instance, Outside)

    @property
    def contaminated(self) -> bool:
        return self.label.endswith(CONTAMINATED)

    def shipped(self, *, tuned: bool = True) -> bytes:
        """What a worker fits."""
        runnable = Tuned(self.instance, self.grid, self.objective) if self.grid and tuned else self.instance
        return plugins.ship(runnable, self.instance)

    def memory(self, size: Size) -> int:
        """The bytes that it says it needs, beyond what any task takes."""
        return int(self.instance.memory(size)) if callable(getattr(self.instance, "memory", None)) else 0


@dataclass(frozen=True, eq=False)
class Entry:
    """A method with the donor that it draws on, if any: one row of the leaderboard."""

    donor: Component | None
    method: Component

    @property
    def key(self) -> tuple[str, str]:
        return self.donor.label if self.donor else NO_DONOR, self.method.label

    @cached_property
    def fingerprint(self) -> str:
        """It covers coldray's version, since an upgrade may correct a number."""
        return digest(__version__, [component.fingerprint for component in self.components])

    @property
    def components(self) -> list[Component]:
        return [self.donor, self.method] if self.donor else [self.method]


def list_entries(study: Study) -> tuple[list[Entry], Entry]:
    """Every entry of a study, and its baseline, which is added if the methods lack it."""
    donors = [resolve(settings, "donor", study) for settings in study.donors]
    methods = [resolve(settings, "method", study) for settings in study.methods]
    for kind, components in (("donors", donors), ("methods", methods)):
        labels = [component.label for component in components]
        for label in labels:
            if labels.count(label) > 1 or (kind, label) == ("donors", NO_DONOR):
                raise InputError(f"{kind}: the name {label!r} is taken. Give each entry a label of its own.")
    name = study.baseline.rpartition("/")[2].lower()
    if name in METHODS and name not in [method.label.lower() for method in methods]:
        methods.insert(0, resolve(ComponentSettings(name=name), "method", study))
    entries = [Entry(donor, m) for m in methods for donor in (donors if m.needs_donor else [None])]
    return entries, entries[find_entry(study.baseline, [entry.key for entry in entries], "baseline")]


def short_name(name: str) -> str:
    """`donor/method`, or the method alone where it has no donor."""
    return name.removeprefix(f"{NO_DONOR}/")


def find_entry(name: str, keys: list[tuple[str, str]], what: str) -> int:
    """The place of `donor/method`, or of a bare method where that is unambiguous."""
    names = [f"{donor}/{method}" for donor, method in keys]
    if name in names:
        return names.index(name)
    spellings = [(full, full.replace(CONTAMINATED, ""), key[1]) for full, key in zip(names, keys, strict=True)]
    for fold in (str, str.lower):
        found = [i for i in range(len(keys)) if fold(name.strip()) in map(fold, spellings[i])]
        if len(found) == 1:
            return found[0]
    if found:
        raise InputError(f"{what}: {name!r} ran with several donors. Say {' or '.join(names[i] for i in found)}.")
    choices = names if "/" in name else [method for _, method in keys]
    raise InputError(f"{what}: the study has no {name!r}. {suggest(name, choices)}")


def resolve(settings: ComponentSettings, kind: Kind, study: Study) -> Component:
    """Build one donor or method, and check every point of its grid."""
    cls, name, given = _identify(settings.name, kind)
    built_in = name in BUILT_IN[kind]
    params = {**given, **settings.params}
    instance = settings.name
    if isinstance(instance, str | type) or settings.params:
        instance = _build(cls, params, name, built_in)
    if not callable(getattr(instance, "fit", None)) and not isinstance(instance, Outside):
        raise InputError(f"{kind}s: {name} has no fit method, so it is no {kind}.")
    if built_in:
        params = TypeAdapter(cls).dump_python(instance, include=set(params), exclude_none=name in OUTSIDE)

    grid = _grid(settings, cls, kind, name, params, built_in) if study.tune else {}
    label = (settings.label or (name if built_in else cls.__name__)).strip()
    if not label or "/" in label:
        raise InputError(f"{kind}s: the label {label!r} must be some text without a slash.")
    if getattr(instance, "contaminated", False):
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
        objective=study.objective,
        written={key: value for key, value in written.items() if value or (key == "grid" and value == {})},
        fingerprint=digest(state, list(grid.items()), study.objective if grid else None),
    )


def _identify(given: Any, kind: Kind) -> tuple[type, str, dict[str, Any]]:
    """The class, its name in a study file, and the parameters that an object has away from their defaults."""
    table = BUILT_IN[kind]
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
    name = next((name for name, known in table.items() if known is cls), None) or plugins.reference(cls)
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

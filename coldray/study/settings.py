"""The study: every setting that a study file can hold."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from coldray.core.parameters import NonNegative
from coldray.core.settings import Settings
from coldray.data.settings import DataSettings
from coldray.errors import InputError
from coldray.limits import check_limit
from coldray.metrics.names import parse_objective
from coldray.splitting.settings import SplitSettings

DEFAULT_METHODS = (
    *("random", "grouped_most_popular", "grouped_most_popular_pers", "knn_score_avg", "linmap"),
    *(
        "stacking_plus",
        "content_knn",
        "kernel_ridge",
        "ensemble",
    ),
)


def _as_list(given: Any) -> Any:
    single = isinstance(given, str | dict) or not isinstance(given, Iterable)
    return [given] if single else list(given)


class ComponentSettings(Settings):
    """A donor or a method. `name` is a built-in's name, `file.py:Class`, `module:Class` or an object."""

    name: Any
    label: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], BeforeValidator(_as_list), Field(min_length=1)]] | None = None


def _as_components(given: Any) -> Any:
    return [one if isinstance(one, dict | ComponentSettings) else {"name": one} for one in _as_list(given)]


Components = Annotated[list[ComponentSettings], BeforeValidator(_as_components), Field(min_length=1)]
AtLeastOne = Annotated[int, Field(ge=1)]


class Study(Settings):
    """What to run, on which data, and how to judge it."""

    data: DataSettings
    split: SplitSettings = SplitSettings()
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(min_length=1)] = [0, 1, 2]
    repeats: AtLeastOne = 1
    donors: Components = [ComponentSettings(name="als")]
    methods: Components = [ComponentSettings(name=name) for name in DEFAULT_METHODS]
    tune: bool = True
    baseline: str = "grouped_most_popular_pers"
    metric: str = "ndcg@10"
    tune_metric: str | None = None
    ks: Annotated[list[AtLeastOne], BeforeValidator(_as_list), Field(min_length=1)] = [1, 5, 10]
    target: Literal["population", "macro"] | dict[str, NonNegative] = "population"
    max_users: AtLeastOne | None = None
    calibration: Annotated[list[Literal["platt", "isotonic"]], BeforeValidator(_as_list)] = []
    auc_pooled: bool = False

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, given: Any) -> Any:
        if isinstance(given, Iterable) and not isinstance(given, str):
            check_limit("seeds", len(given) if isinstance(given, range) else len(given := list(given)), "seeds")
            return given
        if not str(given).isdecimal() or not int(given):
            raise ValueError(f"{given!r} is neither a count above zero nor a list of seeds")
        check_limit("seeds", int(given), "seeds")
        return range(int(given))

    @field_validator("seeds", "calibration")
    @classmethod
    def _each_once(cls, given: list[Any]) -> list[Any]:
        return sorted(set(given))

    @field_validator("metric", "tune_metric")
    @classmethod
    def _known_metric(cls, given: str | None) -> str | None:
        return None if given is None else parse_objective(given)[0]

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        check_limit("repeats", self.repeats, "repeats")
        check_limit("donors", len(self.donors), "donors")
        check_limit("methods", len(self.methods), "methods")
        check_limit("cutoffs in ks", len(self.cutoffs), "ks")
        check_limit("ranks in a cutoff k", max(*self.cutoffs, parse_objective(self.objective)[1] or 1), "ks")
        return self

    @property
    def cutoffs(self) -> tuple[int, ...]:
        """The ks, joined by that of the study's metric."""
        return tuple(sorted({*self.ks, parse_objective(self.metric)[1] or self.ks[0]}))

    @property
    def objective(self) -> str:
        """The metric that tuning maximises."""
        return self.tune_metric or self.metric

    @property
    def splits(self) -> list[tuple[int, int]]:
        """Every (seed, fold)."""
        return [(seed, fold) for seed in self.seeds for fold in range(self.split.folds_per_seed)]


def validate_study(given: dict[str, Any]) -> Study:
    """The study that a mapping describes, or one message about its first fault."""
    try:
        return Study.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """Pydantic's most specific complaint, with the key that it is about."""
    fault = max(error.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
    # The names of a union's members appear in the location too, but are no keys.
    keys = [str(key) for key in fault["loc"] if "[" not in str(key) and key not in ("TableFile", "int", "str")]
    where = ".".join(keys) or "study"
    if fault["type"] == "missing":
        return f"{where} is required."
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
        message = message if message.startswith(where) else f"{where}: {message}"
        return message if message.endswith((".", "?")) else message + "."
    if fault["type"] in ("model_type", "dict_type"):
        return f"{where}: must hold keys and values, not {repr(fault['input'])[:80]}."
    return f"{where}: {fault['msg'].replace('Input should', 'must')}, not {repr(fault['input'])[:80]}."

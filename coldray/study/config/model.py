"""The study: every setting that a study file can hold."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, create_model, field_validator, model_validator

from coldray.errors import InputError, suggest
from coldray.ingest.data_settings import DataSettings
from coldray.limits import check_limit
from coldray.methods import DEFAULT_METHODS
from coldray.metrics.metric import Metric
from coldray.metrics.names import find_objective, study_metrics
from coldray.plugins.component_settings import Components, ComponentSettings
from coldray.trials.discovery import DEFAULT_SCENARIO, SCENARIOS
from coldray.trials.split_settings import SplitSettings
from coldray.utils.base_settings import Settings, as_list, explain
from coldray.utils.constraints import NonNegative
from coldray.utils.default_metric import DEFAULT_METRIC

AtLeastOne = Annotated[int, Field(ge=1)]


class Study(Settings):
    """What to run, on which data, and how to judge it. A scenario's own settings stand under its name."""

    model_config = ConfigDict(extra="allow")

    data: DataSettings
    """The two tables, and the meaning of their columns."""
    scenario: str = DEFAULT_SCENARIO
    """The question: `cold` ranks hidden items, `launch` replays later ones, and `warmup` reveals their users."""
    split: SplitSettings = SplitSettings()
    """Which items are hidden, and how. The default is five folds."""
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(min_length=1)] = [0, 1, 2]
    """A count or a list. Each seed draws other splits. The default is 3 in `cold`, and otherwise 1."""
    repeats: AtLeastOne = 1
    """Training seeds per split."""
    donors: Components = [ComponentSettings(name="als")]
    """The recommenders that are trained on warm items."""
    methods: Components = [ComponentSettings(name=name) for name in DEFAULT_METHODS]
    """The ways to score new items from their content. `coldray list` stars the defaults of all but a launch."""
    tune: bool = True
    """Choose parameters on each split's validation items."""
    weigh_features: bool | None = None
    """Learn how much each feature counts. The default is that of `tune`."""
    tune_donors: bool | None = None
    """Choose each donor's parameters on held-out warm interactions. The default is that of `tune`."""
    ablate: bool = False
    """Also run every method without each feature in turn."""
    baseline: str = "grouped_most_popular_pers"
    """The entry to beat, as `method` or `donor/method`. It always runs. In a launch, `rules` is the better rule."""
    metric: str = DEFAULT_METRIC
    """What decides the verdict, such as `ndcg@10`, `recall@20` or `auc`."""
    tune_metric: str | None = None
    """What tuning maximises. The default is `metric`."""
    ks: Annotated[list[AtLeastOne], BeforeValidator(as_list), Field(min_length=1)] = [1, 5, 10]
    """The list lengths at which metrics are measured."""
    target: Literal["population", "macro"] | dict[str, NonNegative] = "population"
    """How item metrics weigh the strata: `population`, `macro`, or weights by bucket name or by category."""
    max_users: AtLeastOne | None = None
    """Evaluate a sample of so many users in each split. The default is all."""
    exact_search_up_to: Annotated[int, Field(ge=0)] = 200_000
    """With more distinct warm contents than this, neighbours are searched approximately."""
    calibration: Annotated[list[Literal["platt", "isotonic"]], BeforeValidator(as_list)] = []
    """The ways to turn scores into probabilities that are tried."""
    auc_pooled: bool = False
    """Also compute one AUC over all pairs of a user and an item."""
    examples: Literal["titles", "user_ids", "none"] = "titles"
    """What the report's examples show: items' titles, users' ids too, or nothing."""
    cell_timeout: Annotated[float, Field(gt=0, le=10**8, strict=True)] | None = None
    """Seconds after which a cell, or a donor's fit, is ended and fails."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *scenario_sections()]

    @field_validator("scenario")
    @classmethod
    def _known_scenario(cls, given: str) -> str:
        if (name := given.strip().lower()) not in SCENARIOS:
            raise ValueError(f"{given!r} is no scenario. {suggest(name, SCENARIOS)}")
        return name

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
        return None if given is None else find_objective(given).name

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        check_limit("repeats", self.repeats, "repeats")
        check_limit("donors", len(self.donors), "donors")
        check_limit("methods", len(self.methods), "methods")
        check_limit("cutoffs in ks", len(self.cutoffs), "ks")
        check_limit("ranks in a cutoff k", max(*self.cutoffs, find_objective(self.objective).k or 1), "ks")
        return self

    @property
    def cutoffs(self) -> tuple[int, ...]:
        """The ks, joined by that of the study's metric."""
        return tuple(sorted({*self.ks, find_objective(self.metric).k or self.ks[0]}))

    @property
    def weighs_features(self) -> bool:
        return self.tune if self.weigh_features is None else self.weigh_features

    @property
    def objective(self) -> str:
        """The metric that tuning maximises."""
        return self.tune_metric or self.metric

    @property
    def tunes_donors(self) -> bool:
        return self.tune if self.tune_donors is None else self.tune_donors

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """All that is measured."""
        return study_metrics(self.cutoffs, [self.metric, "auc_pooled"] if self.auc_pooled else [self.metric])

    @property
    def section(self) -> Settings | None:
        """The settings of the study's scenario, if it has any of its own."""
        if (section := SCENARIOS[self.scenario].Section) is None:
            return None
        try:
            return section.model_validate((self.model_extra or {}).get(self.scenario) or {})
        except ValidationError as error:
            raise InputError(explain(error, within=self.scenario)) from None


def scenario_sections() -> dict[str, type[Settings]]:
    """The class of each scenario's own settings, by the scenario's name."""
    return {name: scenario.Section for name, scenario in SCENARIOS.items() if scenario.Section}


def with_sections() -> type[Study]:
    """A class like `Study` in which the scenarios' sections are fields too, so that it has the type of every key."""
    return _with_fields(*scenario_sections().items())


@cache
def _with_fields(*sections: tuple[str, type[Settings]]) -> type[Study]:
    fields: dict[str, Any] = {name: (one | None, Field(None, description=one.__doc__)) for name, one in sections}
    return create_model("Study", __base__=Study, __doc__=Study.__doc__, **fields)


def validate_study(given: dict[str, Any]) -> Study:
    """The study that a mapping describes, or one message about its first fault."""
    try:
        return Study.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error)) from None

"""The `launch` section of a study."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from coldray.errors import InputError
from coldray.limits import check_limit
from coldray.trials.durations import duration_text
from coldray.trials.scenario import ScenarioConfig
from coldray.utils.base_settings import Settings, as_list

_USUAL_SLOTS = (1, 2)
AtLeastOne = Annotated[int, Field(ge=1, strict=True)]


class LaunchSettings(Settings):
    """How time is cut into windows and visits, and how many places of the whole list new items are tried in."""

    windows: AtLeastOne | None = None
    """The number of tested windows. The default is 6."""
    cutoffs: Annotated[list[int | float | str], Field(min_length=3)] | None = None
    """In its place, three or more times, with a window between each two. The first window only validates."""
    slots: Annotated[list[AtLeastOne], BeforeValidator(as_list)] | None = None
    """The numbers of places in the whole list to try new items in. The default is 1 and 2."""
    gap: str = "30 minutes"
    """A longer pause between two events of a user ends a visit."""
    delay: str = "0 days"
    """How long an event takes to reach the ranker, such as `1 day` for a nightly batch."""
    visits: AtLeastOne | Literal["all"] = 2_000
    """The size of the seeded sample of visits, for each window and list, or `all`."""

    @field_validator("gap", "delay", mode="before")
    @classmethod
    def _duration(cls, given: Any) -> str:
        return duration_text(given, least=0)

    @field_validator("visits", mode="before")
    @classmethod
    def _count_or_all(cls, given: Any) -> Any:
        if (typed := str(given).strip().lower()) != "all" and not (typed.isdecimal() and int(typed)):
            raise ValueError(f"{given!r} is neither a count above zero nor `all`")
        return typed if typed == "all" else int(typed)

    @field_validator("cutoffs", mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        if given is None:
            return None
        cutoffs = [one.isoformat() if isinstance(one, date) else one for one in as_list(given)]
        if len(cutoffs) < 3:
            raise ValueError("give at least three. There is a window between each two, and the first only validates")
        return cutoffs

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if self.windows and self.cutoffs:
            raise ValueError("give windows or cutoffs, not both")
        check_limit("windows", self.windows or len(self.cutoffs or ()) - 2, "launch")
        return self


def slots_of(config: ScenarioConfig) -> tuple[int, ...]:
    """The numbers of places to try, checked against the length of the list."""
    check_limit("places in a whole list", config.k, "metric")
    if config.section.slots is None:
        return tuple(places for places in _USUAL_SLOTS if places <= config.k)
    if (most := max(config.section.slots, default=0)) > config.k:
        raise InputError(
            f"launch.slots: {most} is more than the {config.k} places of the whole list, which is as long as the k of "
            f"the study's metric. Lower it, or set a metric such as ndcg@{most}."
        )
    return tuple(sorted(set(config.section.slots)))

"""The `split` section of a study."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from coldray.errors import suggest
from coldray.ingest.data_settings import GroupSettings
from coldray.limits import check_limit
from coldray.trials.design import Design
from coldray.trials.durations import duration_text, microseconds
from coldray.utils.base_settings import Settings
from coldray.utils.constraints import NonNegative, Share

# The keys that only some kinds of split have. `scenarios/cold/kinds.py` draws each kind.
_KEYS = {
    "kfold": ("folds", "validation", "stratify", "group"),
    "holdout": ("test", "validation", "allocation", "spreads", "min_per_stratum", "stratify", "group"),
    "temporal": ("cutoff", "horizon", "folds", "validation", "stratify", "group"),
    "file": ("path",),
}


def _name_as_group(given: Any) -> Any:
    return given if given is None or isinstance(given, dict | GroupSettings) else {"column": given}


class SplitSettings(Settings):
    """Which items are hidden, and how."""

    kind: str = "kfold"
    """`kfold` tests each item once, `holdout` a share, `temporal` the latest, and `file` those that you list."""
    folds: Annotated[int, Field(ge=2)] = 5
    """For `kfold` and `temporal`: the folds of each seed."""
    validation: Share = 0.1
    """The share of the eligible items that methods are tuned on."""
    buckets: Annotated[int, Field(ge=1)] = 5
    """The number of popularity quantiles."""
    min_interactions: Annotated[int, Field(ge=1)] = 1
    """Only items with this many users can be cold."""
    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """For `holdout`: the share of the eligible items that is tested."""
    allocation: Literal["proportional", "equal", "neyman"] = "proportional"
    """For `holdout`: how the test items are shared out among the strata."""
    spreads: dict[str, NonNegative] | None = None
    """For `neyman`: a spread for every bucket, or for every category. The default is from a pilot."""
    min_per_stratum: Annotated[int, Field(ge=1)] = 2
    """For `equal` and `neyman`: the fewest test items of a stratum."""
    cutoff: int | float | str | None = None
    """For `temporal`: a date or time, or the share of items that are to be new."""
    horizon: str | None = None
    """For `temporal`: count labels only this long after an item appears, as in `30` (days) or `12 hours`."""
    path: str | None = None
    """For `file`: a table of `item_id` and `role`, which is warm, validation, test or excluded."""
    stratify: Literal["separate", "joint"] | None = None
    """`joint` also evens out each bucket and category together, which flatters content."""
    group: Annotated[GroupSettings | None, BeforeValidator(_name_as_group)] = None
    """A column of the items. Items that share a value, as variants of a product do, share a role."""

    @staticmethod
    def kinds() -> list[str]:
        return list(_KEYS)

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, given: str) -> str:
        if given not in _KEYS:
            raise ValueError(f"{given!r} is no kind of split. {suggest(given, _KEYS)}")
        return given

    @field_validator("cutoff", "path", mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        if isinstance(given, date | datetime):
            return given.isoformat()
        return given if given is None or isinstance(given, int | float) else str(given)

    @field_validator("horizon", mode="before")
    @classmethod
    def _duration(cls, given: Any) -> str | None:
        return None if given is None else duration_text(given)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for key in sorted(self.model_fields_set - set(self.keys)):
            kinds = " or ".join(name for name, keys in _KEYS.items() if key in keys)
            raise ValueError(f"{key} has no meaning in a {self.kind} split, only in kind: {kinds}")
        for key, value in (("cutoff", self.cutoff), ("path", self.path)):
            if key in self.keys and value is None:
                raise ValueError(f"a {self.kind} split needs a {key}")
        if self.design.at_random and self.design.share + self.validation >= 1:
            raise ValueError("the test and validation shares leave no warm item")
        if self.spreads is not None and self.allocation != "neyman":
            raise ValueError("spreads has a meaning only with allocation: neyman")
        if self.allocation != "proportional" and (self.stratify == "separate" or self.group):
            other = "group" if self.group else "stratify: separate"
            raise ValueError(
                f"allocation: {self.allocation} fixes each stratum's count, which {other} cannot. Drop one"
            )
        check_limit("folds", self.folds, "split.folds")
        check_limit("buckets", self.buckets, "split.buckets")
        return self

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that have a meaning for this kind."""
        return ("kind", *_KEYS[self.kind], "buckets", "min_interactions")

    @property
    def design(self) -> Design:
        """How the splits of this kind relate to each other."""
        match self.kind:
            case "holdout":
                return Design("draws", 1, self.test, self.kind, at_random=True)
            case "file":
                return Design("fixed", 1, 1.0, self.kind)
        return Design("folds", self.folds, 1 / self.folds, self.kind, at_random=self.kind == "kfold")

    @property
    def horizon_microseconds(self) -> int | None:
        return None if self.horizon is None else microseconds(self.horizon)

    def written(self) -> dict[str, Any]:
        """These settings as a study file holds them."""
        written = self.model_dump()
        return {key: written[key] for key in self.keys}


def of_other_kinds(key: str, kind: Any) -> bool:
    """Whether this is a key that only other kinds of split have."""
    having = [name for name, keys in _KEYS.items() if key in keys]
    return bool(having) and kind not in having

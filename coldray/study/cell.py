"""A cell: the outcome of one (seed, fold, repeat, donor, method)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from coldray.utils.measures import ArrayKey, Measures

Status = Literal["ok", "skipped", "failed"]
# What a method in a contest earned on the validation items.
VALIDATION_VALUE = ArrayKey.of("contest", "value", {"on": ["validation"]})
# The share of a user's top items that another user gets too.
OVERLAP = ArrayKey.of("top", "overlap", {"between": ["users"]})


def winner_key(methods: Sequence[str]) -> ArrayKey:
    """The key under which a contest's cell has 1 for the method that won."""
    return ArrayKey.of("contest", "winner", {"method": methods})


class CellKey(NamedTuple):
    """Which cell this is. `fingerprint` covers its donor's and method's code, parameters and files."""

    seed: int
    fold: int
    repeat: int
    donor: str
    method: str
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Cell:
    """`measures` is what the trial's tasks gave, and is empty unless the status is ok.

    One that is ok has a `reason` only if a part of it is missing, and it then runs again. The last three
    fields are what serving it would cost, as `study/serving_costs.py` measures that.
    """

    key: CellKey
    status: Status
    reason: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    calibration: dict[str, Any] = field(default_factory=dict)
    measures: Measures = field(default_factory=dict)
    donor_seconds: float = 0.0
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    node: str = ""
    item_seconds: float = math.nan
    size_bytes: float = math.nan
    vector_width: float = math.nan

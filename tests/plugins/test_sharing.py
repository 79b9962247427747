"""No fit can change what another one reads."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pytest

from coldray import InputError
from coldray.testing import check_method
from tests.support import quick

CONTENT = ("narrow", "norms", "features.data", "features.indices", "wide.data", "categories.data")
SHARED = (
    *("warm.popularity", "warm.interactions.data", "warm.interactions.indices", "validation.users"),
    *(f"{whose}.content.{array}" for whose in ("warm", "validation") for array in CONTENT),
)


@dataclass(frozen=True)
class Writes:
    array: str
    needs_donor = False

    def fit(self, train, rng):
        attrgetter(self.array)(train)[...] = 0
        return lambda cold: np.zeros((train.warm.users, len(cold)))


def test_every_shared_or_cached_array_is_read_only(tables):
    methods = [{"name": Writes(array), "label": array} for array in SHARED]
    cells = quick(tables, methods=methods, folds=2, category="genres").cells().set_index("method").loc[list(SHARED)]
    assert cells.index[~cells["reason"].str.contains("read-only")].tolist() == []


def test_check_method_catches_a_write_to_a_cached_array():
    with pytest.raises(AssertionError, match="copy one before changing it"):
        check_method(Writes("warm.popularity"))


class WritesWhenServing:
    needs_donor = False

    def fit(self, train, rng):
        if len(train.warm.content) > 200:
            train.warm.weights.data[:] = 0
        return lambda cold: np.zeros((train.warm.users, len(cold)))


def test_inputs_are_read_only_in_predict_too(tables):
    results = quick(tables, methods=[WritesWhenServing()], folds=2)
    assert set(results.cells()["status"]) == {"ok"}
    with pytest.raises(InputError, match="read-only"):
        results.predict(tables[1].head(3).assign(item_id=["x", "y", "z"]), method="WritesWhenServing")

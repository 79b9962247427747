"""A study's stored cells, laid out by entry, split and repeat."""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from coldray.core.traits import Traits
from coldray.methods import METHODS
from coldray.metrics.metric import Metric
from coldray.metrics.names import names_of
from coldray.metrics.spec import SIZES
from coldray.metrics.sums import Sums
from coldray.plugins.entries import NO_DONOR, find_entry, short_name
from coldray.results.cell_store import CellStore
from coldray.results.manifest import Manifest
from coldray.results.shards import JSON, KEY, SCALARS
from coldray.utils.measures import ArrayKey
from coldray.utils.phrases import plural

T = TypeVar("T")
_FRAME = [*list(KEY)[:-1], "status", "reason", "node", *SIZES, "donor_seconds", "fit_seconds", "score_seconds", *JSON]
# The most numbers of one statistic of one entry that are worked on at once.
_BLOCK_NUMBERS = 4_000_000


class Cells:
    """The cells of the manifest's study, as one `task` measured them. One that is not stored is `missing`.

    Seeds that all test the same items are laid out as repeats of each split.
    """

    def __init__(self, manifest: Manifest, stored: CellStore, task: str) -> None:
        self.manifest, self.spec, self.stored, self.task = manifest, manifest.spec, stored, task
        self.entries = [(entry.donor, entry.method) for entry in manifest.entries]
        self._keys = manifest.keys()
        self.splits = manifest.design.folds * (len(manifest.seeds) if manifest.design.seeds_draw else 1)
        if not manifest.design.seeds_draw:
            places = {entry: place for place, entry in enumerate(self.entries)}
            self._keys.sort(key=lambda key: (places[key.donor, key.method], key.fold))
        rows = np.array([stored.rows.get(key, -1) for key in self._keys])
        self._rows = rows.reshape(len(self.entries), self.splits, -1)
        self._sizes = stored.gather(rows, ArrayKey.of(task, "size", {"of": SIZES}))
        self.ok = ~np.isnan(self._sizes[:, 0]).reshape(self._rows.shape)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One row per cell, without its arrays."""
        rows = self._rows.ravel()
        stored = self.stored.table.select([*SCALARS, *JSON]).to_pandas().reindex(rows).reset_index(drop=True)
        stored = stored.fillna({"status": "missing", "reason": "", "node": "", **dict.fromkeys(JSON, "{}")})
        for name in JSON:
            stored[name] = [json.loads(text) for text in stored[name]]
        unmeasured = (stored["status"] == "ok") & ~self.ok.ravel()
        stored.loc[unmeasured, ["status", "reason"]] = "skipped", "no user of this split has a label in this task"
        sizes = pd.DataFrame(np.nan_to_num(self._sizes).astype(np.int64), columns=SIZES)
        sizes = sizes[rows >= 0].reindex(sizes.index)
        return pd.concat([pd.DataFrame(self._keys, columns=list(KEY)), stored, sizes], axis=1)[_FRAME]

    def scalars(self, name: str, entry: int) -> np.ndarray:
        """One stored number of each of an entry's cells that has a result."""
        return self.stored.table[name].to_numpy()[self._rows[entry][self.ok[entry]]]

    @property
    def measured(self) -> list[int]:
        """The entries that have a result."""
        return np.flatnonzero(self.ok.any(axis=(1, 2))).tolist()

    @cached_property
    def candidates(self) -> np.ndarray:
        """The number of candidates in each split that has a result."""
        by_cell = self._sizes[:, SIZES.index("candidates")].reshape(self.ok.shape)
        return np.fmax.reduce(by_cell, axis=(0, 2))[self.ok.any(axis=(0, 2))]

    @property
    def among(self) -> str:
        """As in "among 70 candidates", without which a ranking metric means little. It needs a result."""
        about = "about " if np.ptp(self.candidates) else ""
        return f"among {about}{plural(self.candidates.mean(), 'candidate')}"

    def donors_of(self, entry: int) -> list[str]:
        """Those that an entry is set beside: its own, or else all."""
        donor = self.entries[entry][0]
        return self.manifest.donors if donor == NO_DONOR else [donor]

    def traits(self, entry: int) -> Traits:
        """Those of a built-in method, and else the defaults."""
        return Traits.of(METHODS.get(self.manifest.entries[entry].name))

    def find(self, name: str) -> int:
        return find_entry(name, self.entries, "method")

    def name(self, entry: int) -> str:
        return "/".join(self.entries[entry])

    def short_name(self, entry: int) -> str:
        return short_name(self.name(entry))

    def labels(self, entry: int) -> dict[str, str]:
        """The columns that name an entry in a table."""
        return dict(zip(("donor", "method"), self.entries[entry], strict=True))

    def blocks(self, metrics: Sequence[T], statistic: str) -> list[list[T]]:
        """Metrics in groups that are small enough to read this statistic of. Most studies get one group."""
        others = [len(along) for axis, along in self.spec.statistics[statistic].items() if axis != "metric"]
        numbers = math.prod([len(metrics), self._rows[0].size, *others])
        # NumPy sums an array of one metric in another order, which would change the last digits.
        count = max(1, min(math.ceil(numbers / _BLOCK_NUMBERS), len(metrics) // 2))
        return [[metrics[place] for place in some] for some in np.array_split(range(len(metrics)), count)]

    def repeats(self, statistic: str, entry: int, **labels: Sequence[str]) -> np.ndarray:
        """One statistic of every cell of an entry, (splits, repeats, ...), NaN where the cell has no result.

        Its axes are as the rubric has them, but for those whose `labels` are given.
        """
        return self.gather(ArrayKey.of(self.task, statistic, {**self.spec.statistics[statistic], **labels}), entry)

    def gather(self, heading: ArrayKey, entry: int) -> np.ndarray:
        """The same for any task's array."""
        rows = self._rows[entry]
        return self.stored.gather(rows.ravel(), heading).reshape(*rows.shape, *heading.shape)

    def first_with(self, heading: ArrayKey, entry: int) -> int | None:
        """The stored row of an entry's first cell that has this array."""
        held = ~np.isnan(self.gather(heading, entry).reshape(self._rows[entry].size, -1)).all(axis=1)
        return int(self._rows[entry].ravel()[held.argmax()]) if held.any() else None

    def array(self, statistic: str, entry: int, **labels: Sequence[str]) -> np.ndarray:
        """The same, averaged over each split's repeats: (splits, ...)."""
        return over_repeats(self.repeats(statistic, entry, **labels))

    def sums(self, name: str, entry: int, metrics: Sequence[Metric]) -> Sums:
        """A statistic's totals of these metrics, with their counts: (splits, repeats, ..., metrics)."""
        totals = self.repeats(f"{name}_total", entry, metric=names_of(metrics))
        counts = self.repeats(f"{name}_count", entry, among=[metric.among for metric in metrics])
        # A cell from before a metric existed has the count, which other metrics share, and no total.
        counts[np.isnan(totals)] = np.nan
        return Sums(totals, counts)


def over_repeats(values: np.ndarray) -> np.ndarray:
    """From (splits, repeats, ...) to each split's mean."""
    return values[:, 0] if values.shape[1] == 1 else mean_of_known(values, axis=1)


def mean_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean of what is not NaN, and NaN without a warning where that is nothing."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis) / known.sum(axis, dtype=values.dtype)


def variance_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The sample variance of what is not NaN, and NaN where that is fewer than two values."""
    count = (~np.isnan(values)).sum(axis)
    squares = mean_of_known((values - np.expand_dims(mean_of_known(values, axis), axis)) ** 2, axis)
    return squares * count / np.where(count > 1, count - 1, np.nan)

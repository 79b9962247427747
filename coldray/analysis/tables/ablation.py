"""What each entry loses without each feature."""

from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells
from coldray.analysis.overall import Overall, bounds_of, interval_columns
from coldray.analysis.stats.intervals import estimate, estimate_level, holm
from coldray.analysis.tables.runs import status_table

ABLATION = ["donor", "method", "metric", "feature", "gain", "gain_low", "gain_high", "p_adjusted", "mean", "splits"]


class Ablation:
    """The ablated cells of a study, each paired with the cell of its whole entry."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self.records = cells, cells.manifest.ablations
        self._all = Overall(Cells(cells.manifest.with_ablations, cells.stored, cells.task))
        self.features = list(dict.fromkeys(record.feature for record in self.records))
        self.categories = list(dict.fromkeys(record.feature for record in self.records if record.category))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Of the entries that have a result. `gain` is the ablated entry less the whole one, and `mean` is its own."""
        measured = set(self._cells.measured)
        tables = [
            self._rows(place, record.of).assign(**self._cells.labels(record.of), feature=record.feature)
            for place, record in enumerate(self.records, len(self._cells.entries))
            if record.of in measured
        ]
        if not tables:
            return pd.DataFrame(columns=ABLATION)
        table = pd.concat(tables, ignore_index=True)
        table["p_adjusted"] = table.groupby(ABLATION[:3])["p"].transform(lambda p: holm(p.to_numpy()))
        return table[ABLATION]

    def _rows(self, ablated: int, whole: int) -> pd.DataFrame:
        overall, spec, design = self._all, self._cells.spec, self._all.design
        kinds, columns = (spec.of_unit("user"), spec.of_unit("item", "split")), []
        for own, full, metrics in zip(overall.both(ablated), overall.both(whole), kinds, strict=True):
            gain = estimate(own - full, design)
            found = interval_columns(
                estimate_level(own, design), gain, bounds_of(metrics), tested=not design.one_test_set
            )
            columns.append(pd.DataFrame(found | {"splits": np.ravel(gain.splits)}))
        return pd.concat(columns, ignore_index=True).assign(metric=overall.metrics)

    @cached_property
    def status(self) -> pd.DataFrame:
        """As a study's own status table, with each ablated entry's place `of` the whole one, and its `feature`."""
        rows = status_table(self._all.cells).iloc[len(self._cells.entries) :]
        return rows.assign(of=[one.of for one in self.records], feature=[one.feature for one in self.records])

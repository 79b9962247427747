"""What each entry loses without each feature."""

from functools import cached_property

import pandas as pd

from coldray.analysis.cells import Cells
from coldray.analysis.overall import Overall, with_adjusted_p
from coldray.analysis.tables.runs import status_table

ABLATION = ["donor", "method", "metric", "feature", "gain", "gain_low", "gain_high", "p_adjusted", "mean", "splits"]


class Ablation:
    """The ablated cells of a study, each paired with the cell of its whole entry."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self.records = cells, cells.manifest.ablations
        self._all = Overall(Cells(cells.manifest.with_ablations, cells.stored, cells.task))
        self.categories = list(dict.fromkeys(record.feature for record in self.records if record.category))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Of the entries that have a result. `gain` is the ablated entry less the whole one, and `mean` is its own."""
        measured = set(self._cells.measured)
        tables = [
            self._all.paired(place, record.of).assign(**self._cells.labels(record.of), feature=record.feature)
            for place, record in enumerate(self.records, len(self._cells.entries))
            if record.of in measured
        ]
        if not tables:
            return pd.DataFrame(columns=ABLATION)
        table = with_adjusted_p(pd.concat(tables, ignore_index=True), ABLATION[:3])
        return table.assign(splits=table["paired_splits"])[ABLATION]

    @cached_property
    def status(self) -> pd.DataFrame:
        """As a study's own status table, with each ablated entry's place `of` the whole one, and its `feature`."""
        rows = status_table(self._all.cells).iloc[len(self._cells.entries) :]
        return rows.assign(of=[one.of for one in self.records], feature=[one.feature for one in self.records])

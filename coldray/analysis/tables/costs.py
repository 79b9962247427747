"""What each entry would cost to serve, beside its quality."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells
from coldray.analysis.overall import Overall, gain_interval

_COSTS = ["fit_seconds", "item_seconds", "size_bytes", "vector_width"]
# Timings are noisy, so a time counts as longer than another only beyond this factor and these seconds.
_SLOWER, _SLACK = 2.0, 0.1


def costs_of(cells: Cells, entries: Sequence[int]) -> pd.DataFrame:
    """Medians over each entry's cells, since a worker's first cell also compiles. A fit includes its donor's."""

    def own(entry: int) -> pd.Series:
        found = pd.DataFrame({name: cells.scalars(name, entry) for name in _COSTS})
        found["fit_seconds"] += cells.scalars("donor_seconds", entry)
        medians = found.apply(lambda values: values.dropna().median())
        # Tuning can choose a form with vectors in one split and one without in the next.
        return medians.mask((medians.index == "vector_width") & (found["vector_width"] == 0).any(), 0)

    return pd.DataFrame([own(entry) for entry in entries], index=entries, columns=_COSTS, dtype=float)


def cost_table(cells: Cells, summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each entry that has a result, in their order."""
    quality = summary.loc[summary["metric"] == cells.manifest.metric, ["donor", "method", "metric", "mean"]]
    costs = costs_of(cells, cells.measured).round({"size_bytes": 0, "vector_width": 0})
    costs = costs.astype({"size_bytes": "Int64", "vector_width": "Int64"})
    return pd.concat([quality.reset_index(drop=True), costs.reset_index(drop=True)], axis=1)


def cheapest_of(cells: Cells, entries: Sequence[int]) -> int | None:
    """The smallest of the entries that are about as quick as any: to fit, and to score a split's new items.

    It is None unless two can be served, and have their costs measured.
    """
    costs = costs_of(cells, entries).dropna(subset="item_seconds")
    if len(costs) < 2:
        return None
    seconds = costs["fit_seconds"] + costs["item_seconds"] * cells.candidates.mean()
    quick = costs[seconds <= _SLOWER * seconds.min() + _SLACK]
    return int(quick["size_bytes"].fillna(np.inf).idxmin())


def for_vectors(overall: Overall, entry: int) -> str:
    """Sentences that name the best entry whose scores are inner products, and what it loses beside this one."""
    cells, metric = overall.cells, overall.cells.manifest.metric
    widths = costs_of(cells, [other for other in cells.measured if other != entry])["vector_width"]
    gains = {other: overall.gain(other, entry, metric) for other in widths.index[widths > 0]}
    if not (gains := {other: gain for other, gain in gains.items() if not np.isnan(gain.mean)}):
        return "No entry of its study is known to have them. Run one with `linmap` and the donor `als`."
    best = max(gains, key=lambda other: gains[other].mean.round(7))
    gain, (low, high) = gains[best].mean, gain_interval(gains[best], overall.bounds(metric))
    sure = "" if np.isnan(low) else f" (95% interval of the change {low:+.4f} to {high:+.4f})"
    change = f"{'loses' if gain < 0 else 'gains'} {abs(gain):.4f} of {metric}"
    return f"The best entry that has them is {cells.short_name(best)}, which {change}{sure}."

"""Where a result's variance comes from, and what more seeds would buy."""

import math

import numpy as np
import pandas as pd
from scipy import special

from coldray.analysis.cells import mean_of_known, variance_of_known
from coldray.analysis.overall import Overall
from coldray.analysis.stats.intervals import LEVEL, estimate
from coldray.errors import InputError

SOURCES = ("held-out items", "training set", "training seed", "users")
VARIANCE = ["donor", "method", "metric", "source", "variance", "share", "clipped"]
SEEDS = ["donor", "method", "metric", "seeds", "monte_carlo_se", "precision", "seeds_needed", "more_seeds"]
# With this share of the variance left to Monte Carlo, no number of seeds narrows an interval by over 5%.
_NEGLIGIBLE = 0.1


def decompose(values: np.ndarray, held_out: float, users: float, share: float) -> np.ndarray:
    """The variance of one split's value by SOURCES, before clipping. `values` is (splits, repeats).

    `held_out` is the item jackknife, for new items. Splits draw `share` of one catalogue, so they differ by
    only (1 - share) of it. The training set is what then remains. With one repeat it includes the training
    seed, which is NaN.
    """
    # Measuring from the first repeat makes equal repeats give exactly zero.
    seed = mean_of_known(variance_of_known(values - np.fmax.reduce(values, axis=1, keepdims=True), axis=1))
    between = variance_of_known(mean_of_known(values, axis=1)) - np.nan_to_num(seed) / values.shape[1]
    return np.array([held_out, between - (1 - share) * held_out, seed, users])


def variance_table(overall: Overall, metric: str) -> pd.DataFrame:
    """Each entry's sources of variance. An estimate below zero is shown as zero, and marked `clipped`."""
    cells, unit = overall.cells, overall.unit(metric)
    if unit == "split":
        return pd.DataFrame(columns=VARIANCE)
    rows = []
    for entry in cells.measured:
        held_out = mean_of_known(cells.array("held_out_variance", entry, metric=[metric])[:, 0])
        users = estimate(overall.series(entry, metric), overall.design).users if unit == "user" else np.nan
        parts = decompose(overall.repeats(entry, metric), float(held_out), users, overall.design.share)
        shown = parts.clip(0)
        shares = shown / (np.nansum(shown) or np.nan)
        rows += [(*cells.entries[entry], metric, *row) for row in zip(SOURCES, shown, shares, parts < 0, strict=True)]
    return pd.DataFrame(rows, columns=VARIANCE)


def seeds_table(overall: Overall, metric: str, precision: float | None = None) -> pd.DataFrame:
    """The seeds at which each gain's Monte Carlo error is within ± `precision`, 95 times in 100.

    By default, `precision` is where that error stops mattering beside the noise of items and users.
    """
    if precision is not None and not precision > 0:
        raise InputError(f"precision: must be above zero, not {precision}.")
    cells, z = overall.cells, special.ndtri((1 + LEVEL) / 2)
    seeds, rows = len(cells.manifest.seeds), []
    for entry in (entry for entry in cells.measured if entry != cells.manifest.baseline):
        gain = overall.gain(entry, cells.manifest.baseline, metric)
        lasting = gain.variance - gain.over_seeds if overall.design.seeds_draw else np.nan
        goal = precision or z * math.sqrt(max(lasting, 0) * _NEGLIGIBLE / (1 - _NEGLIGIBLE))
        needed = np.maximum(np.ceil(seeds * gain.monte_carlo * z**2 / max(goal, 1e-12) ** 2), 1)
        numbers = (seeds, np.sqrt(gain.monte_carlo), goal, needed, np.maximum(needed - seeds, 0))
        rows.append((*cells.entries[entry], metric, *map(float, numbers)))
    return pd.DataFrame(rows, columns=SEEDS).astype(dict.fromkeys(("seeds", "seeds_needed", "more_seeds"), "Int64"))


def more_seeds(overall: Overall) -> int | None:
    """The further seeds after which the noise of splitting is negligible in every gain, if that can be told."""
    most = seeds_table(overall, overall.cells.manifest.metric)["more_seeds"].max()
    return None if pd.isna(most) else int(most)

"""Each donor's own quality on held-out warm interactions, and what tuning chose for it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells
from coldray.tuning.donor_search import donor_headings
from coldray.utils.default_metric import DEFAULT_METRIC
from coldray.utils.measures import ArrayKey

DONORS = ["donor", "metric", "mean", "popularity", "fits", "fits_ahead", "users", "params", "params_share"]


def donors_table(cells: Cells) -> pd.DataFrame:
    """A row for each donor that was judged. `params` is the point that was chosen most often."""
    rows = []
    for donor, grid in cells.manifest.donor_grids.items():
        own, popularity, users = _by_fit(cells, donor, donor_headings(donor, list(grid))[0]).T
        if len(own):
            params, share = usual_donor_params(cells, donor)
            fits = len(own), int((own > popularity).sum())
            rows.append(
                (donor, DEFAULT_METRIC, own.mean(), popularity.mean(), *fits, round(users.mean()), params, share)
            )
    return pd.DataFrame(rows, columns=DONORS)


def usual_donor_params(cells: Cells, donor: str) -> tuple[dict[str, Any], float]:
    """The point of a donor's grid that was chosen most often, and in what share of fits."""
    grid = cells.manifest.donor_grids.get(donor, {})
    points = _by_fit(cells, donor, donor_headings(donor, list(grid))[1]).astype(int).tolist() if grid else []
    if not points:
        return {}, np.nan
    point, count = Counter(map(tuple, points)).most_common(1)[0]
    return {name: grid[name][place] for name, place in zip(grid, point, strict=True)}, count / len(points)


def _by_fit(cells: Cells, donor: str, heading: ArrayKey) -> np.ndarray:
    """(fits, values), of the fits that have them. Every cell that was given a fit holds the same values."""
    given = [entry for entry in range(len(cells.entries)) if donor in cells.donors_of(entry)]
    values = np.fmax.reduce([cells.gather(heading, entry) for entry in given]).reshape(-1, *heading.shape)
    return values[~np.isnan(values).any(axis=1)]


def weak_donor_warnings(donors: pd.DataFrame) -> Iterator[str]:
    for row in donors[donors["mean"] <= donors["popularity"]].itertuples():
        yield (
            f"The donor {row.donor} is no better than popularity on held-out warm interactions: {row.metric} is "
            f"{row.mean:.4f} against {row.popularity:.4f}. It has little to transfer, so try another donor or grid."
        )


def point_text(params: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in params.items())

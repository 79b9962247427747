"""Where neighbours were searched approximately, and with what recall."""

from collections.abc import Iterator

import numpy as np

from coldray.analysis.cells import Cells
from coldray.linalg.approximate_search import RECALL_AT, SAMPLE
from coldray.linalg.neighbour_search import RECALL
from coldray.plugins.entries import short_name


def search_recalls(cells: Cells) -> dict[str, float]:
    """The lowest recall of each entry that used an approximate search."""
    recalls = {short_name("/".join(key)): cells.gather(RECALL, entry) for entry, key in enumerate(cells.entries)}
    return {name: float(np.nanmin(own)) for name, own in recalls.items() if not np.isnan(own).all()}


def approximate_warnings(cells: Cells) -> Iterator[str]:
    if recalls := search_recalls(cells):
        yield (
            f"Neighbours were searched approximately for {', '.join(recalls)}. The search found at least "
            f"{min(recalls.values()):.1%} of the {RECALL_AT} nearest, measured on {SAMPLE} test items of each split. "
            "Raise `exact_search_up_to` for an exact one."
        )

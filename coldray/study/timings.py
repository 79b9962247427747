"""What the built-in donors and methods take, as seconds of one core of a reference machine.

The constants were fitted to the four public datasets. `benchmarks/default_run.py` holds them against real runs.
"""

from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np

from coldray.core.training import Size
from coldray.plugins.component import Component
from coldray.tuning.held_out import MOST_USERS
from coldray.utils.arguments import with_params
from coldray.utils.threads import one_thread

# Operations per second in large matrix products and factorisations, and what `slowness` takes on that machine.
_FLOPS, _PROBE_SECONDS = 35e9, 0.0153
_PER_CELL, _PER_SCORE, _PER_LABEL = 0.08, 13e-9, 1e-7
_PER_SEARCHED_PAIR, _APPROXIMATE_PAIRS = 15e-9, 30_000
FEATURE_WEIGHTS = 2.0
# A climb of ALS's grid costs as much as this many iterations, and that of any other donor as so many fits.
_ALS_CLIMB, _OTHER_CLIMB = 38, 3
_JUDGED_POINTS, _PER_JUDGED_SCORE = 11, 3e-9


def slowness() -> float:
    """How many times as long this machine takes as the reference machine, for a product and a sort."""
    matrix, found = np.random.default_rng(0).random((600, 600), np.float32), []
    with one_thread():
        for _ in range(8):
            start = process_time()
            np.argsort((matrix @ matrix)[:100], kind="stable")
            found.append(process_time() - start)
    return max(float(np.median(found)), 1e-3) / _PROBE_SECONDS


def measuring(size: Size) -> float:
    """Scoring and ranking the test items, which every cell does."""
    return _PER_CELL + _PER_SCORE * size.users * size.cold + _PER_LABEL * size.interactions


def searching(size: Size, *, approximate: bool) -> float:
    """The neighbours of the test and the validation items."""
    pairs = 1.5 * size.cold * (min(size.warm, _APPROXIMATE_PAIRS) if approximate else size.warm)
    return pairs * (_PER_SEARCHED_PAIR + 2 * size.dense / _FLOPS) * (size.wide or size.dense > 64 or 0.2)


def fitting(component: Component, size: Size) -> float | None:
    """A donor's fit, or what a method adds to `measuring`, with tuning. None where that cannot be told."""
    name, instance = component.written["name"], component.instance
    if component.external:
        return 0.0
    if not component.built_in or component.traits.extra:
        return None
    once = _FITS.get(name, lambda *_: 0.0)(instance, size)
    if name == "als" and component.judged:
        settled = with_params(instance, {key: values[0] for key, values in component.grid.items() if len(values) == 1})
        judging = _JUDGED_POINTS * _PER_JUDGED_SCORE * min(size.users, MOST_USERS) * size.warm
        return _als(settled, size) * (1 + _ALS_CLIMB / settled.iterations) + judging
    if component.judged:
        return once * (1 + _OTHER_CLIMB)
    points = int(np.prod([len(values) for values in component.grid.values()])) * bool(component.grid)
    tried = min(points, 4) if component.quick else points
    is_drafted = component.quick and hasattr(instance, "draft")
    return once * (1 + (0.4 if is_drafted else 0.3 * tried)) + 0.25 * tried * measuring(size)


def _als(als: Any, size: Size) -> float:
    rows, pairs = (size.users + size.warm) * (als.factors / 64 + 0.3) ** 2, size.interactions * als.factors / 64
    return float(als.iterations * (6.5e-6 * rows + 3.2e-7 * pairs) / (4 if als.solver == "fast" else 1))


def _ridge(_: Any, size: Size) -> float:
    if size.wide and not size.factors:
        return (size.warm**3 / 3 + 3 * size.warm**2 * size.cold) / _FLOPS
    return size.warm * (7e-5 * size.wide + 4 * size.dense * max(size.dense, 2_000 * size.wide) / _FLOPS)


def _kernel(landmarks: int, size: Size, ridges: int) -> float:
    """A basis, and the test and validation items' scores at so many ridges."""
    rank = size.warm if size.warm <= 2 * landmarks else landmarks
    basis = 2 * size.warm * rank**2 if rank < size.warm else ridges * rank**3 / 3
    scores = size.cold * min(2 * size.users * rank, 2 * size.warm * rank + 16 * size.interactions)
    return (basis + ridges * (3.5 * size.cold * rank**2 + scores)) / _FLOPS


def _inverse(side: int, size: Size) -> float:
    return (side**3 + 2 * side**2 * size.cold) / _FLOPS


_FITS: dict[str, Callable[[Any, Size], float]] = {
    "als": _als,
    "bpr": lambda bpr, size: 4e-9 * bpr.iterations * size.interactions * bpr.factors,
    "ease": lambda _, size: _inverse(size.warm, size),
    **dict.fromkeys(("linmap", "linmap_emb", "magnitude_scaling"), _ridge),
    **dict.fromkeys(("stacking", "logreg_calib"), lambda _, size: 0.3 + measuring(size)),
    "stacking_plus": lambda _, size: 0.3 + measuring(size),
    "dropoutnet": lambda _, size: 1 + 3e-4 * size.warm,
    "ease_prior": lambda _, size: _inverse(min(size.users, size.warm), size),
    "kernel_ridge": lambda method, size: 0.6 + _kernel(method.landmarks, size, 1),
    "ensemble": lambda method, size: 2.5 + _kernel(method.landmarks, size, 2) + 1.2e-7 * size.users * size.cold,
}

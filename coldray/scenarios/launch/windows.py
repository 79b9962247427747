"""Where a launch cuts time."""

from itertools import pairwise

import numpy as np

from coldray.errors import InputError
from coldray.scenarios.launch.settings import LaunchSettings
from coldray.trials.timeline import read_moment, show_moment

_USUAL_WINDOWS = 6
_FIRST_QUANTILE = 0.4
WIDER = "Lower launch.windows, or set launch.cutoffs further apart."


def window_bounds(times: np.ndarray, settings: LaunchSettings, time_format: str | None) -> list[int]:
    """Ascending moments, with a window between each two. The first window only validates."""
    if settings.cutoffs:
        return _checked([read_moment(one, time_format, "launch.cutoffs") for one in settings.cutoffs], times)
    windows, ordered = settings.windows or _USUAL_WINDOWS, np.sort(times)
    shares = _FIRST_QUANTILE + (1 - _FIRST_QUANTILE) * np.arange(windows + 1) / (windows + 1)
    bounds = [*ordered[(shares * len(ordered) + 1e-9).astype(np.int64)].tolist(), int(ordered[-1]) + 1]
    if not all(earlier < later for earlier, later in pairwise([ordered[0], *bounds])):
        raise InputError(
            f"launch: the events have {len(np.unique(ordered)):,} distinct times, and too many share one to cut "
            f"{windows + 1} windows with equal numbers of events. Lower launch.windows, or give launch.cutoffs. "
            "If the column holds no real times, set `time: null`, and folds of items stand in for the windows."
        )
    return bounds


def last_bounds(times: np.ndarray, windows: int) -> list[int]:
    """The starts of the last two windows of some sorted times, or of the last if that leaves nothing before both."""
    share = (1 - _FIRST_QUANTILE) / (windows + 1)
    starts = times[[int((1 - count * share) * len(times)) for count in (2, 1)]].tolist()
    return [start for start in dict.fromkeys(starts) if start > times[0]] or [int(times[-1])]


def bound_before(times: np.ndarray, bounds: list[int]) -> int:
    """The start of a stretch before the first bound, of as many events as the first window or half of all before it."""
    first, second = times.searchsorted(bounds[:2])
    return int(times[max(2 * first - second, first // 2)])


def _checked(bounds: list[int], times: np.ndarray) -> list[int]:
    for earlier, later in pairwise(bounds):
        if later <= earlier:
            raise InputError(
                f"launch.cutoffs: {show_moment(later)} follows {show_moment(earlier)}. "
                "List them from the earliest to the latest, each once."
            )
    span = f"The log runs from {show_moment(times.min())} to {show_moment(times.max())}."
    if bounds[0] <= times.min():
        raise InputError(f"launch.cutoffs: nothing is known before {show_moment(bounds[0])}. {span} Start later.")
    # The last cutoff may round the log's end up, as to the next month.
    outside = [moment for moment in bounds[:-1] if moment > times.max()]
    if outside or bounds[-1] - times.max() > max(np.diff(bounds[:-1])):
        raise InputError(
            f"launch.cutoffs: {show_moment((outside or bounds[-1:])[0])} is outside the log. {span} End sooner."
        )
    return bounds

"""Rows that must not decide a result: those of bots, and those whose times lie far outside the log."""

import numpy as np

from coldray.data.dataset import NO_TIME
from coldray.utils.time_units import DAY

_MANY_USERS, _BOT_SHARE = 100, 0.1
_OUTER_SHARE, _LEAST_PAUSE, _PAUSE_PER_SHARE = 0.1, 0.05, 100


def bots(rows_by_user: np.ndarray) -> np.ndarray:
    """The mask of the users who have over a tenth of the rows, in a log of many users."""
    return (rows_by_user > _BOT_SHARE * rows_by_user.sum()) & (np.count_nonzero(rows_by_user) >= _MANY_USERS)


def log_span(times: np.ndarray) -> tuple[int, int]:
    """The first and the last of some times that belong to the log's body. At least one must be known.

    The body ends at a long pause in the outer tenth of the distinct times. Against the span of the other times, the
    pause before a few stray ones must be a twentieth, before a hundredth of them as long, and so on. It is at least a
    week.
    """
    distinct = np.unique(times[times != NO_TIME])
    outer = int(_OUTER_SHARE * len(distinct))
    span = float(distinct[-1 - outer] - distinct[outer])
    shares = np.maximum(_PAUSE_PER_SHARE * np.arange(1, outer + 1) / len(distinct), _LEAST_PAUSE)
    longest = np.maximum(span * shares, 7 * DAY)

    def end(inwards: np.ndarray) -> int:
        stray = np.flatnonzero(np.abs(np.diff(inwards[: outer + 1])) > longest)
        return int(inwards[stray[-1] + 1 if len(stray) else 0])

    return end(distinct), end(distinct[::-1])

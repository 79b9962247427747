"""Times and lengths of time are int64 microseconds, and times count from 1970 in UTC."""

import time

import numpy as np

DAY = 86_400_000_000
# Later than any time, with room to add a delay.
NEVER = 2**62


def now() -> int:
    """The real clock."""
    return time.time_ns() // 1_000


def iso(moment: int) -> str:
    """A time as text that every reader takes for UTC."""
    return f"{np.datetime64(int(moment), 'us')}Z"

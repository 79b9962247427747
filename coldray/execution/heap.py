"""The memory that a process has freed, and still holds."""

import ctypes
import sys

# Below this, a call leaves little, and the next would only have to ask for it again.
LARGE_CALL = 2 * 2**30


def release_free_memory() -> None:
    """Hand freed memory back to the system. glibc keeps what lies between small blocks: gigabytes, in large work."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

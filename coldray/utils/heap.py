"""Handing freed memory back to the system."""

import ctypes
import sys


def release_free_memory() -> None:
    """glibc keeps what large work has freed between small blocks that stay: gigabytes, at a million items."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

"""Stable hashes: random streams and fingerprints that never depend on task order or process."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """A short hash of arrays, bytes and anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, bytes):
            state.update(part)
        else:
            plain = part.tolist() if isinstance(part, np.ndarray) else part
            state.update(json.dumps(plain, sort_keys=True, default=str).encode())
    return state.hexdigest()[:16]


def stream(*key: Any) -> np.random.Generator:
    """The random stream that belongs to a key."""
    return np.random.default_rng(int(digest(list(key)), 16))

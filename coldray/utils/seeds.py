"""Stable hashes: random streams and fingerprints that never depend on task order or process."""

import hashlib
import json
from typing import Any

import numpy as np
from scipy import sparse


def digest(*parts: Any) -> str:
    """A short hash of arrays, bytes and anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            text = part if isinstance(part, bytes) else _json(part.tolist() if isinstance(part, np.ndarray) else part)
            # The length keeps 1, 16 apart from 11, 6.
            state.update(b"%d:%b" % (len(text), text))
    return state.hexdigest()[:16]


def version_marks(version: int) -> list[str]:
    """What a version of the numbers adds to a fingerprint. The first adds nothing, as in cells that predate them."""
    return [] if version == 1 else [f"version {version}"]


def stream(*key: Any) -> np.random.Generator:
    """The random stream that belongs to a key."""
    return np.random.default_rng(int(hashlib.sha256(_json(key)).hexdigest()[:16], 16))


def arrays_of(matrix: Any) -> list[np.ndarray]:
    """The arrays that a dense or CSR matrix consists of, for hashing. None has none."""
    if not sparse.issparse(matrix):
        return [] if matrix is None else [matrix]
    indices, indptr = matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64)
    return [np.array(matrix.shape), matrix.data, indices, indptr]


def _json(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, default=str).encode()

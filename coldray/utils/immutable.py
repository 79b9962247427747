"""Keeping what several fits share from being changed by one of them."""

import dataclasses
import pickle
from collections.abc import Callable
from typing import TypeVar

import cloudpickle
import numpy as np
from scipy import sparse

T = TypeVar("T")


def frozen(artifact: T) -> Callable[[], T]:
    """Makes fresh copies of an artifact, which share its arrays and cannot write to them."""
    buffers: list[pickle.PickleBuffer] = []
    shell = cloudpickle.dumps(artifact, protocol=5, buffer_callback=buffers.append)
    return lambda: pickle.loads(shell, buffers=[buffer.raw().toreadonly() for buffer in buffers])


def read_only(value: T) -> T:
    """The same object, with its arrays made read-only: also those in sparse matrices, sequences and dataclasses."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple | list):
        for part in value:
            read_only(part)
    elif sparse.issparse(value) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        read_only(list(getattr(value, "__dict__", {}).values()))
    return value

"""The numbers that a cell keeps: arrays whose every axis is labelled, so that a reader finds values by name."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

# The labels along each axis of an array, by the axis's name and in the array's order.
AxisLabels: TypeAlias = Mapping[str, Sequence[str]]


class ArrayKey(NamedTuple):
    """What an array holds: one statistic of one task, along axes such as `metric` and `part`."""

    task: str
    statistic: str
    axes: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def of(cls, task: str, statistic: str, labels: AxisLabels) -> "ArrayKey":
        return cls(task, statistic, tuple((axis, tuple(along)) for axis, along in labels.items()))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(along) for _, along in self.axes)


Measures: TypeAlias = dict[ArrayKey, np.ndarray]

"""A hill climb over a grid, which never tries the points beyond one that has lost."""

import math
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Any

# A place along each parameter of a grid.
Point = tuple[int, ...]


def climb(axes: Sequence[Sequence[Any]], value: Callable[[Point], float]) -> Point:
    """From the middle of a grid, move to a better neighbour until there is none. `value` should keep its results."""
    point, moves = tuple(len(values) // 2 for values in axes), list(_moves(axes))
    while True:
        for move in moves:
            there = tuple(place + step for place, step in zip(point, move, strict=True))
            is_inside = all(0 <= place < len(values) for place, values in zip(there, axes, strict=True))
            if is_inside and value(there) > value(point):
                # What has just helped is tried first.
                point, moves = there, list(dict.fromkeys([move, *moves]))
                break
        else:
            return point


def _moves(axes: Sequence[Sequence[Any]]) -> Iterator[tuple[int, ...]]:
    """Steps along each axis. Numbers in order have two neighbours, and any other value is a neighbour of all."""
    ordered = [_is_ordered(values) and len(values) > 1 for values in axes]
    for axis, values in enumerate(axes):
        for step in range(1, 2 if ordered[axis] else len(values)):
            for sign in (1, -1):
                yield tuple(sign * step * (other == axis) for other in range(len(axes)))
    if sum(ordered) > 1:
        # Good points often lie along a diagonal: more confidence or a longer step takes more regularisation.
        yield from (tuple(sign * one for one in ordered) for sign in (1, -1))


def _is_ordered(values: Sequence[Any]) -> bool:
    """None stands for no limit."""
    numbers = [math.inf if one is None else one for one in values]
    return all(isinstance(one, Real) for one in numbers) and numbers in (sorted(numbers), sorted(numbers)[::-1])

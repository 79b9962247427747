"""The neighbour searches that several methods of a trial would each make. They are made once, and left in the caches.

The methods call the very same function, so a cell's numbers are the same with this and without.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from coldray.core.content import Content
from coldray.core.training import Known
from coldray.linalg.neighbour_search import search
from coldray.tuning.feature_weights import Weighing


class CacheRequest(NamedTuple):
    """A search for the test items' neighbours or the validation items', in the content as it is or as `weighed`."""

    depth: int
    of_validation: bool
    weighed: bool


def worth_sharing(requests: Iterable[CacheRequest]) -> tuple[CacheRequest, ...]:
    """The deepest of each search that is requested more than once."""
    equal = defaultdict(list)
    for request in requests:
        equal[request.of_validation, request.weighed].append(request)
    return tuple(max(same) for same in equal.values() if len(same) > 1)


def precompute(requests: Sequence[CacheRequest], known: Known, tested: Sequence[Content]) -> None:
    """Fill the caches of the validation items and of the `tested` items."""
    weigh = cache(Weighing(known.feature_weights)) if known.feature_weights else None
    for_tests = [((known.final or known.warm).content, cold) for cold in tested]
    for_validation = [(known.warm.content, known.validation.content)] if known.validation else []
    for request in requests:
        for warm, cold in for_validation if request.of_validation else for_tests:
            sides = (weigh(warm), weigh(cold)) if weigh and request.weighed else (warm, cold)
            # The cells that need it meet the same fault, and report it.
            with suppress(Exception):
                search(*sides, request.depth, known.exact_up_to)

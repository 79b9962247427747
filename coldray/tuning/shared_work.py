"""Work that several methods of a trial would each do. It is done once, and left on the shelves of the content.

A piece calls the very function that the methods call, so a cell's numbers are the same with it and without.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.fitting import training_on
from coldray.core.precomputation import Precomputation
from coldray.core.scores import Scores
from coldray.core.training import Known
from coldray.tuning.feature_weights import Weighing


@dataclass(frozen=True)
class CacheRequest:
    """A piece, on the content as it is or as the feature weights make it."""

    piece: Precomputation
    weighed: bool


def worth_sharing(by_entry: Iterable[Iterable[CacheRequest]]) -> tuple[CacheRequest, ...]:
    """What at least two of these entries wish for."""
    kinds = defaultdict(list)
    for cache_requests in by_entry:
        for request in dict.fromkeys(cache_requests):
            kinds[request.piece.kind, request.weighed].append(request)
    return tuple(max(alike, key=lambda request: request.piece.extent) for alike in kinds.values() if len(alike) > 1)


def precompute(
    cache_requests: Sequence[CacheRequest],
    known: Known,
    scores: Scores | None,
    tested: Sequence[Content],
    rng: Generator,
) -> None:
    """Fill the shelves of `known` and of the `tested` items. `scores` are a donor's of `known.warm`."""
    for weighed in sorted({request.weighed for request in cache_requests}):
        train = training_on(known.warm, known, scores).with_validation(known.validation)
        train, own = replace(train, final=training_on(known.final, known, None) if known.final else None), tested
        if weighed and known.feature_weights:
            weigh = Weighing(known.feature_weights)
            train, own = train.with_content(weigh), [*map(weigh, tested)]
        for request in (request for request in cache_requests if request.weighed == weighed):
            # The cells that need it meet the same fault, and tell of it.
            with suppress(Exception):
                request.piece.compute(train, own, copy.deepcopy(rng))

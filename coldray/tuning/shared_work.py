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
from coldray.core.scores import Scores
from coldray.core.training import Known
from coldray.methods.precomputation import Precomputation
from coldray.tuning.feature_weights import Weighing


@dataclass(frozen=True)
class CacheRequest:
    """A piece, on the content as it is or as the feature weights make it."""

    piece: Precomputation
    weighed: bool


def worth_sharing(by_entry: Iterable[Iterable[CacheRequest]]) -> tuple[CacheRequest, ...]:
    """The requests that at least two of these entries make, each at its largest extent."""
    equal = defaultdict(list)
    for requests in by_entry:
        for request in dict.fromkeys(requests):
            equal[request].append(request)
    return tuple(max(same, key=lambda request: request.piece.extent) for same in equal.values() if len(same) > 1)


def precompute(
    requests: Sequence[CacheRequest], known: Known, scores: Scores | None, tested: Sequence[Content], rng: Generator
) -> None:
    """Fill the caches of `known` and of the `tested` items. `scores` are a donor's scores of `known.warm`."""
    final = training_on(known.final, known, None) if known.final else None
    train = replace(training_on(known.warm, known, scores), final=final).with_validation(known.validation)
    plain = weighted = train, tested
    if known.feature_weights and any(request.weighed for request in requests):
        scale = Weighing(known.feature_weights)
        weighted = train.with_content(scale), [scale(content) for content in tested]
    for request in requests:
        # The cells that need it meet the same fault, and report it.
        with suppress(Exception):
            request.piece.compute(*(weighted if request.weighed else plain), copy.deepcopy(rng))

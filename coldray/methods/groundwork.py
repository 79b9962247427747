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
from coldray.core.piece import Piece
from coldray.core.scores import Scores
from coldray.core.training import Known
from coldray.methods.feature_weights import Weighing


@dataclass(frozen=True)
class Wish:
    """A piece, on the content as it is or as the feature weights make it."""

    piece: Piece
    weighed: bool


def worth_sharing(by_entry: Iterable[Iterable[Wish]]) -> tuple[Wish, ...]:
    """What at least two of these entries wish for."""
    kinds = defaultdict(list)
    for wishes in by_entry:
        for wish in dict.fromkeys(wishes):
            kinds[wish.piece.kind, wish.weighed].append(wish)
    return tuple(max(alike, key=lambda wish: wish.piece.extent) for alike in kinds.values() if len(alike) > 1)


def lay_groundwork(
    wishes: Sequence[Wish], known: Known, scores: Scores | None, tested: Sequence[Content], rng: Generator
) -> None:
    """Fill the shelves of `known` and of the `tested` items. `scores` are a donor's of `known.warm`."""
    for weighed in sorted({wish.weighed for wish in wishes}):
        train = training_on(known.warm, known, scores).with_validation(known.validation)
        train, own = replace(train, final=training_on(known.final, known, None) if known.final else None), tested
        if weighed and known.feature_weights:
            weigh = Weighing(known.feature_weights)
            train, own = train.with_content(weigh), [*map(weigh, tested)]
        for wish in (wish for wish in wishes if wish.weighed == weighed):
            # The cells that need it meet the same fault, and tell of it.
            with suppress(Exception):
                wish.piece.lay(train, own, copy.deepcopy(rng))

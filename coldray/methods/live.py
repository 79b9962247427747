"""`live` and `blend`: the live ranker over a donor's scores of warm items and a method's scores of the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.fitting import Chosen
from coldray.core.scores import Foldable, Scores, as_scores, of_items, without_visits
from coldray.core.training import SearchSpace, Size, Training, Transfer, Validation, Warm
from coldray.methods.regression import Linmap, ridge_memory
from coldray.ranking.live_ranker import LiveRanker, learn_live_ranker
from coldray.ranking.replay import Replay
from coldray.utils.constraints import Positive

_REFERENCE_ITEMS = 256
_BYTES_PER_PAIR, _LEARNING_BYTES = 150, 200 * 2**20


@dataclass(frozen=True)
class Live:
    """The live ranker with all its signals. Its content map is `linmap` with this `alpha`."""

    alpha: Positive = 10.0

    weigh_features: ClassVar[bool] = False
    needs_time: ClassVar[bool] = True
    needs_visits: ClassVar[bool] = True
    refits: ClassVar[bool] = True

    def fit(self, train: Training, rng: Generator) -> Transfer:
        def unlearnt(train: Training) -> Blend:
            # A climb's solver is the quicker one, and its error is far below what the ranker can tell.
            content_map = Linmap(self.alpha).fit(train.with_search_space(SearchSpace(climbed=True)), rng)
            return Blend.of(train.warm, train.scores, content_map, cosines=True)

        earlier = unlearnt(train).learnt_on(train.validation_if_any)
        return Chosen(replace(unlearnt(train.final), ranker=earlier.ranker), before=earlier) if train.final else earlier

    def memory(self, size: Size) -> int:
        return ridge_memory(size) + _BYTES_PER_PAIR * size.interactions + _LEARNING_BYTES


@dataclass(frozen=True, eq=False)
class Blend:
    """A transfer that gives new items to the `ranker`, with the scores of `method`.

    A refit changes the scale of scores. So each visitor's are standardised on some fixed warm items: the `columns` of
    the `donor`, which have the `reference` content.
    """

    donor: Scores
    method: Transfer
    columns: np.ndarray
    reference: Content
    ranker: LiveRanker

    @classmethod
    def of(cls, warm: Warm, donor: Scores, method: Transfer, *, cosines: bool) -> Self:
        """One that has learnt nothing. Its reference items run from the most popular, densely, to the least."""
        ranks = np.unique(np.geomspace(1, len(warm.content), _REFERENCE_ITEMS).astype(int)) - 1
        columns = np.argsort(-warm.popularity, kind="stable")[ranks]
        return cls(without_visits(donor), method, columns, warm.content.take(columns), LiveRanker(cosines))

    def __call__(self, content: Content) -> Scores:
        return self._standard(content).by_visit(self.ranker)

    def learnt_on(self, validation: Validation | None) -> Self:
        """The same, with the ranker that the validation visits teach."""
        if validation is None or validation.visits is None:
            return self
        assert isinstance(validation.visits, Replay)
        scores = self._standard(validation.content)
        return replace(self, ranker=learn_live_ranker(validation.visits, scores, cosines=self.ranker.cosines))

    def _standard(self, content: Content) -> Scores:
        def by_method(some: Content) -> Scores:
            return without_visits(as_scores(self.method(some), (self.donor.shape[0], len(some)), "the method"))

        return _combined(_standardised, by_method(content), by_method(self.reference), width=len(content))


@dataclass(frozen=True, eq=False)
class WholeBlend(Blend):
    """The same for a whole inventory, whose first items are the donor's."""

    def _standard(self, content: Content) -> Scores:
        fitted = self.donor.shape[1]
        warm = _combined(_standardised, self.donor, of_items(self.donor, self.columns), width=fitted)
        if len(content) == fitted:
            return warm
        rest = super()._standard(content.take(slice(fitted, None)))
        return _combined(lambda *sides: np.hstack(sides), warm, rest, width=len(content))


def _combined(combine: Callable[..., np.ndarray], *parts: Scores, width: int) -> Scores:
    """The scores whose blocks `combine` makes of those of the parts, for users and for visitors alike."""
    plain = Scores.blockwise((parts[0].shape[0], width), lambda rows: combine(*(part.block(rows) for part in parts)))
    return Foldable(
        plain, lambda visitors: _combined(combine, *(part.for_visitors(visitors) for part in parts), width=width)
    )


def _standardised(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    middle, spread = np.median(reference, axis=1, keepdims=True), reference.std(axis=1, keepdims=True)
    standard = scores - middle
    standard *= 1 / np.where(spread > 1e-5 * np.abs(middle), spread, np.inf)
    return standard

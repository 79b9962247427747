"""The first task of a launch with times: each visit ranks the new items among themselves."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.scores import Listed, Scores, checked_block, user_blocks
from coldray.core.training import Known, Pairs
from coldray.metrics.calibration import calibrate
from coldray.metrics.evaluation import Ranked, rank_candidates
from coldray.metrics.statistics import statistics_of
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import RAW, expected_lists
from coldray.ranking.replay import LazyMask, Replay
from coldray.ranking.top_places import TopPlaces
from coldray.scenarios.launch.list_sums import NEW_LIST, ListKey, ListSums, VisitSample
from coldray.trials.trial import Prediction, Query, RankingTask, Shard
from coldray.utils.measures import Measures

_BLOCK_BYTES = 32 * 2**20
_NO_SCORES = Listed(np.empty((0, 0)))


@dataclass(frozen=True, eq=False, kw_only=True)
class VisitQuery(Query):
    """A query whose rankings are the visits of a `replay`. `users` are their rows in the fit, or -1."""

    replay: Replay

    @classmethod
    def of(cls, content: Content, replay: Replay) -> Self:
        return cls(content, replay.visits.timeline.rows[replay.visits.users], replay.masked, replay=replay)

    def scores(self, fitted: Scores) -> Scores:
        return self.replay.scores(fitted)

    def with_content(self, change: Callable[[Content], Content]) -> Self:
        return self.of(change(self.content), self.replay.with_content(change))


@dataclass(frozen=True, eq=False, kw_only=True)
class NewItemsTask(RankingTask):
    """Its rankings are the `sample` of visits. Calibrators are fitted on the validation visits."""

    query: VisitQuery = field(kw_only=False)
    sample: VisitSample

    def tally(self, prediction: Prediction, shard: Shard) -> tuple[Ranked, dict[ListKey, ListSums]] | None:
        rows = shard.rows(len(self.sample.visits))
        if rows.start == rows.stop:
            return None
        replay, truth = self.query.replay.of_rows(rows), self.truth.of_rows(rows)
        scores, tops = replay.scores(prediction.scores), []
        total: Ranked | None = None
        # Each block is scored once, for the rank kernel and for the breakdowns.
        for some in user_blocks(*scores.shape, _BLOCK_BYTES):
            block, barred, own = checked_block(scores, some), replay.is_barred(some), truth.of_rows(some)
            masked = LazyMask(barred.shape, barred.__getitem__)
            ranked = rank_candidates(Listed(block), own, self.spec.metrics, masked=masked, exposed=self.spec.ks)
            total = total + ranked if total else replace(ranked, scores=_NO_SCORES, masked=None)
            tops.append(TopPlaces.of_block(np.where(barred, -np.inf, block), own.labels, self.sample.k, some.start))
        lists = expected_lists(TopPlaces.of_nothing(len(replay.visits), self.sample.k), TopPlaces.joined(tops), RAW)
        assert total
        return total, replace(self.sample.of_shard(shard), visits=replay.visits).sums({(NO_DONOR, RAW): lists})

    def combine(self, prediction: Prediction, tallies: Sequence[Any]) -> Measures:
        parts, sums = zip(*filter(None, tallies), strict=True)
        # Only a metric of all pairs together reads the scores again.
        scores = Scores.blockwise(self.truth.labels.shape, _lazily(lambda: self.query.scores(prediction.scores)))
        ranked = replace(reduce(operator.add, parts), scores=scores, truth=self.truth, masked=self.query.masked)
        return self.labelled(statistics_of(ranked, self.stratum, self.spec)) | self.sample.measures(NEW_LIST, sums)

    def calibrate(self, prediction: Prediction, known: Known, kinds: tuple[str, ...], rng: Generator) -> dict[str, Any]:
        earlier = known.validation and known.validation.visits
        if not (isinstance(earlier, Replay) and (of_validation := prediction.validation_scores)):
            return {}
        return calibrate(
            kinds,
            calibrated_pairs(earlier, of_validation),
            calibrated_pairs(self.query.replay, prediction.scores),
            rng,
        )


def _lazily(make: Callable[[], Scores]) -> Callable[[np.ndarray], np.ndarray]:
    scores = cache(make)
    return lambda rows: scores().block(rows)


def calibrated_pairs(replay: Replay, fitted: Scores) -> Pairs:
    """A replay's pairs without those that come last for being unknown, which have no score to calibrate."""
    masked = LazyMask(replay.labels.shape, lambda rows: replay.is_barred(rows) | replay.is_unknown(rows))
    return Pairs(replay.scores(fitted), replay.labels, masked)

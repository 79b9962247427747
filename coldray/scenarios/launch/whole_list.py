"""The second task of a launch: one list of warm and new items, under each policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from coldray.core.fitting import DonorScores, Fitted, fit_method
from coldray.core.scores import Scores, of_items
from coldray.core.training import Known, Method, Transfer
from coldray.methods.live import Blend, WholeBlend
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, CEILING, NONE, RAW, Lists, expected_lists, list_metrics, slots_policy
from coldray.ranking.live_ranker import LiveRanker
from coldray.ranking.top_places import TopPlaces, top_places
from coldray.scenarios.launch.list_sums import WHOLE_LIST, ListKey, ListSums, VisitSample
from coldray.trials.trial import FINAL, CellFit, Prediction, Shard, Task
from coldray.utils.measures import AxisLabels, Measures
from coldray.utils.seeds import stream


def list_labels(k: int, slots: Sequence[int], *, ceiling: bool) -> AxisLabels:
    """The policies and the metrics of a study's whole list."""
    policies = [NONE, *map(slots_policy, slots), RAW, BLEND]
    return {"policy": [*policies, CEILING] if ceiling else policies, "metric": list_metrics(k)}


def whole_rule(method: Method, known: Known) -> Fitted:
    """A rule over all candidates. It is tuned again, on the whole list of the earlier visits."""
    return fit_method(method, replace(known, validation=known.whole), None, stream("rule"))


def whole_blend(fitted: Fitted, known: Known, donor: DonorScores) -> WholeBlend:
    """The live ranker over all candidates, learnt on the earlier visits. Any method but `live` is its only content."""
    assert known.final
    if isinstance(fitted.transfer, Blend) and isinstance(fitted.before, Blend):
        before, final = WholeBlend(**vars(fitted.before)), WholeBlend(**vars(fitted.transfer))
    else:
        before = WholeBlend.of(known.warm, donor(known.warm), fitted.rehearse, cosines=False)
        final = WholeBlend.of(known.final, donor(known.final), fitted.transfer, cosines=False)
    unlearnt = replace(before, ranker=LiveRanker(before.ranker.cosines))
    return replace(final, ranker=unlearnt.learnt_on(known.whole).ranker)


class Floor(NamedTuple):
    """What the methods share of a donor in a shard: its best warm items, and its lists had it known the new ones."""

    top: TopPlaces
    ceiling: Lists | None


class WholeRankers(NamedTuple):
    """A cell's scores of the whole inventory, by donor and policy. With `only`, it makes no other list."""

    scores: dict[ListKey, Scores]
    only: bool


@dataclass(frozen=True, eq=False)
class WholeListTask(Task):
    """It scores the `sample` of visits.

    `in_ceiling` has the column of each item of the inventory among the scores of the CEILING stage, or -1.
    """

    slots: tuple[int, ...]
    sample: VisitSample
    in_ceiling: np.ndarray | None = None
    is_for_winners: ClassVar[bool] = True

    @property
    def has_labels(self) -> bool:
        return bool(len(self.sample.visits))

    def prepare(self, donor: Mapping[str, Scores], shard: Shard) -> Floor:
        sample, ceiling = self.sample.of_shard(shard), None
        if self.in_ceiling is not None:
            ceiling = _by_score(sample, of_items(donor[CEILING], self.in_ceiling))
        return Floor(top_places(sample.visits.facing(0, sample.first_new), donor[FINAL], sample.k)[0], ceiling)

    def learn(self, fit: CellFit) -> WholeRankers:
        rankers: dict[ListKey, Transfer] = {}
        if fit.is_rule:
            rankers[NO_DONOR, RAW] = whole_rule(fit.method, fit.known).transfer
        elif fit.won_contest or fit.name in ("live", "random"):
            for label, donor in fit.donors.items():
                rankers[label, BLEND] = whole_blend(fit.fitted, fit.known, donor)
        content = self.sample.visits.timeline.inventory.content
        return WholeRankers({key: ranker(content) for key, ranker in rankers.items()}, only=fit.won_contest)

    def tally(self, prediction: Prediction, shard: Shard) -> dict[ListKey, ListSums]:
        sample, (whole, only) = self.sample.of_shard(shard), prediction.learnt
        lists: dict[ListKey, Lists] = {}
        if not only:
            [new] = top_places(sample.visits.facing(sample.first_new), prediction.scores, sample.k)
            for donor, (old, ceiling) in prediction.donors.items():
                for policy in (NONE, *map(slots_policy, self.slots), RAW):
                    lists[donor, policy] = expected_lists(old, new, policy)
                if ceiling:
                    lists[donor, CEILING] = ceiling
        return sample.sums(lists | {key: _by_score(sample, scores) for key, scores in whole.items()})

    def combine(self, prediction: Prediction, tallies: Sequence[Any]) -> Measures:
        return self.sample.measures(WHOLE_LIST, tallies)


def _by_score(sample: VisitSample, scores: Scores) -> Lists:
    """The lists that scores of the whole inventory make."""
    sides = slice(sample.first_new), slice(sample.first_new, None)
    old, new = top_places(sample.visits.facing(), scores, sample.k, sides)
    return expected_lists(old, new, RAW)

"""The second task of a launch: one list of warm and new items, under each policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coldray.core.scores import Scores, of_items
from coldray.metrics.spec import USER_GROUPS
from coldray.ranking import blend, lists
from coldray.ranking.blend import ChanceModel, Chances
from coldray.ranking.lister import Blend
from coldray.ranking.lists import BLEND, CEILING, NONE, RAW, SCOPES, Lists, slots_policy
from coldray.ranking.top_places import Judgments, TopPlaces, top_places
from coldray.trials.partition import MOST_VALIDATION_USERS
from coldray.trials.trial import FINAL, WARM, Prediction, Task
from coldray.utils.measures import ArrayKey, AxisLabels, Measures
from coldray.utils.seeds import stream

WHOLE_LIST = "whole list"
REFERENCE_USERS = 500
_GROUPS = [str(group) for group in range(USER_GROUPS)]


def list_labels(k: int, slots: Sequence[int], *, ceiling: bool) -> AxisLabels:
    """The policies and the metrics of a study's whole list."""
    return {
        "policy": [NONE, *map(slots_policy, slots), RAW, BLEND, *[CEILING] * ceiling],
        "metric": lists.list_metrics(k),
    }


def list_keys(labels: AxisLabels, donors: Sequence[str]) -> dict[str, ArrayKey]:
    """What a cell keeps of it. docs/results.md says what they hold."""
    by_group = {"donor": donors, "user group": _GROUPS, "policy": labels["policy"]}
    axes: dict[str, AxisLabels] = {
        "total": by_group | {"scope": SCOPES, "metric": labels["metric"]},
        "count": {"user group": _GROUPS, "scope": SCOPES},
        "reached": by_group,
        "new_share": {"donor": donors, "policy": labels["policy"]},
    }
    return {statistic: ArrayKey.of(WHOLE_LIST, statistic, own) for statistic, own in axes.items()}


@dataclass(frozen=True, eq=False)
class Visit:
    """The same users, facing the warm candidates and the new ones."""

    old: Judgments
    new: Judgments

    def worth(self, k: int) -> np.ndarray:
        """What a hit adds to each user's NDCG, with a mean of 1."""
        worth = 1 / lists.ideal_gains(self.old.relevant + self.new.relevant, k)
        return worth / worth.mean()


@dataclass(frozen=True, eq=False)
class Floor:
    """All that the methods share of one donor. `chances` is None without a window to learn them on."""

    leaders: TopPlaces
    chances: Chances | None
    ceiling: Lists | None


@dataclass(frozen=True, eq=False)
class WholeListTask(Task):
    """`visit` is what is tested, and `groups` are its users'. `blend` learns on the `validation`, of the window before.

    `reference` has some of the validation's users, who face today's candidates and have no labels. Scores become
    quantiles among theirs, so that nobody's list depends on who else turns up in the window.
    `in_ceiling` holds the columns of the warm and of the new candidates among the scores of the CEILING stage.
    """

    k: int
    slots: tuple[int, ...]
    visit: Visit
    groups: np.ndarray
    validation: Visit | None
    reference: Visit
    in_ceiling: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def has_labels(self) -> bool:
        return bool(len(self.groups))

    def prepare(self, donor: Mapping[str, Scores]) -> Floor:
        leaders = top_places(donor[FINAL], self.visit.old, self.k)
        chances = ceiling = None
        if self.validation:
            chances = self._chances(donor[WARM], self.validation.old, donor[FINAL], self.reference.old, leaders)
        if self.in_ceiling:
            sides = zip(self.in_ceiling, (self.visit.old, self.visit.new), strict=True)
            ceiling = lists.by_score(*(top_places(of_items(donor[CEILING], own), side, self.k) for own, side in sides))
        return Floor(leaders, chances, ceiling)

    def measure(self, prediction: Prediction) -> Measures:
        new, chances = top_places(prediction.scores, self.visit.new, self.k), None
        if self.validation and self.validation.new.labels.nnz and (of_validation := prediction.validation_scores):
            chances = self._chances(of_validation, self.validation.new, prediction.scores, self.reference.new, new)
        relevant = lists.labels_by_scope(self.visit.old.relevant, self.visit.new.relevant)
        labels = dict(list_labels(self.k, self.slots, ceiling=bool(self.in_ceiling)))
        if not prediction.score_validation:
            # Scores from a file cover one window's new items, and a chance cannot be learnt without the last one's.
            labels["policy"] = [policy for policy in labels["policy"] if policy != BLEND]

        totals, reached, new_share = [], [], []
        for floor in prediction.donors.values():
            by_policy = self._lists(floor, new, chances)
            served = [by_policy[policy] for policy in labels["policy"]]
            totals.append(np.stack([self._by_group(one.values(relevant)) for one in served], axis=1))
            reached.append(np.stack([self._by_group(one.reached) for one in served], axis=1))
            new_share.append([one.new_places.mean() / self.k for one in served])
        found = {"total": totals, "count": self._by_group(relevant > 0), "reached": reached, "new_share": new_share}
        headings = list_keys(labels, list(prediction.donors))
        return {headings[statistic]: np.array(values) for statistic, values in found.items()} if totals else {}

    def blend_for_next(self, donor: Scores, method: Scores, users: np.ndarray) -> Blend:
        """What `blend` learns from this window, for the one after it. The scores' rows are the dataset's `users`."""
        visit, worth = self.visit, self.visit.worth(self.k)
        some = np.sort(stream("rehearsed").permutation(len(worth))[:MOST_VALIDATION_USERS])
        old, new = (
            Judgments(side.users[some], side.labels[some], side.masked[some]) for side in (visit.old, visit.new)
        )
        return Blend(
            old=ChanceModel.learn(top_places(donor, old, self.k), worth[some]),
            new=ChanceModel.learn(top_places(method, new, self.k), worth[some]),
            of_items=blend.item_variance(new, worth[some]),
            reference=np.sort(stream("reference").permutation(users[old.users])[:REFERENCE_USERS]),
        )

    def _lists(self, floor: Floor, new: TopPlaces, chances: Chances | None) -> dict[str, Lists]:
        old = floor.leaders
        served = {slots_policy(places): lists.with_slots(old, new, places) for places in self.slots}
        served[NONE] = served[BLEND] = lists.with_slots(old, new, 0)
        served[RAW] = lists.by_score(old, new)
        if self.validation and floor.chances and chances:
            of_items = blend.item_variance(self.validation.new, self.validation.worth(self.k))
            served[BLEND] = lists.by_priority(old, new, *blend.priorities(floor.chances, chances, of_items))
        return served | ({CEILING: floor.ceiling} if floor.ceiling else {})

    def _chances(
        self, earlier: Scores, then: Judgments, scores: Scores, reference: Judgments, leaders: TopPlaces
    ) -> Chances | None:
        """One side's chances, learnt from the `earlier` scores and what users did `then`."""
        assert self.validation
        model = ChanceModel.learn(top_places(earlier, then, self.k), self.validation.worth(self.k))
        return model.chances(leaders, top_places(scores, reference, self.k)) if model else None

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        sums = np.zeros((USER_GROUPS, *values.shape[1:]))
        np.add.at(sums, self.groups, values)
        return sums

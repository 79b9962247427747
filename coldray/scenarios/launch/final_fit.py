"""The rankers of a saved model. They are fitted as a window after the log's end would fit them."""

from functools import cache

from coldray.core.fitting import DonorScores, Fitted
from coldray.core.scores import Scores, reindex_users
from coldray.core.training import Transfer, Warm
from coldray.plugins.loader import unship
from coldray.ranking.lists import BLEND, RAW
from coldray.scenarios.launch.base import LaunchBase
from coldray.scenarios.launch.whole_list import whole_blend, whole_rule
from coldray.serving.card import WholeLists
from coldray.serving.live_lists import LiveLists
from coldray.study.plan import make_plan
from coldray.study.refit import Refit, TunedEntry
from coldray.study.work import rows_among
from coldray.utils.seeds import stream


def fit_live_lists(lists: WholeLists, of_whole: TunedEntry, of_new: TunedEntry, by_content: Refit) -> LiveLists:
    """Fit the entries that make the whole list and rank new items, and keep the state that the log has led to."""
    plan = make_plan(by_content.study, audited=False)
    scenario, seed = plan.scenario, plan.study.seeds[0]
    assert isinstance(scenario, LaunchBase)
    last, served = scenario.after_the_log(seed, plan.dataset)
    earlier = scenario.period(seed, last, validating=True)
    known, whole_validation, _, now = scenario.staged(earlier, served, seed, scenario.design.folds)
    knowns = {tuned: tuned.prepared(known) for tuned in {of_whole, of_new}}
    fits: dict[tuple[str, bool], Scores] = {}

    def donor_of(tuned: TunedEntry) -> DonorScores:
        def fit(warm: Warm, is_final: bool) -> Scores:
            if is_final:
                is_shared = tuned.donor.label in (donor.label for donor in by_content.tuned.entry.donors)
                return by_content.donor() if is_shared else tuned.fit_on_all(plan.dataset, warm, plan.size)
            if not tuned.donor.external:
                return tuned.fit_donor(warm, plan.size, stream("donor", "last window"))
            given = tuned.donor.instance.load(plan.view(seed, last))[0].scores
            return reindex_users(given, rows_among(known.users, earlier.axes.users))

        def scores(warm: Warm) -> Scores:
            if (key := (tuned.donor.label, warm is knowns[tuned].final)) not in fits:
                fits[key] = fit(warm, key[1])
            return fits[key]

        return scores

    @cache
    def fitted(tuned: TunedEntry) -> Fitted:
        return tuned.fit_method(knowns[tuned], donor_of(tuned), plan.size)

    def transfer(tuned: TunedEntry) -> Transfer:
        is_fitted = tuned is by_content.tuned and not tuned.entry.method.traits.needs_visits
        return by_content.transfer if is_fitted else fitted(tuned).transfer

    own, method = knowns[of_whole], of_whole.entry.method
    whole, whole_policy = None, RAW if method.traits.is_rule else BLEND
    if method.traits.is_rule:
        whole = whole_rule(unship(method.shipped()), own, whole_validation)
    elif lists.policy == BLEND or method.traits.needs_visits:
        whole = whole_blend(fitted(of_whole), own, donor_of(of_whole), whole_validation)
    assert own.final
    return LiveLists(
        item_ids=plan.dataset.item_ids[served.items],
        inventory=now.timeline.inventory,
        pairs=now.timeline.start.feed(),
        duplicates=scenario.duplicates,
        has_times=served.times is not None,
        donor=donor_of(of_whole)(own.final),
        joining=transfer(of_whole),
        new=transfer(of_new),
        whole=whole,
        whole_policy=whole_policy,
    )

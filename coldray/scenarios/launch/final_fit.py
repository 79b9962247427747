"""The rankers of a saved model. They are tuned and fitted just as a window that starts at the log's end would do it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from coldray.analysis.findings import Shipment
from coldray.core.fitting import DonorScores, Fitted, fit_donor, fit_method
from coldray.core.scores import Scores, of_items, reindex_users
from coldray.core.training import Known, Pairs, Transfer, Warm
from coldray.data.encoders import Encoders
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.methods.rules import TrendingRule
from coldray.plugins.component import Component
from coldray.plugins.entries import Entry
from coldray.plugins.loader import unship
from coldray.ranking.lists import BLEND, RAW
from coldray.ranking.replay import Replay
from coldray.ranking.rules import pair_ages, usual_half_life
from coldray.scenarios.launch.base import LaunchBase
from coldray.scenarios.launch.new_items import calibrated_pairs
from coldray.scenarios.launch.trials import LastWindow
from coldray.scenarios.launch.whole_list import whole_blend, whole_rule
from coldray.scenarios.launch.without_times import ALL_ITEMS, LaunchByFolds
from coldray.serving.rankers import Pace, Rankers
from coldray.study.config.model import Study
from coldray.study.plan import scenario_config
from coldray.study.refit import Refit, given_scores, size_of, validation_pairs, view_of
from coldray.study.work import rows_among
from coldray.trials.all_data import whole_snapshot
from coldray.trials.partition import SnapshotKey
from coldray.tuning.donor_search import TunedDonor
from coldray.tuning.feature_weights import with_feature_weights
from coldray.tuning.grid_search import Tuned
from coldray.utils.immutable import frozen
from coldray.utils.seeds import stream
from coldray.utils.threads import threads
from coldray.utils.time_units import DAY


class FinalFit:
    """`bounds` are those of the study's windows. If the log ends at one, the fit is that of the window from there."""

    def __init__(self, study: Study, dataset: LoadedDataset, bounds: list[int], until: int | None) -> None:
        self._study, self._dataset, self._seed = study, dataset, study.seeds[0]
        config = scenario_config(study, None, ages=False)
        self._scenario: LaunchBase
        if bounds:
            self._scenario = last = LastWindow(dataset, config, bounds, until)
            self._fold, self._keys = last.fold, (last.before(last.fold), SnapshotKey(last.fold))
        else:
            self._scenario = LaunchByFolds(dataset, config)
            self._fold, self._keys = self._scenario.design.folds, (SnapshotKey(0), ALL_ITEMS)
        earlier = self._scenario.period(self._seed, self._keys[0], validating=True)
        self._now = self._scenario.period(self._seed, self._keys[1])
        known = self._scenario.staged(earlier, self._now, self._seed, self._fold).known
        assert known.final
        self._final, self._size = known.final, size_of(known.final)
        self._known = replace(known, exact_up_to=study.exact_search_up_to)
        self._donor_params: dict[str, dict[str, Any]] = {}
        self._donors: dict[tuple[str, SnapshotKey], Scores] = {}

    def of(self, shipment: Shipment, entries: Mapping[int, Entry]) -> Refit:
        """Each of the `entries` has the one donor that it is to be set beside."""
        known = self._known
        if any(entry.method.weighed for entry in entries.values()):
            known = with_feature_weights(known, stream("features", self._seed, self._fold))
        known = frozen(known)()
        assert known.final
        self._final = known.final
        fitted = cache(partial(self._fit, known))
        main, content, rankers = entries[shipment.entry], fitted(entries[shipment.content]), None
        if shipment.lists:
            whole: Transfer | None = None
            donor, traits = self._scores_of(main.donors[0]), main.method.traits
            if traits.is_rule:
                whole = whole_rule(unship(main.method.shipped()), known).transfer
            elif shipment.lists.policy == BLEND or traits.needs_visits:
                whole = whole_blend(fitted(main), known, donor)
            pace = self._pace(known)
            rankers = Rankers(
                new=fitted(entries[shipment.new]).transfer,
                joining=fitted(main).transfer,
                donor=donor(self._final),
                whole=whole,
                whole_policy=RAW if traits.is_rule else BLEND,
                slots=1 if pace and self._dataset.released is None else 0,
                pace=pace,
            )
        return Refit(
            users=known.users,
            warm=self._now.axes.warm,
            encoders=Encoders.fit(self._scenario.content, self._now.axes.warm),
            content=content.transfer,
            validation=partial(self._validation, content),
            params=fitted(main).params,
            donor_params=self._donor_params.get(main.donors[0].label, {}),
            rankers=rankers,
        )

    def _fit(self, known: Known, entry: Entry) -> Fitted:
        donor = self._scores_of(entry.donor) if entry.donor else None
        rng = stream("method", self._seed, self._fold, 0)
        with threads(entry.method.needs(self._size).cpus):
            return fit_method(unship(entry.method.shipped()), known, donor, rng)

    def _scores_of(self, donor: Component) -> DonorScores:
        def scores(warm: Warm) -> Scores:
            if (key := (donor.label, self._keys[warm is self._final])) not in self._donors:
                self._donors[key] = frozen(self._fit_donor(donor, key[1]))()
            return self._donors[key]

        return scores

    def _fit_donor(self, donor: Component, key: SnapshotKey) -> Scores:
        """Its scores of a snapshot's warm items, with a row for each user of the final fit."""
        seed, snapshot = self._seed, self._scenario.snapshot(self._seed, key)
        if donor.external and key == self._keys[1]:
            whole = whole_snapshot(self._dataset)
            scores = given_scores(donor, view_of(self._dataset, whole))
            if len(whole.axes.warm) > len(snapshot.axes.warm):
                scores = of_items(scores, rows_among(snapshot.axes.warm, whole.axes.warm))
            return reindex_users(scores, rows_among(self._known.users, whole.axes.users))
        if donor.external:
            scores = given_scores(donor, replace(view_of(self._dataset, snapshot, seed, key.name), same_scale=True))
        else:
            known, rng = frozen(self._scenario.known_at(seed, key))(), stream("donor", seed, key.name, 0)
            instance = unship(donor.shipped())
            with threads(donor.needs(self._size).cpus):
                if isinstance(instance, TunedDonor):
                    choice = instance.choose(known, rng)
                    if key == self._keys[1]:
                        self._donor_params[donor.label] = instance.params(choice.places)
                    instance = instance.at(choice)
                scores = fit_donor(instance, known.warm, rng)
        return reindex_users(scores, rows_among(self._known.users, snapshot.axes.users))

    def _validation(self, fitted: Fitted) -> Pairs | None:
        validation = self._known.validation
        if validation and isinstance(validation.visits, Replay):
            return calibrated_pairs(validation.visits, fitted.rehearse(validation.content))
        return validation_pairs(fitted, validation)

    def _pace(self, known: Known) -> Pace | None:
        if not isinstance(last := self._scenario, LastWindow):
            return None
        rule = Tuned(TrendingRule(), TrendingRule.grid, self._study.objective) if self._study.tune else TrendingRule()
        half_life = whole_rule(rule, known).params.get("half_life") or usual_half_life(pair_ages(self._final))
        times = self._now.log.events.time
        patience = max(2 * int(np.diff(times[len(times) // 2 :]).max(initial=0)), DAY) + last.delay
        return Pace(last.gap, last.delay, last.until, patience, half_life)

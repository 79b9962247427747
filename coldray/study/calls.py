"""The cells that are still to run, as calls of the work functions that take each other's results."""

import pickle
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from coldray.core.needs import Needs
from coldray.errors import InputError
from coldray.plugins.component import Component
from coldray.plugins.entries import Contest, Entry, LeftOut, contests_among, short_name
from coldray.study.ablated_cells import evaluate_without, weigh_without
from coldray.study.cell import Cell, CellKey
from coldray.study.cell_work import CellJob, evaluate_cell, finish_cell, fit_cell, tally_shard, winning_job
from coldray.study.demands import cell_needs, donor_needs, join_needs, trial_needs
from coldray.study.plan import Plan
from coldray.study.work import (
    Failure,
    Payload,
    TrialOptions,
    join_donor,
    prepare_shard,
    prepare_snapshot,
    prepare_trial,
    train_donor,
)
from coldray.trials.partition import SnapshotKey
from coldray.trials.trial import WARM, Shard
from coldray.tuning.shared_work import worth_sharing


class Output(NamedTuple):
    """Stands, among a call's arguments, for a result of an earlier call."""

    call: "Call"
    place: int = 0


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a work function. A call that runs a donor's or a method's code has a `name`, and is timed.

    The call that gives a cell has its `key`. Any other of the cell's is not `is_donors`.
    Nothing keeps a call but those that take its results, so those go when it does. Those of one that `is_transient`
    serve only its own trial, and go once they have.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    needs: Needs
    name: str = ""
    key: CellKey | None = None
    returns: int = 1
    is_donors: bool = True
    is_transient: bool = False

    @property
    def inputs(self) -> list["Call"]:
        return list(dict.fromkeys(one.call for one in self.arguments if isinstance(one, Output)))

    def bound(self, results: Mapping["Call", Sequence[Any]], fetch: Callable[[Any], Any] = lambda x: x) -> list[Any]:
        """The arguments, with each earlier result in its place."""
        return [fetch(results[one.call][one.place]) if isinstance(one, Output) else one for one in self.arguments]

    def failed(self, reason: str) -> Cell | Failure:
        """What stands for its result, if it was ended."""
        if self.key:
            return Cell(self.key, "failed", reason)
        return Failure(f"the donor failed: {reason}" if self.is_donors else reason)


class Takers:
    """Counts the calls that have yet to take each transient result."""

    def __init__(self) -> None:
        self._left: Counter[Call] = Counter()

    def expect(self, calls: Iterable[Call]) -> None:
        self._left.update(one for call in calls for one in call.inputs if one.is_transient)

    def release(self, done: Call, results: MutableMapping[Call, Any]) -> None:
        """Drop the results that no call needs after this one."""
        for one in filter(self._left.__contains__, done.inputs):
            self._left[one] -= 1
            if not self._left[one]:
                del self._left[one], results[one]


# The runner gives the study's scenario as this one's result.
SCENARIO = Call(object, (), Needs())


def trial_calls(
    plan: Plan, done: Container[CellKey], stored: Callable[[CellKey], Cell] | None = None
) -> Iterator[list[Call]]:
    """For each split that has a cell missing, its calls, each after those that it needs.

    A call may also take a result of the split before. Outside files are read as their split comes up.
    `stored` gives a cell that is `done`, for a contest.
    """
    caller, repeats = _Caller(plan, stored), range(plan.study.repeats)
    for seed, fold in plan.splits:
        cells = [(entry, key) for r in repeats for entry, key in plan.keys(seed, fold, r) if key not in done]
        contests = [(one, plan.contest_key(one, seed, fold, r)) for r in repeats for one in plan.contests]
        contests = [(contest, key) for contest, key in contests if key not in done]
        if cells or contests:
            yield caller.calls_of(seed, fold, cells, contests)


class _Caller:
    def __init__(self, plan: Plan, stored: Callable[[CellKey], Cell] | None) -> None:
        self._stored = stored
        self._plan, self._shipped, self._view = plan, cache(Component.shipped), lru_cache(1)(plan.view)
        self._of_trial = trial_needs(plan)
        self._of_cell = {entry: cell_needs(plan, entry) for entry in plan.entries}
        self._of_donor = {donor: (donor_needs(plan, donor), join_needs(plan, donor)) for donor in plan.donors}
        self._cache_requests = worth_sharing(
            request for entry in plan.entries if not entry.without for request in entry.method.cache_requests
        )
        # The calls of this split and of the last, by what they make.
        self._made: dict[tuple, Call] = {}
        self._made_before: dict[tuple, Call] = {}
        self._new: list[Call] = []

    def calls_of(
        self, seed: int, fold: int, cells: list[tuple[Entry, CellKey]], contests: list[tuple[Contest, CellKey]]
    ) -> list[Call]:
        entries = [entry for entry, _ in cells] + [entry for contest, _ in contests for entry in contest.entries]
        weigh = any(entry.method.weighed and not entry.without for entry in entries)
        is_first = (seed, fold) == (self._plan.study.seeds[0], self._plan.scenario.first_fold)
        how = TrialOptions(weigh, self._plan.study.exact_search_up_to, self._cache_requests, examples=is_first)
        trial = Call(prepare_trial, (Output(SCENARIO), seed, fold, how), self._of_trial, returns=2)
        self._made_before, self._made, self._new = self._made, {}, [trial]
        running = {key: self._cell(trial, entry, key) for entry, key in cells}
        for contest, key in contests:
            self._contest(trial, contest, key, running)
        new, self._new = self._new, []
        # Only a fit can serve the next split, and whatever is kept here stays in the object store.
        shared = set(self._plan.scenario.snapshots(fold + 1).values())
        self._made = {made: call for made, call in self._made.items() if made[0] == "fit" and made[2] in shared}
        self._made_before = {}
        return new

    def _cell(self, trial: Call, entry: Entry, key: CellKey) -> Call:
        """Add a cell's calls, and give the last."""
        donors = [Output(self._donor(trial, donor, key)) for donor in entry.donors]
        needs, job = self._of_cell[entry], self._job(entry, key)
        name = f"{short_name(f'{key.donor}/{key.method}')} (seed {key.seed}, fold {key.fold})"
        if entry.without:
            weights = Output(self._weights(trial, entry.without, key)) if entry.method.weighed else None
            arguments = entry.without, weights, Output(trial), Output(trial, 1), job, *donors
            self._new.append(Call(evaluate_without, arguments, needs, name, key))
            return self._new[-1]
        return self._evaluation(trial, job, donors, entry.donors, Call(evaluate_cell, (), needs, name, key))

    def _evaluation(
        self, trial: Call, job: CellJob | Output, donors: list[Output], beside: Sequence[Component], whole: Call
    ) -> Call:
        """Add the calls that fit and measure a job, and give the last. With one shard, the `whole` one does it all.

        Each further shard is given what was prepared for it from the donors that the job is set `beside`.
        """
        assert whole.key
        tasks, shards = Output(trial, 1), self._plan.scenario.shards(whole.key.fold)
        last = replace(whole, arguments=(Output(trial), tasks, job, *donors))
        if shards > 1:
            self._new.append(fit := replace(last, function=fit_cell, key=None, is_donors=False))
            given, tallies = (Output(fit), tasks, job), []
            for place in range(shards):
                prepared = [Output(self._donor(trial, donor, whole.key, place)) for donor in beside if place]
                tallies.append(replace(fit, function=tally_shard, arguments=(*given, place, *prepared)))
            self._new += tallies
            last = replace(whole, function=finish_cell, arguments=(*given, *map(Output, tallies)))
        self._new.append(last)
        return last

    def _contest(self, trial: Call, contest: Contest, key: CellKey, running: Mapping[CellKey, Call]) -> None:
        keys = dict(self._plan.keys(key.seed, key.fold, key.repeat))
        jobs = [self._job(entry, keys[entry]) for entry in contest.entries]
        cells = [Output(running[job.key]) if job.key in running else self._stored_cell(job.key) for job in jobs]
        needs = [self._of_cell[entry] for entry in contest.entries]
        most = Needs(**{what: max(vars(one)[what] for one in needs) for what in vars(needs[0])})
        self._new.append(winner := Call(winning_job, (key, jobs, *cells), Needs()))
        donors = [Output(self._donor(trial, contest.donor, key))]
        name = f"the best method beside {key.donor} (seed {key.seed}, fold {key.fold})"
        self._evaluation(trial, Output(winner), donors, (), Call(evaluate_cell, (), most, name, key))

    def _stored_cell(self, key: CellKey) -> Cell:
        assert self._stored
        return self._stored(key)

    def _job(self, entry: Entry, key: CellKey) -> CellJob:
        study, method = self._plan.study, entry.method
        is_contestant = self._plan.scenario.holds_contest and bool(contests_among([entry]))
        return CellJob(
            key,
            self._ship(method, self._of_cell[entry], key.seed, SnapshotKey(key.fold)),
            tuple(donor.label for donor in entry.donors),
            calibration=tuple(study.calibration),
            name=method.written["name"],
            is_rule=method.traits.is_rule,
            shards=self._plan.scenario.shards(key.fold),
            judged_by=study.objective if is_contestant else "",
        )

    def _once(self, made: tuple, make: Callable[[], Call]) -> Call:
        if made not in self._made and made in self._made_before:
            self._made[made] = self._made_before[made]
        elif made not in self._made:
            self._made[made] = make()
            self._new.append(self._made[made])
        return self._made[made]

    def _weights(self, trial: Call, lost: LeftOut, key: CellKey) -> Call:
        arguments = Output(trial), lost, key.seed, key.fold
        return self._once(("weights", lost), lambda: Call(weigh_without, arguments, self._of_trial))

    def _donor(self, trial: Call, donor: Component, key: CellKey, place: int = 0) -> Call:
        """The call whose result a cell is given, or a further shard of it."""
        snapshots = self._plan.scenario.snapshots(key.fold)
        fits = [self._fit(trial, donor, key, stage, snapshot) for stage, snapshot in snapshots.items()]
        if not self._plan.scenario.partnered:
            return fits[0]
        shard, work = Shard(place, self._plan.scenario.shards(key.fold)), prepare_shard if place else join_donor
        arguments = (Output(trial), Output(trial, 1), tuple(snapshots), shard, *map(Output, fits))
        name = f"the donor {donor.label}'s own ranking (seed {key.seed}, fold {key.fold})"
        return self._once(
            ("join", donor, key.repeat, place), lambda: Call(work, arguments, self._of_donor[donor][1], name)
        )

    def _fit(self, trial: Call, donor: Component, key: CellKey, stage: str, snapshot: SnapshotKey) -> Call:
        def prepare() -> Call:
            return Call(prepare_snapshot, (Output(SCENARIO), key.seed, snapshot), self._of_trial, is_transient=True)

        def fit() -> Call:
            is_trials_own = (stage, snapshot) == (WARM, SnapshotKey(key.fold))
            known, needs = (
                trial if is_trials_own else self._once(("snapshot", snapshot), prepare),
                self._of_donor[donor][0],
            )
            shipment = self._ship(donor, needs, key.seed, snapshot)
            arguments = Output(known), shipment, key.seed, snapshot.name, key.repeat
            name = f"the donor {donor.label} (seed {key.seed}, fold {snapshot.name})"
            if donor.judged and self._plan.scenario.tunes_donors_once and not is_trials_own:
                return Call(
                    train_donor,
                    (*arguments, Output(self._fit(trial, donor, key, WARM, SnapshotKey(key.fold)))),
                    needs,
                    name,
                )
            return Call(train_donor, arguments, needs, name)

        return self._once(("fit", key.seed, snapshot, donor, key.repeat), fit)

    def _ship(self, component: Component, needs: Needs, seed: int, snapshot: SnapshotKey) -> Payload:
        if not component.external:
            return Payload(self._shipped(component), needs.cpus)
        given, holds = component.instance.load(self._view(seed, snapshot))
        if holds != self._plan.files[component, seed, snapshot]:
            raise InputError(f"The files of {component.label} changed while the study ran. Run it again.")
        return Payload(pickle.dumps(given), external=True)

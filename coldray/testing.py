"""Contract checks for your own method or donor. Each raises AssertionError, and says what to mend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from coldray.core.content import Content
from coldray.core.fitting import describe, fit_donor, fit_method
from coldray.core.scores import ByVisit, Scores, checked_block
from coldray.core.training import Known
from coldray.core.traits import Traits
from coldray.data.synthetic import synthetic
from coldray.donors.factorisation import Als
from coldray.plugins.loader import ship, unship
from coldray.ranking.replay import Replay
from coldray.study.config.file import build_study
from coldray.study.plan import make_plan
from coldray.utils.arguments import with_params
from coldray.utils.immutable import frozen
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread

__all__ = ["check_donor", "check_method"]
_DEPENDS_ON_BLOCK = "a user's scores depend on which other users are in the block"


def check_method(method: Any) -> None:
    """Test a method object, and raise AssertionError with what to mend if it breaks a rule.

    It is fitted on small synthetic splits, with narrow dense content and with wide sparse content. It must:

    - be possible to send to a worker;
    - leave its inputs unchanged;
    - give finite scores of the right shape, at every value of its grid;
    - draw all its randomness from `rng`;
    - score each cold item from that item's content alone.

    If its scores go `by_visit`, they are also replayed in a small launch. There each visit must get a finite score for
    each candidate, the same in two fits, and whichever other visits are scored.
    """
    with _contract(method):
        shipped = ship(method, method)
        if Traits.of(method).needs_visits or isinstance(_method_scores(unship(shipped), _split(False)), ByVisit):
            _check_visits(lambda known, donor, cold: _method_scores(unship(shipped), lambda: (known, donor, cold)))
        if Traits.of(method).needs_visits:
            return
        for wide in (False, True):
            split = _split(wide)
            cold = split()[2]
            scores = _method_scores(unship(shipped), split, cold)
            _check_twice(scores, _method_scores(unship(shipped), split, cold))
            changed = _method_scores(unship(shipped), split, cold.take(np.r_[1, 1 : len(cold)]))
            if not _close(_whole(scores)[:, 1:], _whole(changed)[:, 1:]):
                raise AssertionError("changing one cold item changed the scores of others. Score each by itself")
        split = _split(False)
        for parameter, values in Traits.of(method).grid.items():
            for value in values:
                _whole(_method_scores(with_params(unship(shipped), {parameter: value}), split, split()[2]))


def check_donor(donor: Any) -> None:
    """Test a donor object, and raise AssertionError with what to mend if it breaks a rule.

    It is fitted on a small synthetic split. It must:

    - be possible to send to a worker;
    - leave its inputs unchanged;
    - give finite scores of the warm items, which can be put in Ray's object store;
    - draw all its randomness from `rng`.

    Scores that go `by_visit` are replayed as those of a method are.
    """
    with _contract(donor):
        shipped, split = ship(donor, donor), _split(False)
        first, second = (frozen(fit_donor(unship(shipped), split()[0].warm, stream("check")))() for _ in range(2))
        _check_twice(first, second)
        if isinstance(first, ByVisit):
            _check_visits(lambda known, *_: fit_donor(unship(shipped), known.warm, stream("check")), of_warm=True)


@contextmanager
def _contract(instance: Any) -> Iterator[None]:
    try:
        with one_thread():
            yield
    except (Exception, SystemExit) as error:
        problem = str(error) if isinstance(error, AssertionError) else describe(error)
        hint = ". Its inputs are shared, so copy one before changing it" if "read-only" in problem else ""
        raise AssertionError(f"{type(instance).__name__}: {problem}{hint}.") from error


@cache
def _split(wide: bool) -> Callable[[], tuple[Known, Scores, Content]]:
    interactions, items = synthetic(120, 260, 3_000)
    features = {"genres": "tags", "price": "number", **({"title": "text"} if wide else {})}
    data = {"interactions": interactions, "items": items, "features": features, "time": "timestamp"}
    # A donor that needs times is listed so that the warm interactions get their ages.
    plan = make_plan(build_study({"data": data, "methods": ["linmap"], "donors": ["trending"]}, {}))
    trial = plan.scenario.trial(0, 0)
    donor = fit_donor(Als(factors=8, iterations=5), trial.known.warm, stream("check"))
    return frozen((trial.known, donor, trial.tasks[0].query.content))


@cache
def _window() -> Callable[[], tuple[Known, Scores, Replay]]:
    """What is known at the start of a launch's window, a donor's scores, and the window's visits."""
    interactions, items = synthetic(120, 260, 3_000)
    data = {"interactions": interactions, "items": items, "features": {"genres": "tags", "title": "text"}}
    study = {"data": data, "scenario": "launch", "launch": {"windows": 1}, "methods": ["random"]}
    known = make_plan(build_study(study, {}), audited=False).scenario.trial(0, 0).known
    assert known.validation and isinstance(known.validation.visits, Replay)
    donor = fit_donor(Als(factors=8, iterations=5), known.warm, stream("check"))
    return frozen((replace(known, final=None), donor, known.validation.visits))


def _check_visits(fit: Callable[[Known, Scores, Content], Scores], *, of_warm: bool = False) -> None:
    def replayed() -> Scores:
        known, donor, replay = _window()()
        assert known.validation
        replay = replay.visits.facing(0, len(known.warm.content)) if of_warm else replay
        return replay.scores(fit(known, donor, known.validation.content))

    _check_twice(replayed(), replayed(), "a visit's scores depend on which other visits were scored. Keep no state")


def _method_scores(
    method: Any, split: Callable[[], tuple[Known, Scores, Content]], cold: Content | None = None
) -> Scores:
    known, donor, usual = split()
    donor_scores = (lambda warm: donor) if Traits.of(method).needs_donor else None
    return fit_method(method, known, donor_scores, stream("check"))(frozen(usual if cold is None else cold)())


def _whole(scores: Scores) -> np.ndarray:
    return checked_block(scores, slice(0, scores.shape[0]))


def _check_twice(first: Scores, second: Scores, if_dependent: str = _DEPENDS_ON_BLOCK) -> None:
    if not np.array_equal(_whole(first), _whole(second)):
        raise AssertionError("two fits with equal rng gave different scores. Draw all randomness from rng")
    some = np.arange(3, first.shape[0], 7)
    if not _close(first.block(some), _whole(first)[some]):
        raise AssertionError(if_dependent)


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.abs(one - other).max() <= 1e-4 * np.abs(other).max())

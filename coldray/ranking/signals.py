"""The shortlist of a visit, and what the live ranker knows of each item on it and of the visitor."""

from typing import NamedTuple

import numpy as np

from coldray.ranking.inventory import UnitVectors
from coldray.ranking.seen_visit import SeenVisit
from coldray.ranking.state import HALF_LIVES, History, Links, Side
from coldray.ranking.votes import LAST_ITEMS, best_places, neighbour_votes, sequence_votes
from coldray.utils.jit import njit
from coldray.utils.time_units import DAY

SIGNALS = (
    *("age", "age squared", "time since its last event", "events", "no event", "new"),
    *("donor", "content", "cosine to the history", "cosine to the last five"),
    *("neighbours", "neighbours per event", "taken in sequence"),
    *(f"events, halving in {half_life:g} days" for half_life in HALF_LIVES),
)
CONTEXT = (
    *("history", "first visit", "time since the last event"),
    *("age of items when taken", "age of the last five when taken", "popularity of items taken"),
)
_COSINES, _DECAYED = SIGNALS.index("cosine to the history"), len(SIGNALS) - len(HALF_LIVES)
_SIGNALS, _CONTEXT, _HALF_LIVES = len(SIGNALS), len(CONTEXT), len(HALF_LIVES)
_EACH, _LATEST = 20, 5
# In days. They keep logarithms of ages finite.
_MINUTES, _QUARTER_HOUR = 0.003, 0.01


class Shortlist(NamedTuple):
    """`places` among the visit's candidates, with their `signals`, (places, SIGNALS).

    `rules` orders them by each rule, (places, 1 + HALF_LIVES), with `newest` first. `context` is NaN where unknown.
    """

    places: np.ndarray
    signals: np.ndarray
    rules: np.ndarray
    context: np.ndarray


def shortlist(visit: SeenVisit, scores: np.ndarray, *, cosines: bool, whole: bool = False) -> Shortlist:
    """The best few candidates by each signal, or all of them.

    `scores` are the donor's of the fit's items, and a method's of the rest.
    """
    state, inventory, taken = visit.state, visit.inventory, visit.taken
    sides = state.links, state.users, state.items
    candidates = visit.items, visit.born, scores
    places, signals, rules = _shortlist(
        *sides,
        state.levels,
        state.half_lives,
        *candidates,
        inventory.fitted,
        visit.user,
        visit.moment,
        taken.items,
        whole,
    )
    if cosines and len(taken.items):
        signals[:, _COSINES : _COSINES + 2] = _cosines(inventory.vectors, taken.items, visit.items[places])
    appeared = inventory.times.take(taken.items[:LAST_ITEMS]).appears
    return Shortlist(places, signals, rules, _context(taken, appeared, state.items.pairs, visit.moment))


@njit(cache=True, nogil=True, error_model="numpy")
def _shortlist(
    links: Links,
    users: Side,
    items: Side,
    levels: np.ndarray,
    half_lives: np.ndarray,
    candidates: np.ndarray,
    born: np.ndarray,
    scores: np.ndarray,
    fitted: int,
    user: int,
    moment: int,
    history: np.ndarray,
    whole: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places, signals and rules of a `Shortlist`, without the cosines. `candidates` have the fit's items first."""
    near, next_to = neighbour_votes(links, users, items, user, history), sequence_votes(links, items, user, history)
    everyone, old = np.arange(len(candidates)), np.count_nonzero(candidates < fitted)
    chosen, lowest = np.full(len(candidates), whole), np.float32(-np.inf)
    chosen[best_places(born.astype(np.float64), everyone, -np.inf, _EACH)] = True
    for row in range(0, _HALF_LIVES, 2):
        chosen[best_places(levels[row], candidates, -np.inf, _EACH)] = True
    chosen[best_places(scores, everyone[:old], lowest, _EACH + _EACH // 2)] = True
    chosen[old + best_places(scores, everyone[old:], lowest, _EACH)] = True
    for votes in (near, next_to):
        chosen[best_places(votes, candidates, np.float32(0), _EACH)] = True

    places = np.flatnonzero(chosen)
    signals, rules = np.zeros((len(places), _SIGNALS), np.float32), np.empty((len(places), 1 + _HALF_LIVES), np.float32)
    for at, place in enumerate(places):
        item, own = candidates[place], signals[at]
        events, age = items.pairs[item], (moment - born[place]) / DAY
        idle = (moment - links.time[items.newest[item]]) / DAY if events else age
        own[0] = np.log(age + _MINUTES)
        own[1], own[2] = own[0] ** 2, np.log(idle + _MINUTES)
        own[3], own[4], own[5] = np.log1p(events), events == 0, item >= fitted
        own[6 if item < fitted else 7] = np.arcsinh(scores[place])
        own[10], own[11] = np.log1p(30 * near[item]), np.sqrt(near[item] / (1 + events))
        own[12] = np.log1p(30 * next_to[item])
        rules[at, 0] = -age
        for row in range(_HALF_LIVES):
            rules[at, 1 + row] = logarithm = np.float32(levels[row, item] - moment / (half_lives[row] * DAY))
            own[_DECAYED + row] = np.log(np.float32(0.3) + np.exp2(max(logarithm, np.float32(-30))))
    return places, signals, rules


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _cosines(vectors: UnitVectors, history: np.ndarray, items: np.ndarray) -> np.ndarray:
    """(items, 2): the cosine of each with the summed content of the whole history, and of its latest items."""
    width, cosines = vectors.dense.shape[1], np.zeros((len(items), 2), np.float32)
    for column, taken in enumerate((history, history[:_LATEST])):
        profile = np.zeros(width + vectors.columns, np.float32)
        for item in taken:
            for feature in range(width):
                profile[feature] += vectors.dense[item, feature]
            for entry in range(vectors.indptr[item], vectors.indptr[item + 1]):
                profile[width + vectors.indices[entry]] += vectors.values[entry]
        length = np.sqrt(np.dot(profile, profile))
        for at in range(len(items) if length else 0):
            item, product = items[at], np.float32(0)
            for feature in range(width):
                product += profile[feature] * vectors.dense[item, feature]
            for entry in range(vectors.indptr[item], vectors.indptr[item + 1]):
                product += profile[width + vectors.indices[entry]] * vectors.values[entry]
            cosines[at, column] = product / length
    return cosines


@njit(cache=True, nogil=True)
def _context(taken: History, appeared: np.ndarray, pairs: np.ndarray, moment: int) -> np.ndarray:
    """The visitor's CONTEXT. `appeared` is of their last items."""
    context = np.full(_CONTEXT, np.nan)
    context[0], context[1] = np.log1p(len(taken.items)), len(taken.items) == 0
    if len(taken.items):
        ages = np.log((taken.times[: len(appeared)] - appeared) / DAY + _QUARTER_HOUR)
        context[2] = np.log((moment - taken.times[0]) / DAY + _QUARTER_HOUR)
        context[3], context[4] = ages.mean(), ages[:_LATEST].mean()
        context[5] = np.log(pairs[taken.items[: len(appeared)]]).mean()
    return context

"""The shortlist of a visit, and what the live ranker knows of each item on it and of the visitor."""

from typing import NamedTuple

import numpy as np

from coldray.ranking.inventory import UnitVectors
from coldray.ranking.seen_visit import SeenVisit
from coldray.ranking.state import HALF_LIVES, History, Side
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
    near = neighbour_votes(state.links, state.users, state.items, visit.user, taken.items)
    next_to = sequence_votes(state.links, state.items, visit.user, taken.items)
    items, born = visit.items.astype(np.int32, copy=False), visit.born
    if whole:
        places = np.arange(len(items))
    else:
        places = _best_of_each(items, born.astype(np.float64), scores, state.levels, near, next_to, inventory.fitted)
    listed = items[places]
    of_state = state.links.time, state.items, state.levels, state.half_lives
    signals, rules = _signals(
        listed, born[places], scores[places], near, next_to, *of_state, inventory.fitted, visit.moment
    )
    if cosines and len(taken.items):
        _cosines(inventory.vectors, taken.items, listed, signals)
    last = taken.items[:LAST_ITEMS]
    appeared = np.minimum(inventory.times.released.take(last), inventory.times.first_row.take(last))
    return Shortlist(places, signals, rules, _context(taken, appeared, state.items.pairs, visit.moment))


@njit(cache=True, nogil=True)
def _best_of_each(
    items: np.ndarray,
    born: np.ndarray,
    scores: np.ndarray,
    levels: np.ndarray,
    near: np.ndarray,
    next_to: np.ndarray,
    fitted: int,
) -> np.ndarray:
    """The ascending places of the best candidates by each signal. The fit's `items` come first."""
    everyone, old, each = np.empty(len(items), np.int32), 0, np.int64(_EACH)
    for place in range(len(items)):
        everyone[place] = place
        old += items[place] < fitted
    found = [
        best_places(born, everyone, -np.inf, each),
        best_places(scores, everyone[:old], -np.inf, np.int64(_EACH + _EACH // 2)),
    ]
    found.append(best_places(scores, everyone[old:], -np.inf, each))
    for at in range(len(found[-1])):
        found[-1][at] += old
    for row in range(0, _HALF_LIVES, 2):
        found.append(best_places(levels[row], items, -np.inf, each))
    for votes in (near, next_to):
        found.append(best_places(votes, items, 0.0, each))

    # A bit for each candidate sorts the places, and drops those that were found twice.
    chosen, count = np.zeros(len(items) // 32 + 1, np.int64), 0
    for some in found:
        for place in some:
            chosen[place >> 5] |= 1 << (place & 31)
    places = np.empty(2 * each * len(found), np.int64)
    for word, marks in enumerate(chosen):
        for bit in range(32 if marks else 0):
            places[count] = 32 * word + bit
            count += int(marks >> bit & 1)
    return places[:count]


@njit(cache=True, nogil=True, error_model="numpy")
def _signals(
    listed: np.ndarray,
    born: np.ndarray,
    scores: np.ndarray,
    near: np.ndarray,
    next_to: np.ndarray,
    pair_times: np.ndarray,
    items: Side,
    levels: np.ndarray,
    half_lives: np.ndarray,
    fitted: int,
    moment: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The signals and rules of the `listed` items, without the cosines."""
    signals, rules = np.zeros((len(listed), _SIGNALS), np.float32), np.zeros((len(listed), 1 + _HALF_LIVES), np.float32)
    for at, item in enumerate(listed):
        own, events, age = signals[at], items.pairs[item], (moment - born[at]) / DAY
        idle = (moment - pair_times[items.newest[item]]) / DAY if events else age
        own[0] = _log(age + _MINUTES)
        own[1], own[2] = own[0] * own[0], _log(idle + _MINUTES)
        own[3], own[4], own[5] = _log(1.0 + events), events == 0, item >= fitted
        own[6 if item < fitted else 7] = np.arcsinh(scores[at])
        own[10], own[11] = _log(1.0 + 30 * near[item]), np.sqrt(near[item] / (1 + events))
        own[12] = _log(1.0 + 30 * next_to[item])
        rules[at, 0] = -age
        for row in range(_HALF_LIVES):
            rules[at, 1 + row] = logarithm = np.float32(levels[row, item] - moment / (half_lives[row] * DAY))
            own[_DECAYED + row] = _log(0.3 + np.exp2(logarithm)) if logarithm > -30 else _log(0.3)
    return signals, rules


@njit(inline="always")
def _log(number: float) -> float:
    return np.log(np.float32(number))


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _cosines(vectors: UnitVectors, history: np.ndarray, items: np.ndarray, signals: np.ndarray) -> None:
    """Fill in each item's cosine with the summed content of the whole history, and of its latest items."""
    dense, indptr, indices, values, columns = vectors
    width, profile, summed = dense.shape[1], np.zeros(dense.shape[1] + columns, np.float32), 0
    squares = 0.0
    for column in (1, 0):
        for item in history[summed : _LATEST if column else len(history)]:
            for feature in range(width):
                profile[feature] += dense[item, feature]
            for entry in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
                place = np.uint64(width + indices[entry])
                squares += values[entry] * (2 * profile[place] + values[entry])
                profile[place] += values[entry]
        summed, length = _LATEST, squares
        for feature in range(width):
            length += profile[feature] * profile[feature]
        for at in range(len(items) if length > 0 else 0):
            item, product = items[at], np.float32(0)
            for feature in range(width):
                product += profile[feature] * dense[item, feature]
            for entry in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
                product += profile[np.uint64(width + indices[entry])] * values[entry]
            signals[at, _COSINES + column] = product / np.sqrt(length)


@njit(cache=True, nogil=True, error_model="numpy")
def _context(taken: History, appeared: np.ndarray, pairs: np.ndarray, moment: int) -> np.ndarray:
    """The visitor's CONTEXT. `appeared` is of their last items. Without any, the means are NaN."""
    (items, times, _), context = taken, np.empty(_CONTEXT)
    ages = latest_ages = popularity = 0.0
    for at in range(len(appeared)):
        ages += np.log((times[at] - appeared[at]) / DAY + _QUARTER_HOUR)
        latest_ages = ages if at < _LATEST else latest_ages
        popularity += np.log(pairs[items[at]])
    context[0], context[1] = np.log(1 + len(items)), len(items) == 0
    context[2] = np.log((moment - times[0]) / DAY + _QUARTER_HOUR) if len(items) else np.nan
    context[3], context[4] = ages / len(appeared), latest_ages / min(len(appeared), _LATEST)
    context[5] = popularity / len(appeared)
    return context

"""The calls of a model that is kept up to date: `update`, `recommend`, `similar` and `explain`."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import Any

import numpy as np
import pandas as pd

from coldray.core.content import Content
from coldray.core.fitting import describe
from coldray.errors import InputError, Unsupported
from coldray.ingest.further_tables import is_empty
from coldray.ingest.new_events import NewEvents, read_new_events
from coldray.ingest.new_items import NewItems, read_new_items
from coldray.ranking.lists import NONE
from coldray.serving import arguments
from coldray.serving.card import Card
from coldray.serving.parts import Parts
from coldray.serving.recommender import Recommender, Scored
from coldray.serving.saved_state import Described, SavedState
from coldray.serving.served_state import ServedState
from coldray.serving.visitor import Visitor, visitor_of
from coldray.utils.time_units import now

# An explanation tries so many of a history's latest items, and as many of those nearest in content.
_TRIED, _TOLD = 20, 5


@dataclass(frozen=True)
class Explanation:
    """Why an item has its `score` for a user. `Model.explain` returns one.

    - `signals`: each signal's part of the score, the largest first. They sum to it.
    - `history`: the ids of the user's items that count most, each with what the score would lose without it.
    """

    item_id: str
    score: float
    signals: dict[str, float]
    history: dict[str, float]
    known_user: bool


@dataclass(frozen=True, eq=False)
class Update:
    """An update that was read at the time `now`, and that nothing can keep from being applied."""

    now: int
    events: NewEvents | None
    items: tuple[NewItems, Described] | None


class LiveModel:
    """The half of `Model` that has a state. One lock keeps its calls apart."""

    def __init__(self, card: Card, parts: Parts) -> None:
        self._card, self._parts, self._lock = card, parts, threading.RLock()

    def update(self, interactions: Any = None, items: Any = None) -> dict[str, Any]:
        """Take in events and items without a refit. Each is a table or a list of dicts, with the study's columns.

        All of a call is applied, or none. It returns the numbers of `interactions` and of `items` that it took, and
        under `dropped` those of the other rows, by reason.
        """
        return self._apply(self._read_update(interactions, items, now()))

    def recommend(
        self,
        user: Any = None,
        *,
        history: Any = None,
        top: int = 10,
        new: bool = False,
        slots: int | None = None,
        only: Any = None,
        exclude: Any = None,
        where: Any = None,
        at: Any = None,
    ) -> pd.DataFrame:
        """The list for one visit, as `item_id`, `rank`, `score` and `new`.

        Its `attrs["known_user"]` says if the user is.

        - `history`: ids or rows of events, which add to what is known of the user, for this call only.
        - `new`: rank only the items that had no event at the fit.
        - `slots`: the number of places to keep for items that have no event yet.
        - `only`, `exclude`: ids of items. `where`: for some category or tag columns, the values of which any will do.
        - `at`: a Timestamp or ISO text. The default is now.
        """
        k, slots = arguments.count_of(top, "top", 1), None if slots is None else arguments.count_of(slots, "slots", 0)
        with self._working() as recommender:
            visitor, is_known = self._visitor(user, history, at)
            allowed = self._allowed(visitor.at, only, exclude, where)
            allowed[visitor.had] = False
            k = min(k, len(allowed))
            if new:
                allowed[: recommender.state.fitted] = False
                listed = recommender.best(recommender.scored("new", visitor, allowed, k), k)
            else:
                listed = recommender.top(visitor, allowed, k, self._policy, slots)
            table = self._table(listed)
        table.attrs["known_user"] = is_known
        return table

    def similar(
        self, item: Any, top: int = 10, *, only: Any = None, exclude: Any = None, where: Any = None, at: Any = None
    ) -> pd.DataFrame:
        """The items most like one: by content while it is new, and more by behaviour as its events arrive.

        The columns and the filters are those of `recommend`.
        """
        k = arguments.count_of(top, "top", 1)
        with self._working() as recommender:
            allowed = self._allowed(self._moment(at), only, exclude, where)
            return self._table(recommender.similar(self._place(item), allowed, k))

    def explain(self, user: Any, item: Any, history: Any = None, at: Any = None) -> Explanation:
        """Why an item has the score that `recommend` gives it. The arguments are as there."""
        with self._working() as recommender:
            (visitor, is_known), place = self._visitor(user, history, at), self._place(item)
            ids, taken = recommender.state.items.ids, visitor.taken.items
            if not (parts := recommender.parts(visitor, place, self._policy)):
                raise InputError(
                    f"item: this model ranks only the items that `update` gave it, and not {ids[place]!r}."
                )
            score, nearest = sum(parts.values()), taken[np.argsort(-recommender.cosines(place)[taken], kind="stable")]
            losses = {
                ids[one]: score - sum(recommender.parts(visitor.without(one), place, self._policy).values())
                for one in dict.fromkeys([*taken[:_TRIED], *nearest[:_TRIED]])
            }
        most = {name: losses[name] for name in nlargest(_TOLD, losses, losses.__getitem__) if losses[name] > 0}
        return Explanation(
            ids[place], score, dict(sorted(parts.items(), key=lambda pair: -abs(pair[1]))), most, is_known
        )

    def _read_update(self, interactions: Any, items: Any, moment: int) -> Update:
        events = None if is_empty(interactions) else read_new_events(self._parts.event_rules, interactions, moment)
        if is_empty(items):
            return Update(moment, events, None)
        new = read_new_items(self._parts.settings, items, dated=True)
        return Update(moment, events, (new, self._described(new)))

    def _apply(self, update: Update) -> dict[str, Any]:
        taken, dropped = 0, dict(update.events.dropped) if update.events else {}
        with self._lock:
            state = self._recommender.state
            if update.items:
                state.add_items(*update.items, update.now)
            if update.events:
                is_event = update.events.rows.weight > 0
                taken = int(is_event[state.add_events(update.events.rows)].sum())
                if repeats := int(is_event.sum()) - taken:
                    dropped["rows that it holds already"] = repeats
        return {
            "interactions": taken,
            "items": len(update.items[0].item_ids) if update.items else 0,
            "dropped": dropped,
        }

    def _held(self, update: Update) -> np.ndarray:
        """The places of the rows of an update's one table that the model held when it was loaded."""
        with self._lock:
            state = self._recommender.state
            if update.items:
                return np.flatnonzero(state.was_saved_with(*update.items)[update.items[0].of_rows])
            return (
                update.events.places[state.holds(update.events.rows, saved=True)] if update.events else np.empty(0, int)
            )

    def _warm_up(self) -> None:
        """Do what only the first calls would: compile, and score the catalogue."""
        with self._lock:
            state = self._recommender.state
            for new in (False, True):
                self.recommend(state.users.ids[0], new=new)
            self.similar(state.items.ids[0])

    def _described(self, new: NewItems) -> Described:
        return Described.of(np.arange(len(new.item_ids)), self._encoded(new), new, self._parts.settings)

    def _encoded(self, new: NewItems) -> Content:
        content = self._parts.encoders(new)
        for doubt in self._parts.doubts(new, content):
            warnings.warn(doubt, stacklevel=3)
        return content

    @cached_property
    def _recommender(self) -> Recommender:
        """Only a holder of the lock may ask for it."""
        return self._recommender_of(self._parts.served[1])

    def _recommender_of(self, saved: SavedState) -> Recommender:
        parts, rankers = self._parts, self._parts.served[0]
        state = ServedState(saved, parts.user_ids, parts.warm_ids, parts.event_rules.duplicates, bool(rankers.pace))
        return Recommender(rankers, parts.transfer, state)

    def _saved_state(self) -> SavedState:
        with self._lock:
            return self._recommender.state.saved() if "_recommender" in vars(self) else self._parts.served[1]

    @contextmanager
    def _working(self) -> Iterator[Recommender]:
        with self._lock, blaming(self._card.entry):
            yield self._recommender

    @property
    def _policy(self) -> str:
        return self._card.whole_lists.policy if self._card.whole_lists else NONE

    def _moment(self, at: Any) -> int:
        return arguments.moment_of(at, "at", self._parts.event_rules.time_format)

    def _visitor(self, user: Any, history: Any, at: Any) -> tuple[Visitor, bool]:
        """The visitor, and whether the model knows the user."""
        state, moment, rows = self._recommender.state, self._moment(at), None
        user = None if user is None else arguments.id_of(user, "user")
        if not is_empty(history):
            rows = arguments.history_of(history, self._parts.event_rules, user, moment, self._card.data.usual_weight)
        return visitor_of(state, user, rows, moment), user in state.users.places

    def _place(self, item: Any) -> int:
        if (place := self._recommender.state.items.places.get(name := arguments.id_of(item, "item"))) is None:
            raise InputError(f"item: the model does not know {name[:60]!r}. Add it with `update`.")
        return place

    def _allowed(self, at: int, only: Any, exclude: Any, where: Any) -> np.ndarray:
        """The mask of the items that are available, and that pass the filters. An unknown id matches nothing."""
        state, allowed = self._recommender.state, self._recommender.available(at)

        def among(given: Any, what: str) -> np.ndarray:
            # The extra place takes the unknown ids.
            mask = np.zeros(len(allowed) + 1, bool)
            mask[state.items.find(arguments.ids_of(given, what))] = True
            return mask[:-1]

        if only is not None:
            allowed &= among(only, "only")
        if exclude is not None:
            allowed &= ~among(exclude, "exclude")
        for column, labels in ({} if where is None else arguments.labels_wanted(where, self._parts.settings)).items():
            allowed &= state.listing.having(column, labels)
        return allowed

    def _table(self, listed: Scored) -> pd.DataFrame:
        state, (items, scores) = self._recommender.state, listed
        ids = np.array([state.items.ids[item] for item in items.tolist()], object)
        return pd.DataFrame(
            {"item_id": ids, "rank": np.arange(1, len(ids) + 1), "score": scores, "new": items >= state.fitted},
            copy=False,
        )


@contextmanager
def blaming(entry: str) -> Iterator[None]:
    """What would skip or fail a cell becomes one message."""
    try:
        yield
    except InputError:
        raise
    except Unsupported as reason:
        raise InputError(f"{entry} {reason}.") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{entry} failed: {describe(error)}") from error

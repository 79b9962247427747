"""A fitted model, as users see it: load it once, and call it many times."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from coldray.core.content import Content
from coldray.core.scores import checked_block, row_blocks, vectors
from coldray.data.dataset import Catalogue
from coldray.errors import InputError
from coldray.ingest.further_tables import is_empty
from coldray.ingest.new_items import NewItems, read_new_items
from coldray.linalg.top_k import Top, top_items, top_users
from coldray.ranking.lists import BLEND, NONE, checked_policy
from coldray.serving import vectors as vector_files
from coldray.serving.arguments import ids_of
from coldray.serving.live_model import LiveModel, blaming
from coldray.serving.model_folder import read_model, write_model
from coldray.serving.output import By, Out, check_out, check_top, deliver
from coldray.serving.recommender import Scored
from coldray.serving.vectors import Vectors
from coldray.serving.visitor import visitor_of
from coldray.storage.folder import Folder, check_output
from coldray.utils.base_settings import as_list
from coldray.utils.phrases import plural
from coldray.utils.text_layout import after_word
from coldray.utils.time_units import now


def load_model(folder: str | os.PathLike[str], *, plugins: Any = ()) -> "Model":
    """Open the model that `fit` saved in `folder`.

    A model of a plug-in loads only if `plugins` names the classes that it uses. Give the classes themselves, or
    each as `file.py:Class`.
    """
    return Model(*read_model(Folder.at(folder), as_list(plugins)))


class Model(LiveModel):
    """An entry that was fitted on all the data. `fit` and `load_model` return one, and docs/serving.md describes it.

    `predict`, `scores`, `lists` and `vectors` share two arguments:

    - `new_items`: a DataFrame or a path, with the same columns as the study's items.
    - `users`: the ids of the users to score. The default is all who are in the fit. Any other gets the mean of their
      scores.
    """

    @property
    def card(self) -> dict[str, Any]:
        """What model.json holds: the data and settings, the quality that the study measured, and package versions."""
        return self._card.model_dump()

    @property
    def user_ids(self) -> np.ndarray:
        """The ids of the users that the model was fitted on, as text."""
        return self._parts.user_ids.copy()

    def save(self, out: str | os.PathLike[str]) -> None:
        """Write the model to the folder `out`, with all its updates. An earlier model there is replaced."""
        check_output(out)
        parts = replace(self._parts, rankers=self._parts.served[0], state=self._saved_state())
        self._card = write_model(Folder.at(out), self._card, parts)

    def predict(
        self, new_items: Any, *, top: int = 100, by: By = "item", out: Out = None, users: Any = None
    ) -> pd.DataFrame | None:
        """The `top` users for each new item or, with `by="user"`, the `top` new items for each user.

        The columns are `item_id`, `user_id`, `rank` and `score`, and `chance` after a study with `calibration`. If
        `out` names a .csv or .parquet file, the rows are written there as they are made, and nothing is returned.
        """
        check_top(top, by)
        check_out(out, [new_items])
        (user_ids, rows), new = (
            self._users(None if users is None else np.sort(_asked_for(users))),
            self._read(new_items),
        )
        if (warm := self._parts.is_warm(new)).any():
            _warn_of_warm(new, warm, "They are scored from their content, like the others.")
        ids = {"item_id": new.item_ids, "user_id": user_ids}
        first, second = ids if by == "item" else reversed(ids)
        with blaming(self._card.entry):
            content = self._encoded(new)
            k = min(top, len(ids[second]))
            blocks = self._top_users(content, rows, k) if by == "item" else self._top_items(content, rows, k)
            frames = (
                self._frame({first: ids[first][own].repeat(best.shape[1]), second: ids[second][best.ravel()]}, values)
                for own, best, values in blocks
            )
            return deliver(frames, out, ids.values())

    def scores(self, new_items: Any, *, users: Any = None) -> pd.DataFrame:
        """Every score, with a row for each user and a column for each new item, in the order asked for."""
        (user_ids, rows), new = self._users(users), self._read(new_items)
        values = np.empty((len(rows), len(new.item_ids)), np.float32)
        with blaming(self._card.entry):
            for items, scores in self._parts.scored(self._encoded(new), rows):
                for some in row_blocks(len(rows), 4 * len(items)):
                    values[some, items] = checked_block(scores, some)
        index, columns = pd.Index(user_ids, name="user_id"), pd.Index(new.item_ids[new.as_given], name="item_id")
        return pd.DataFrame(values[:, new.as_given], index, columns, copy=False)

    def lists(
        self, new_items: Any = None, *, policy: str | None = None, out: Out = None, users: Any = None
    ) -> pd.DataFrame | None:
        """Each user's whole list, of warm and new items together. Only a model from a launch has these.

        `policy` replaces the model's own, and is "none", "slots=M", "raw" or "blend". The columns are `user_id`,
        `item_id`, `rank`, `score` and `new`. `out` is as in `predict`. With `new_items`, the lists are of those and the
        items that have events, just after the last event. Without, they are of all that is available now.
        """
        if (about := self._card.whole_lists) is None:
            raise InputError("Whole lists need a model from a launch, which tests policies. Run `coldray launch`.")
        chosen = checked_policy(policy or about.policy, k := about.length)
        if chosen == BLEND and not self._parts.served[0].has_blend:
            raise InputError("This model has not learnt `blend`. Fit it again with --policy blend.")
        if chosen == NONE and policy is None:
            advice = "To show some anyway, name a policy such as slots=1."
            warnings.warn(f"The model's policy is none, so the lists hold no new item. {advice}", stacklevel=2)
        check_out(out, [new_items])
        # A state of its own takes the new items, and lets other calls go on.
        recommender = self._recommender_of(self._saved_state())
        state, user_ids = recommender.state, self._parts.user_ids if users is None else np.sort(_asked_for(users))
        if is_empty(new_items):
            offered = recommender.available(at := now())
        else:
            new, at = self._read(new_items), state.latest + 1
            if (warm := self._parts.is_warm(new)).any():
                _warn_of_warm(new, warm, "The donor ranks them, as warm items.")
            state.add_items(new, self._described(new), at)
            offered = state.live.items.pairs[: len(state.items)] > 0
            offered[state.items.find(new.item_ids)] = True
            offered &= recommender.available(at)
        item_ids = np.array(state.items.ids, object)

        def list_of(user: str) -> Scored:
            visitor, allowed = visitor_of(state, user, None, at), offered.copy()
            allowed[visitor.had] = False
            return recommender.by_policy(visitor, allowed, k, chosen, fill=False)

        def frame(some: slice) -> pd.DataFrame:
            lists = list(map(list_of, user_ids[some]))
            (items, scores), lengths = Scored.joined(lists), [len(one.items) for one in lists]
            ids = {"user_id": user_ids[some].repeat(lengths), "item_id": item_ids[items]}
            ranks = np.concatenate([np.arange(1, length + 1) for length in lengths])
            return pd.DataFrame({**ids, "rank": ranks, "score": scores, "new": items >= state.fitted, **self._flag})

        with blaming(self._card.entry):
            return deliver(map(frame, row_blocks(len(user_ids), 256 * k)), out, [user_ids, item_ids])

    def vectors(self, new_items: Any, *, out: Out = None) -> Vectors:
        """Vectors of all users and of the new items, whose inner products are the scores.

        With `out`, they are also written to that folder. A model that has no such vectors raises `InputError`.
        """
        card, parts = self._card, self._parts
        entry = card.content_entry or card.entry
        refusal = InputError(f"The scores of {entry} are no inner products of dense vectors. {card.for_vectors}")
        if not card.vector_width:
            raise refusal
        if out is not None:
            check_output(out)
            vector_files.refuse_others(Folder.at(out))
        new, users, items = self._read(new_items), None, []
        with blaming(card.entry):
            for _, scores in parts.scored(self._encoded(new), np.arange(len(parts.user_ids))):
                # A plug-in's users could differ from one call to the next.
                if (both := vectors(scores)) is None or (users is not None and not np.array_equal(users, both[0])):
                    raise refusal
                users = both[0]
                items.append(both[1])
        found = Vectors(self.user_ids, np.array(users), new.item_ids[new.as_given], np.vstack(items)[new.as_given])
        if out is not None:
            vector_files.write_vectors(Folder.at(out), found, entry, card.fitted_at)
        return found

    def __str__(self) -> str:
        return "\n".join(name + after_word(name, text, 10) for name, text in self._card.facts())

    def __repr__(self) -> str:
        return str(self)

    def _read(self, new_items: Any) -> NewItems:
        return new_items if isinstance(new_items, NewItems) else read_new_items(self._parts.settings, new_items)

    def _users(self, users: Any) -> tuple[np.ndarray, np.ndarray]:
        """The ids of some users or of all, and their rows in the fit."""
        ids = self._parts.user_ids if users is None else _asked_for(users)
        if len(unknown := ids[(rows := self._parts.rows_of(ids)) < 0]):
            found = f"The model was not fitted on {plural(len(unknown), 'user')}, such as {unknown[0]!r}."
            warnings.warn(f"{found} Each gets the mean of all users' scores.", stacklevel=3)
        return ids, rows

    def _top_users(self, content: Content, users: np.ndarray, k: int) -> Iterator[Top]:
        for items, scores in self._parts.scored(content, users):
            yield from ((items[own], best, values) for own, best, values in top_users(scores, k))

    def _top_items(self, content: Content, users: np.ndarray, k: int) -> Iterator[Top]:
        parts = self._parts.scored(content, users, alike_together=True)
        return iter(top_items(parts, (len(users), len(content)), k))

    def _frame(self, ids: dict[str, np.ndarray], scores: np.ndarray) -> pd.DataFrame:
        ranks, calibrator = np.tile(np.arange(1, scores.shape[1] + 1), len(scores)), self._parts.calibrator
        chance = {"chance": calibrator(scores.ravel().astype(np.float64))} if calibrator else {}
        return pd.DataFrame({**ids, "rank": ranks, "score": scores.ravel(), **chance, **self._flag})

    @property
    def _flag(self) -> dict[str, str]:
        """The column that tells of a contaminated donor."""
        return {"donor": label} if (label := self._card.contaminated_donor) else {}


def _asked_for(users: Any) -> np.ndarray:
    if not len(ids := ids_of(users, "users")):
        raise InputError("The list of users is empty. Leave it out to get all users.")
    return ids


def _warn_of_warm(new: Catalogue, warm: np.ndarray, what_follows: str) -> None:
    found = f"{warm.sum():,} of the new items have interactions already, such as {new.item_ids[warm][0]!r}."
    warnings.warn(f"{found} {what_follows}", stacklevel=3)

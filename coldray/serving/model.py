"""A fitted model, as users see it: load it once, and call it many times."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from coldray.core.content import Content
from coldray.core.fitting import describe
from coldray.core.scores import checked_block, row_blocks, vectors
from coldray.data.dataset import Catalogue, is_present
from coldray.errors import InputError, Unsupported
from coldray.ingest.new_items import read_new_items
from coldray.linalg.top_k import Top, TopK, top_items, top_users
from coldray.ranking.lists import BLEND, NONE, checked_policy
from coldray.serving import vectors as vector_files
from coldray.serving.card import Card
from coldray.serving.live_lists import LiveLists
from coldray.serving.model_folder import read_model, write_model
from coldray.serving.output import By, Out, check_out, check_top, deliver
from coldray.serving.parts import Parts
from coldray.serving.vectors import Vectors
from coldray.storage.folder import Folder, check_output
from coldray.utils.base_settings import as_list
from coldray.utils.phrases import plural
from coldray.utils.text_layout import after_word
from coldray.utils.threads import one_thread


def load_model(folder: str | os.PathLike[str], *, plugins: Any = ()) -> "Model":
    """Open the model that `fit` saved in `folder`.

    A model of a plug-in loads only if `plugins` names the classes that it uses. Give the classes themselves, or
    each as `file.py:Class`.
    """
    return Model(*read_model(Folder.at(folder), as_list(plugins)))


class Model:
    """An entry that was fitted on all the data. `fit` and `load_model` return one, and docs/serving.md describes it.

    Its methods share two arguments:

    - `new_items`: a DataFrame or a path, with the same columns as the study's items.
    - `users`: the ids of the users to score. The default is all of them.
    """

    def __init__(self, card: Card, parts: Parts) -> None:
        self._card, self._parts = card, parts

    @property
    def card(self) -> dict[str, Any]:
        """What model.json holds: the data and settings, the quality that the study measured, and package versions."""
        return self._card.model_dump()

    @property
    def user_ids(self) -> np.ndarray:
        """The ids of the users that the model can score, as text."""
        return self._parts.user_ids.copy()

    def save(self, out: str | os.PathLike[str]) -> None:
        """Write the model to the folder `out`. An earlier model there is replaced."""
        check_output(out)
        self._card = write_model(Folder.at(out), self._card, self._parts)

    def predict(
        self, new_items: Any, *, top: int = 100, by: By = "item", out: Out = None, users: Any = None
    ) -> pd.DataFrame | None:
        """The `top` users for each new item or, with `by="user"`, the `top` new items for each user.

        The columns are `item_id`, `user_id`, `rank` and `score`. If `out` names a .csv or .parquet file, the rows are
        written there as they are made, and nothing is returned.
        """
        check_top(top, by)
        check_out(out, [new_items])
        rows, new = self._parts.rows_of(users), self._read(new_items)
        if (warm := self._parts.is_warm(new)).any():
            _warn_of_warm(new, warm, "They are scored from their content, like the others.")
        ids = {"item_id": new.item_ids, "user_id": self._parts.user_ids[rows]}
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
        """Every score, with a row for each user and a column for each new item."""
        rows, new = self._parts.rows_of(users), self._read(new_items)
        values = np.empty((len(rows), len(new.item_ids)), np.float32)
        with blaming(self._card.entry):
            for items, scores in self._parts.scored(self._encoded(new), rows):
                for some in row_blocks(len(rows), 4 * len(items)):
                    values[some, items] = checked_block(scores, some)
        index, columns = pd.Index(self._parts.user_ids[rows], name="user_id"), pd.Index(new.item_ids, name="item_id")
        return pd.DataFrame(values, index, columns, copy=False)

    def lists(
        self, new_items: Any, *, policy: str | None = None, out: Out = None, users: Any = None
    ) -> pd.DataFrame | None:
        """Each user's whole list, of warm and new items together. Only a model from a launch has these.

        `policy` replaces the model's own, and is "none", "slots=M", "raw" or "blend". The columns are `user_id`,
        `item_id`, `rank`, `score` and `new`. `out` is as in `predict`.
        """
        parts, lister, about = self._parts, self._parts.lister, self._card.whole_lists
        if lister is None or about is None:
            raise InputError("Whole lists need a model from a launch, which tests policies. Run `coldray launch`.")
        chosen = checked_policy(policy or about.policy, k := about.length)
        if chosen == BLEND and not lister.has_blend:
            raise InputError("This model has not learnt `blend`. Fit it again with --policy blend.")
        if chosen == NONE and policy is None:
            advice = "To show some anyway, name a policy such as slots=1."
            warnings.warn(f"The model's policy is none, so the lists hold no new item. {advice}", stacklevel=2)
        check_out(out, [new_items])
        rows, new = parts.rows_of(users), self._read(new_items)
        if (warm := parts.is_warm(new)).any():
            _warn_of_warm(new, warm, "The donor ranks them, as warm items.")
        item_ids = np.concatenate([parts.warm_ids, new.item_ids[~warm]])

        def top_new(some: np.ndarray) -> TopK:
            return TopK(len(some), 0, k) if content is None else self._top_items(content, some, k)

        def frame(some: slice) -> pd.DataFrame:
            items = listed[some].ravel()
            ids = {"user_id": parts.user_ids[rows[some]].repeat(k), "item_id": item_ids[items]}
            table = self._frame(ids, scores[some], new=items >= len(parts.warm_ids))
            return table[np.isfinite(table["score"])]

        with blaming(self._card.entry):
            content = None if warm.all() or chosen == NONE else self._encoded(new, ~warm)
            if isinstance(lister, LiveLists):
                listed, scores = lister.lists(parts.user_ids, rows, new.item_ids[~warm], content, chosen, k)
            else:
                listed, scores = lister.lists(rows, top_new, chosen)
            return deliver(map(frame, row_blocks(len(rows), 32 * k)), out, [parts.user_ids[rows], item_ids])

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
            for _, scores in parts.scored(self._encoded(new), parts.rows_of(None)):
                # A plug-in's users could differ from one call to the next.
                if (both := vectors(scores)) is None or (users is not None and not np.array_equal(users, both[0])):
                    raise refusal
                users = both[0]
                items.append(both[1])
        found = Vectors(self.user_ids, np.array(users), new.item_ids, np.vstack(items))
        if out is not None:
            vector_files.write_vectors(Folder.at(out), found, entry, card.fitted_at)
        return found

    def __str__(self) -> str:
        return "\n".join(name + after_word(name, text, 10) for name, text in self._card.facts())

    def __repr__(self) -> str:
        return str(self)

    def _read(self, new_items: Any) -> Catalogue:
        new = new_items if isinstance(new_items, Catalogue) else read_new_items(self._parts.settings, new_items)
        for doubt in self._parts.doubts(new):
            warnings.warn(doubt, stacklevel=3)
        return new

    def _encoded(self, new: Catalogue, some: np.ndarray | slice = slice(None)) -> Content:
        content = self._parts.encoders(new, some)
        # A missing number has a column of its own, and an unknown word has none.
        pairs = zip(new.features, content.blocks, strict=True)
        tells = [is_present(feature)[some] & (abs(block.values).sum(axis=1) > 0) for feature, block in pairs]
        if len(blank := new.item_ids[some][~np.any(tells, axis=0)]):
            found = f"The model knows nothing of {plural(len(blank), 'new item')}, such as {blank[0]!r}"
            why = "each feature is empty, or has only words and labels that no warm item had"
            warnings.warn(f"{found}: {why}. Such an item's scores say nothing of it.", stacklevel=3)
        return content

    def _top_users(self, content: Content, users: np.ndarray, k: int) -> Iterator[Top]:
        for items, scores in self._parts.scored(content, users):
            yield from ((items[own], best, values) for own, best, values in top_users(scores, k))

    def _top_items(self, content: Content, users: np.ndarray, k: int) -> TopK:
        parts = self._parts.scored(content, users, alike_together=True)
        return top_items(parts, (len(users), len(content)), k)

    def _frame(self, ids: dict[str, np.ndarray], scores: np.ndarray, **more: np.ndarray) -> pd.DataFrame:
        ranks = np.tile(np.arange(1, scores.shape[1] + 1), len(scores))
        donor = {"donor": label} if (label := self._card.contaminated_donor) else {}
        return pd.DataFrame({**ids, "rank": ranks, "score": scores.ravel(), **more, **donor})


def _warn_of_warm(new: Catalogue, warm: np.ndarray, what_follows: str) -> None:
    found = f"{warm.sum():,} of the new items have interactions already, such as {new.item_ids[warm][0]!r}."
    warnings.warn(f"{found} {what_follows}", stacklevel=3)


@contextmanager
def blaming(entry: str) -> Iterator[None]:
    """Work on one thread, as a cell does. What would skip or fail a cell becomes one message."""
    try:
        with one_thread():
            yield
    except InputError:
        raise
    except Unsupported as reason:
        raise InputError(f"{entry} {reason}.") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{entry} failed: {describe(error)}") from error

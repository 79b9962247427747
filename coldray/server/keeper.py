"""The model that a server answers with. It has every stored row, and gives way to each new model in its folder."""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from coldray.errors import InputError
from coldray.server.store import Kind, Store, Stored
from coldray.serving.live_model import Update
from coldray.serving.model import Model, load_model
from coldray.serving.model_folder import CARD
from coldray.storage.folder import Folder
from coldray.utils.phrases import visible
from coldray.utils.time_units import now

_ROWS_AT_ONCE = 20_000
log = logging.getLogger("coldray")


class Keeper:
    """`model` is ready to answer. `fault` says why a newer one in the folder is not, if there is such."""

    def __init__(self, folder: str, store: str, plugins: Any = ()) -> None:
        self._folder, self._plugins = folder, plugins
        self._writing, self._tried = threading.Lock(), self._stamp()
        self.reloads, self.fault = 0, ""
        # A folder that holds no model gets no store.
        model = load_model(folder, plugins=plugins)
        self.store = Store(store)
        self._take_up(model)

    def add(self, kind: Kind, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """Read rows, store them, and only then apply them."""
        _refuse_unstorable(rows)
        with self._writing:
            update = self._read(self.model, kind, rows, now())
            self.store.add(kind, self._to_store(update, rows))
            return self.model._apply(update)

    def refresh(self) -> None:
        """Take up the folder's model if it has changed. One that cannot be taken up leaves the old one serving."""
        if (stamp := self._stamp()) == self._tried:
            return
        self._tried = stamp
        try:
            self._take_up(load_model(self._folder, plugins=self._plugins))
        except Exception as error:
            self.fault = str(error)
            log.error("The earlier model goes on serving: %s", json.dumps(self.fault))
        else:
            self.reloads, self.fault = self.reloads + 1, ""
            log.info("Took up the model that was fitted at %s.", self.model.card["fitted_at"])

    def _stamp(self) -> Any:
        """What changes with the model's files, also when a copy that was cut short is completed."""
        folder = Folder.at(self._folder)
        try:
            files = folder.files.get_file_info([f"{folder.path}/{name}" for name in folder.listing()])
            return folder.read(CARD), [(one.base_name, one.size, one.mtime_ns) for one in files]
        except (InputError, OSError):
            return None

    def _take_up(self, model: Model) -> None:
        done: dict[Kind, int] = {"items": 0, "interactions": 0}
        held = list(self._catch_up(model, done))
        model._warm_up()
        # Only the rows that came meanwhile keep other updates waiting.
        with self._writing:
            held += self._catch_up(model, done)
            self.model = model
        self.store.remove(held)

    def _catch_up(self, model: Model, done: dict[Kind, int]) -> Iterator[int]:
        """Give a model the stored rows beyond those that are `done`.

        Yields the numbers of those that it held itself.
        """
        for kind in done:
            while stored := self.store.rows(kind, done[kind], most=_ROWS_AT_ONCE):
                done[kind] = stored[-1].number
                for moment, some in _batches(kind, stored):
                    yield from self._give(model, kind, some, moment)

    def _give(self, model: Model, kind: Kind, some: list[Stored], moment: int) -> set[int]:
        """What a model cannot read, as after a column was renamed, stays in the store and keeps nothing else out."""
        try:
            update = self._read(model, kind, [row for one in some for row in one.rows], moment)
        except InputError as error:
            if len(some) == 1:
                log.error("A stored row is passed over: %s", json.dumps(str(error)))
                return set()
            halves = some[: len(some) // 2], some[len(some) // 2 :]
            return self._give(model, kind, halves[0], moment) | self._give(model, kind, halves[1], moment)
        numbers = [one.number for one in some for _ in one.rows]
        held = {numbers[place] for place in model._held(update)}
        model._apply(update)
        return held

    @staticmethod
    def _read(model: Model, kind: Kind, rows: list[dict[str, Any]], moment: int) -> Update:
        return model._read_update(None, rows, moment) if kind == "items" else model._read_update(rows, None, moment)

    def _to_store(self, update: Update, rows: list[dict[str, Any]]) -> Iterator[tuple[str, int, list[dict[str, Any]]]]:
        if update.items:
            new, by_item = update.items[0], defaultdict(list)
            for item, row in zip(new.item_ids[new.of_rows], rows, strict=True):
                by_item[item].append(row)
            yield from ((item, update.now, own) for item, own in by_item.items())
        if events := update.events:
            records = events.as_records(self.model._parts.event_rules)
            for record, time, place in zip(records, events.rows.time.tolist(), events.places, strict=True):
                others = {key: cell for key, cell in rows[place].items() if key.strip() not in events.columns}
                yield json.dumps(record), time, [others | record]


def _refuse_unstorable(rows: list[dict[str, Any]]) -> None:
    """Python's parser takes NaN and halves of characters, which no other would read back."""
    try:
        json.dumps(rows, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The rows are no valid JSON: {visible(str(error))[:200]}. Write null for a missing value."
        ) from None


def _batches(kind: Kind, stored: Sequence[Stored]) -> Iterator[tuple[int, list[Stored]]]:
    """Rows that can be read together, with the time to read them at. Items are read as they were given."""
    if kind == "interactions":
        yield max(now(), *(one.time for one in stored)), list(stored)
    else:
        yield from ((time, list(some)) for time, some in groupby(stored, lambda one: one.time))

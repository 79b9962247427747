"""Each split's warm data, for training a model outside coldray."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.errors import InputError
from coldray.plugins.external.models import SplitView
from coldray.plugins.external.score_files import FINGERPRINT_FILE
from coldray.storage.csv import to_csv
from coldray.storage.folder import Folder
from coldray.storage.guards import refuse_foreign, refuse_other_table
from coldray.study.plan import Plan, drawn_to_fit
from coldray.study.refit import ALL, view_of
from coldray.trials.all_data import whole_snapshot
from coldray.trials.roles import Role

_INDEX, _COLUMNS = "splits.csv", ("seed", "fold", "folder", "fingerprint")


def export_splits(plan: Plan, folder: Folder, *, final: bool) -> pd.DataFrame:
    """Write a folder per split, and their index. `final` adds one of all the data, for `predict`."""
    plan = drawn_to_fit(plan, lambda view: _holds_another(folder, view))
    names = [(seed, snapshot.name) for seed, snapshot in plan.snapshots]
    _refuse_users_files(folder, [*names, (ALL, ALL)] if final else names)
    rows = [_export(plan.view(seed, snapshot), folder) for seed, snapshot in plan.snapshots]
    if final:
        rows.append(_export(view_of(plan.dataset, whole_snapshot(plan.dataset)), folder))
    index = pd.DataFrame(rows, columns=_COLUMNS)
    folder.write(_INDEX, to_csv(index))
    return index


def _holds_another(folder: Folder, view: SplitView) -> bool:
    stamp = f"seed-{view.seed}-fold-{view.fold}/{FINGERPRINT_FILE}"
    return folder.has(stamp) and folder.read(stamp).decode().strip() != view.fingerprint


def _refuse_users_files(folder: Folder, splits: Iterable[tuple[object, object]]) -> None:
    refuse_other_table(folder, _INDEX, [_COLUMNS])
    for name in sorted({f"seed-{seed}-fold-{fold}" for seed, fold in splits}.intersection(folder.listing())):
        present = folder.listing(name)
        if FINGERPRINT_FILE not in present:
            refuse_foreign(
                folder, [f"{name}/{table}" for table in ("warm.parquet", "roles.parquet") if table in present]
            )


def _export(view: SplitView, folder: Folder) -> tuple:
    dataset, axes, name = view.dataset, view.axes, f"seed-{view.seed}-fold-{view.fold}"
    items, pairs = pa.array(dataset.item_ids), view.history[:, axes.warm].tocoo()
    roles = np.zeros(len(items), np.int8)
    roles[axes.warm], roles[axes.validation], roles[axes.test] = Role.WARM, Role.VALIDATION, Role.TEST
    tables = {
        "warm": {
            "user_id": pa.array(dataset.user_ids).take(pairs.row),
            "item_id": items.take(axes.warm[pairs.col]),
            "weight": pairs.data,
        },
        "roles": {"item_id": items, "role": pa.array([role.name.lower() for role in Role]).take(roles)},
    }
    if view.latest is not None:
        tables["warm"]["time"] = pa.array(view.latest[:, axes.warm].tocoo().data, pa.timestamp("us", "UTC"))
    folder.create(name)
    if _holds_another(folder, view):
        # A model left there from the old split would pass for one of the new.
        raise InputError(f"{folder.name}/{name} holds a split of another study. Use another folder.")
    # First, so that an export that is stopped can be told from a folder of the user's.
    folder.write(f"{name}/{FINGERPRINT_FILE}", view.fingerprint + "\n")
    for table, columns in tables.items():
        with folder.writing(f"{name}/{table}.parquet") as stream:
            pq.write_table(pa.table(columns), stream)
    return view.seed, view.fold, name, view.fingerprint

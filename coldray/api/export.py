"""Each split's warm data, for training a model outside coldray."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.errors import InputError
from coldray.outside.files import FINGERPRINT_FILE
from coldray.outside.models import SplitView
from coldray.report.csv import to_csv
from coldray.results.folder import Folder
from coldray.scenarios.roles import Role
from coldray.study.plan import Plan
from coldray.study.refit import whole_view
from coldray.study.plan import drawn_to_fit


def export_splits(plan: Plan, folder: Folder, *, final: bool) -> pd.DataFrame:
    """Write a folder per split, and their index. `final` adds one of all the data, for `predict`."""

    def misfit(view: SplitView) -> bool:
        stamp = f"seed-{view.seed}-fold-{view.fold}/{FINGERPRINT_FILE}"
        return folder.has(stamp) and folder.read(stamp).decode().strip() != view.fingerprint

    plan = drawn_to_fit(plan, misfit)
    rows = [_export(plan.view(seed, fold), folder) for seed, fold in plan.splits]
    if final:
        rows.append(_export(whole_view(plan.dataset), folder))
    index = pd.DataFrame(rows, columns=["seed", "fold", "folder", "fingerprint"])
    folder.write("splits.csv", to_csv(index))
    return index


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
    folder.create(name)
    stamp = f"{name}/{FINGERPRINT_FILE}"
    if folder.has(stamp) and folder.read(stamp).decode().strip() != view.fingerprint:
        # A model left there from the old split would pass for one of the new.
        raise InputError(f"{folder.name}/{name} holds a split of another study. Use another folder.")
    for table, columns in tables.items():
        with folder.writing(f"{name}/{table}.parquet") as stream:
            pq.write_table(pa.table(columns), stream)
    folder.write(stamp, view.fingerprint + "\n")
    return view.seed, view.fold, name, view.fingerprint

"""Results format 1, which release 0.1.0 wrote, read as the present one. Nothing stored is changed.

Its arrays have no labels, so the names and the orders here must never follow a change elsewhere.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from coldray.metrics.metric import WITH_NEGATIVE, WITH_POSITIVE
from coldray.results.arrays import StoredArray, unflatten
from coldray.results.manifest import Manifest
from coldray.utils.measures import ArrayKey, AxisLabels

_TASK = "new items"
_SIZES = ("candidates", "users", "users_without_positive", "users_without_history")
_LATER_OUTPUTS = {"serving.csv", "ablation.csv", "donors.csv", "feature_weights.csv", "examples.json"}
_FIGURES = ("gains", "splits", "buckets", "categories", "exposure", "variance", "seeds", "calibration", "time")
_CONTAMINATED = " (contaminated)"


def upgraded_manifest(old: dict[str, Any]) -> dict[str, Any]:
    """The same facts under the keys of format 2."""
    split, ks = old["fixed"]["split"], old["fixed"]["ks"]
    design = {
        "relation": {"file": "fixed", "holdout": "draws"}.get(split["kind"], "folds"),
        "folds": old["folds"],
        "share": old["test_share"],
        "kind": split["kind"],
        "at_random": split["kind"] in ("kfold", "holdout"),
        "detail": f"cut at {old['cutoff']}" if old["cutoff"] else "",
    }
    entries = [
        entry | {"contaminated": [entry[key] for key in ("donor", "method") if entry[key].endswith(_CONTAMINATED)]}
        for entry in old["entries"]
    ]
    return old | {
        "scenario": "cold",
        "design": design,
        "tasks": [_TASK],
        "metrics": _all_metrics(ks) if old["fixed"]["auc_pooled"] else _all_metrics(ks)[:-1],
        "entries": entries,
        "strata": old["strata"] | {"weigh_rivals": split.get("allocation", "proportional") != "proportional"},
    }


def labelled_arrays(shard: pa.Table, manifest: Manifest) -> list[StoredArray]:
    """A shard's arrays, under the statistics and labels of format 2."""
    ks, axes = manifest.fixed["ks"], manifest.spec.statistics
    users, items = {"metric": _user_metrics(ks)}, {"metric": _item_metrics(ks)}
    both = {"metric": _user_metrics(ks) + _item_metrics(ks)}
    part, stratum = {"part": axes["part_value"]["part"]}, {"stratum": axes["stratum_size"]["stratum"]}
    found: list[StoredArray] = []

    def column(name: str, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        return unflatten(shard[name], shape)

    def keep(statistic: str, labels: AxisLabels, rows: np.ndarray, values: np.ndarray) -> None:
        found.append(StoredArray(ArrayKey.of(_TASK, statistic, labels), rows, values))

    def whole(statistic: str, name: str, labels: AxisLabels) -> None:
        keep(statistic, labels, *column(name, *map(len, labels.values())))

    def sums(statistic: str, name: str, by: AxisLabels, metrics: AxisLabels) -> None:
        """The last two columns count the values summed: for every metric but AUC, and for AUC."""
        rows, values = column(name, *map(len, by.values()), len(metrics["metric"]) + 2)
        keep(f"{statistic}_total", {**by, **metrics}, rows, values[..., :-2])
        keep(f"{statistic}_count", {**by, "among": (WITH_POSITIVE, WITH_NEGATIVE)}, rows, values[..., -2:])

    whole("value", "values", {"metric": _all_metrics(ks)})
    whole("held_out_variance", "held_out_variance", both)
    whole("stratum_size", "stratum_counts", stratum | {"of": ("tested", "positives")})
    whole("stratum_square", "stratum_squares", stratum | items)
    sums("group", "group_sums", _groups(32), users)
    sums("part_group", "part_group_sums", part | _groups(8), users)
    sums("stratum", "stratum_sums", stratum, items)
    parts = len(part["part"])
    rows, random = column("random_values", 1 + parts, len(both["metric"]))
    keep("random_value", both, rows, random[:, 0])
    keep("part_random_value", part | both, rows, random[:, 1:])
    by_part = [column("part_values", parts, len(users["metric"]))[1], column("part_slots", parts, len(ks))[1]]
    with_slots = {"metric": _user_metrics(ks) + _at(["slot_share"], ks)}
    keep("part_value", part | with_slots, rows, np.concatenate(by_part, axis=-1))
    keep("size", {"of": _SIZES}, rows, np.column_stack([shard[name] for name in _SIZES]).astype(float)[rows])
    return found


def written_files(outputs: Iterable[str], present: set[str]) -> set[str]:
    """The files that count as coldray's in a folder without a ledger: those named like format 1's outputs."""
    # All the figures of a kind were written at once, and `splits` and `time` were always among them.
    kinds = [kind for kind in ("svg", "png") if {f"figures/splits.{kind}", f"figures/time.{kind}"} <= present]
    return {*outputs, *(f"figures/{name}.{kind}" for name in _FIGURES for kind in kinds)} - _LATER_OUTPUTS


def _groups(count: int) -> dict[str, Sequence[str]]:
    return {"user group": [str(group) for group in range(count)]}


def _at(stems: Sequence[str], ks: Sequence[int]) -> list[str]:
    return [f"{stem}@{k}" for stem in stems for k in ks]


def _user_metrics(ks: Sequence[int]) -> list[str]:
    return [*_at(("precision", "recall", "map", "ndcg", "mrr"), ks), "mrr", "auc"]


def _item_metrics(ks: Sequence[int]) -> list[str]:
    return [*_at(("item_recall", "mdg"), ks), "item_auc"]


def _all_metrics(ks: Sequence[int]) -> list[str]:
    return [*_user_metrics(ks), *_item_metrics(ks), *_at(("coverage", "gini"), ks), "auc_pooled"]

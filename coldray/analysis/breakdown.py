"""Metrics by popularity bucket, by category and by stratum."""

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known
from coldray.analysis.intervals import Design, Series, over_users
from coldray.analysis.overall import interval_columns
from coldray.analysis.stratified import stratified_variance, stratum_variances, weighted_values
from coldray.metrics.names import item_metrics, user_metrics
from coldray.metrics.ranking import counts, means, ratio

BY_PART = [
    *("donor", "method", "metric", "part", "items", "positives", "mean", "sd", "ci_low", "ci_high"),
    *("gain", "gain_low", "gain_high", "random", "positive_share", "splits"),
]
STRATA = ["donor", "method", "metric", "bucket", "category", "items", "weight", "tested", "mean", "sd"]
STRATIFIED = [
    *("donor", "method", "metric", "target", "estimate", "raw_mean", "missing_weight"),
    *("se_formula", "se_catalogue", "se_jackknife"),
]


def by_part(cells: Cells) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of buckets and of categories. `items` and `positives` count what one seed tests."""
    strata = cells.manifest.strata
    baseline = _part_series(cells, cells.manifest.baseline)
    tables = [_part_table(cells, entry, baseline) for entry in cells.measured]
    table = pd.concat(tables, ignore_index=True)[BY_PART] if tables else pd.DataFrame(columns=BY_PART)
    names = table["part"].map(dict(enumerate(strata.bucket_names + strata.category_names)))
    is_bucket = table["part"] < len(strata.bucket_names)
    buckets, categories = (
        table.assign(part=names)[rows].rename(columns={"part": name}).reset_index(drop=True)
        for name, rows in (("bucket", is_bucket), ("category", ~is_bucket))
    )
    return buckets, categories


def _part_series(cells: Cells, entry: int) -> list[Series]:
    """User metrics, item metrics and shares of the slots, each (splits, parts, metrics)."""
    member, sums = cells.layout.membership, cells.array("stratum_sums", entry)
    by_item = weighted_values(sums, member * cells.layout.sizes)[0]
    tested = (cells.array("stratum_counts", entry)[..., 0] @ member.T)[..., None] > 0
    return [
        over_users(cells.array("part_values", entry), cells.array("part_group_sums", entry).swapaxes(1, 2)),
        Series(np.where(counts(member @ sums) > 0, by_item, np.nan)),
        Series(np.where(tested, cells.array("part_slots", entry), np.nan)),
    ]


def _part_table(cells: Cells, entry: int, baseline: list[Series]) -> pd.DataFrame:
    layout, manifest = cells.layout, cells.manifest
    member = layout.membership
    tested, positives = np.moveaxis(member @ cells.array("stratum_counts", entry), -1, 0)
    tested = np.where(tested > 0, tested, np.nan)
    # A split that holds a rare part at all holds more than its usual share of it.
    design = Design(manifest.kind, manifest.folds, (mean_of_known(tested) / (member @ layout.sizes))[:, None])
    per_seed = {"items": np.nan_to_num(tested) + 0 * positives, "positives": positives}
    per_seed = {name: mean_of_known(values) * manifest.folds for name, values in per_seed.items()}
    all_parts = len(layout.partitions)
    per_seed["positive_share"] = ratio(per_seed["positives"] * all_parts, per_seed["positives"].sum())
    item_share = mean_of_known(tested * all_parts / np.nansum(tested, axis=1, keepdims=True).clip(1))

    users = len(user_metrics(layout.ks))
    random = mean_of_known(cells.array("random_values", entry))[1:]
    kinds = (
        (user_metrics(layout.ks), random[:, :users]),
        (item_metrics(layout.ks), random[:, users:]),
        ([f"slot_share@{k}" for k in layout.ks], np.tile(item_share[:, None], len(layout.ks))),
    )
    own = baseline if entry == manifest.baseline else _part_series(cells, entry)
    tables = []
    for (metrics, chance), series, base in zip(kinds, own, baseline, strict=True):
        columns = interval_columns(series, base, design, tested=False)
        columns |= {name: np.repeat(values, len(metrics)) for name, values in per_seed.items()}
        places = {"part": np.repeat(range(len(member)), len(metrics)), "metric": metrics * len(member)}
        order = np.arange(chance.size).reshape(chance.shape).T.ravel()
        tables.append(pd.DataFrame({**columns, **places, "random": chance.ravel()}).iloc[order])
    return pd.concat(tables).assign(**cells.labels(entry)).round({"items": 6, "positives": 6})


def by_stratum(cells: Cells) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each stratum's allocation and item metrics, and the weighted estimates with one split's noise."""
    layout, record = cells.layout, cells.manifest.strata
    metrics = item_metrics(layout.ks)
    described = {
        "bucket": np.array(record.bucket_names)[layout.bucket],
        "category": np.array(record.category_names or [""])[layout.category],
        "items": layout.sizes,
        "weight": layout.weights,
    }
    strata, estimates = [], []
    for entry in cells.measured:
        sums = cells.repeats("stratum_sums", entry)[cells.ok[entry]]
        variances = stratum_variances(sums, cells.repeats("stratum_squares", entry)[cells.ok[entry]]).T
        typical = sums.mean(axis=0)
        tested = mean_of_known(cells.array("stratum_counts", entry))[:, 0]
        columns = {name: np.tile(values, len(metrics)) for name, values in {**described, "tested": tested}.items()}
        mean = means(typical).T
        columns |= {"mean": mean.ravel(), "sd": np.sqrt(variances + 0 * mean).ravel()}
        strata.append(pd.DataFrame(columns).assign(metric=np.repeat(metrics, len(tested)), **cells.labels(entry)))

        values, missing = weighted_values(sums, layout.weights[None])
        plan = (ratio(layout.weights, 1 - missing.T), variances, counts(typical).T)
        estimate = {
            "metric": metrics,
            "estimate": values.mean(axis=0)[0],
            "raw_mean": means(typical.sum(axis=0)),
            "missing_weight": missing[0],
            "se_formula": np.sqrt(stratified_variance(*plan)),
            "se_catalogue": np.sqrt(stratified_variance(*plan, layout.sizes)),
            "se_jackknife": np.sqrt(mean_of_known(cells.array("held_out_variance", entry))[-len(metrics) :]),
        }
        estimates.append(pd.DataFrame(estimate).assign(target=cells.manifest.target, **cells.labels(entry)))
    if not strata:
        return pd.DataFrame(columns=STRATA), pd.DataFrame(columns=STRATIFIED)
    return pd.concat(strata, ignore_index=True)[STRATA], pd.concat(estimates, ignore_index=True)[STRATIFIED]

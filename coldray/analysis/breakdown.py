"""Metrics by popularity bucket, by category and by stratum."""

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known, over_repeats
from coldray.analysis.intervals import Series, estimate, over_users
from coldray.analysis.overall import bounds_of, interval_columns
from coldray.analysis.stratified import stratified_variance, stratum_variances, weighted_values
from coldray.metrics.metric import Metric
from coldray.metrics.names import names_of
from coldray.metrics.sums import ratio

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
    rubric = cells.rubric
    member, by_user = rubric.membership, rubric.of_unit("user")
    items = cells.sums("stratum", entry, rubric.of_unit("item")).apply(over_repeats)
    users = cells.sums("part_group", entry, by_user).apply(lambda values: over_repeats(values).swapaxes(1, 2))
    tested = (cells.array("stratum_size", entry, of=["tested"])[..., 0] @ member.T)[..., None] > 0
    return [
        over_users(cells.array("part_value", entry, metric=names_of(by_user)), users),
        Series(np.where(member @ items.counts > 0, weighted_values(items, member * rubric.sizes)[0], np.nan)),
        Series(np.where(tested, cells.array("part_value", entry, metric=rubric.slot_shares), np.nan)),
    ]


def _part_table(cells: Cells, entry: int, baseline: list[Series]) -> pd.DataFrame:
    rubric, design = cells.rubric, cells.manifest.design
    member, partitions = rubric.membership, len(rubric.partitions)
    tested, positives = np.moveaxis(member @ cells.array("stratum_size", entry), -1, 0)
    per_seed = {"items": mean_of_known(tested) * design.folds, "positives": mean_of_known(positives) * design.folds}
    per_seed["positive_share"] = ratio(per_seed["positives"] * partitions, per_seed["positives"].sum())
    # A split that holds a rare part at all holds more than its usual share of it.
    where_held = np.where(tested > 0, tested, np.nan)
    share = (mean_of_known(where_held) / (member @ rubric.sizes))[:, None]
    item_share = mean_of_known(where_held * partitions / np.nansum(where_held, axis=1, keepdims=True).clip(1))

    def with_random_values(metrics: list[Metric]) -> tuple[list[Metric], np.ndarray]:
        return metrics, mean_of_known(cells.array("part_random_value", entry, metric=names_of(metrics)))

    slot_shares = [Metric(name) for name in rubric.slot_shares], np.tile(item_share[:, None], len(rubric.ks))
    kinds = (with_random_values(rubric.of_unit("user")), with_random_values(rubric.of_unit("item")), slot_shares)
    own = baseline if entry == cells.manifest.baseline else _part_series(cells, entry)
    tables = []
    for (metrics, random), series, base in zip(kinds, own, baseline, strict=True):
        level, gain = estimate(series, design, share), estimate(series - base, design, share)
        columns = interval_columns(level, gain, bounds_of(metrics), tested=False)
        columns |= {name: np.repeat(values, len(metrics)) for name, values in per_seed.items()}
        places = {"part": np.repeat(range(len(member)), len(metrics)), "metric": names_of(metrics) * len(member)}
        by_metric_first = np.arange(random.size).reshape(random.shape).T.ravel()
        tables.append(pd.DataFrame({**columns, **places, "random": random.ravel()}).iloc[by_metric_first])
    return pd.concat(tables).assign(**cells.labels(entry)).round({"items": 6, "positives": 6})


def by_stratum(cells: Cells) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each stratum's allocation and item metrics, and the weighted estimates with one split's noise."""
    rubric = cells.rubric
    metrics = names_of(rubric.of_unit("item"))
    described = {
        "bucket": np.array(rubric.bucket_names)[rubric.bucket],
        "category": np.array(rubric.category_names or [""])[rubric.category],
        "items": rubric.sizes,
        "weight": rubric.weights,
    }
    strata, estimates = [], []
    for entry in cells.measured:
        sums = cells.sums("stratum", entry, rubric.of_unit("item"))[cells.ok[entry]]
        variances = stratum_variances(sums, cells.repeats("stratum_square", entry)[cells.ok[entry]]).T
        typical = sums.apply(mean_of_known)
        tested = mean_of_known(cells.array("stratum_size", entry, of=["tested"]))[:, 0]
        columns = {name: np.tile(values, len(metrics)) for name, values in {**described, "tested": tested}.items()}
        mean = typical.means.T
        columns |= {"mean": mean.ravel(), "sd": np.where(np.isnan(mean), np.nan, np.sqrt(variances)).ravel()}
        strata.append(pd.DataFrame(columns).assign(metric=np.repeat(metrics, len(tested)), **cells.labels(entry)))

        values, missing = weighted_values(sums, rubric.weights[None])
        plan = (ratio(rubric.weights, 1 - missing.T), variances, typical.counts.T)
        weighted = {
            "metric": metrics,
            "estimate": mean_of_known(values)[0],
            "raw_mean": typical.sum(axis=0).means,
            "missing_weight": missing[0],
            "se_formula": np.sqrt(stratified_variance(*plan)),
            "se_catalogue": np.sqrt(stratified_variance(*plan, rubric.sizes)),
            "se_jackknife": np.sqrt(mean_of_known(cells.array("held_out_variance", entry, metric=metrics))),
        }
        estimates.append(pd.DataFrame(weighted).assign(target=cells.manifest.target, **cells.labels(entry)))
    if not strata:
        return pd.DataFrame(columns=STRATA), pd.DataFrame(columns=STRATIFIED)
    return pd.concat(strata, ignore_index=True)[STRATA], pd.concat(estimates, ignore_index=True)[STRATIFIED]

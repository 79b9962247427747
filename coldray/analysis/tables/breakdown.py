"""Metrics by popularity bucket, by category and by stratum."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known, over_repeats
from coldray.analysis.overall import bounds_of, interval_columns
from coldray.analysis.stats.intervals import Series, estimate, estimate_level, over_users
from coldray.analysis.stats.stratified import stratified_variance, stratum_variances, weighted_values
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
    by_entry: dict[int, list[pd.DataFrame]] = {entry: [] for entry in cells.measured}
    for metrics, read in _kinds(cells):
        baseline = read(cells, cells.manifest.baseline, metrics)
        for entry, own in by_entry.items():
            series = baseline if entry == cells.manifest.baseline else read(cells, entry, metrics)
            own.append(_part_table(cells, entry, metrics, series, baseline))
    tables = [table for own in by_entry.values() for table in own]
    table = pd.concat(tables, ignore_index=True)[BY_PART] if tables else pd.DataFrame(columns=BY_PART)
    names = table["part"].map(dict(enumerate(strata.bucket_names + strata.category_names)))
    is_bucket = table["part"] < len(strata.bucket_names)
    buckets, categories = (
        table.assign(part=names)[rows].rename(columns={"part": name}).reset_index(drop=True)
        for name, rows in (("bucket", is_bucket), ("category", ~is_bucket))
    )
    return buckets, categories


def _kinds(cells: Cells) -> Iterator[tuple[list[Metric], Callable[[Cells, int, list[Metric]], Series]]]:
    """Some metrics at a time, with what reads an entry's (splits, parts, metrics) series of them."""
    spec = cells.spec
    yield from ((some, _of_users) for some in cells.blocks(spec.of_unit("user"), "part_group_total"))
    yield from ((some, _of_items) for some in cells.blocks(spec.of_unit("item"), "stratum_total"))
    yield [Metric(name) for name in spec.slot_shares], _of_slots


def _of_users(cells: Cells, entry: int, metrics: list[Metric]) -> Series:
    users = cells.sums("part_group", entry, metrics).apply(lambda values: over_repeats(values).swapaxes(1, 2))
    return over_users(cells.array("part_value", entry, metric=names_of(metrics)), users)


def _of_items(cells: Cells, entry: int, metrics: list[Metric]) -> Series:
    member, items = cells.spec.membership, cells.sums("stratum", entry, metrics).apply(over_repeats)
    return Series(np.where(member @ items.counts > 0, weighted_values(items, member * cells.spec.sizes)[0], np.nan))


def _of_slots(cells: Cells, entry: int, metrics: list[Metric]) -> Series:
    tested = (cells.array("stratum_size", entry, of=["tested"])[..., 0] @ cells.spec.membership.T)[..., None] > 0
    return Series(np.where(tested, cells.array("part_value", entry, metric=names_of(metrics)), np.nan))


def _part_table(cells: Cells, entry: int, metrics: list[Metric], series: Series, base: Series) -> pd.DataFrame:
    spec, design = cells.spec, cells.manifest.design
    member, partitions = spec.membership, len(spec.partitions)
    tested, positives = np.moveaxis(member @ cells.array("stratum_size", entry), -1, 0)
    per_seed = {"items": mean_of_known(tested) * design.folds, "positives": mean_of_known(positives) * design.folds}
    per_seed["positive_share"] = ratio(per_seed["positives"] * partitions, per_seed["positives"].sum())
    # A split that holds a rare part at all holds more than its usual share of it.
    where_held = np.where(tested > 0, tested, np.nan)
    share = (mean_of_known(where_held) / (member @ spec.sizes))[:, None]
    if names_of(metrics) == spec.slot_shares:
        item_share = mean_of_known(where_held * partitions / np.nansum(where_held, axis=1, keepdims=True).clip(1))
        random = np.tile(item_share[:, None], len(metrics))
    else:
        random = mean_of_known(cells.array("part_random_value", entry, metric=names_of(metrics)))
    level, gain = estimate_level(series, design, share), estimate(series - base, design, share)
    columns = interval_columns(level, gain, bounds_of(metrics))
    columns |= {name: np.repeat(values, len(metrics)) for name, values in per_seed.items()}
    places = {"part": np.repeat(range(len(member)), len(metrics)), "metric": names_of(metrics) * len(member)}
    by_metric_first = np.arange(random.size).reshape(random.shape).T.ravel()
    table = pd.DataFrame({**columns, **places, "random": random.ravel()}).iloc[by_metric_first]
    return table.assign(**cells.labels(entry)).round({"items": 6, "positives": 6})


def by_stratum(cells: Cells) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each stratum's allocation and item metrics, and the weighted estimates with one split's noise."""
    spec = cells.spec
    described = {
        "bucket": np.array(spec.bucket_names)[spec.bucket],
        "category": np.array(spec.category_names or [""])[spec.category],
        "items": spec.sizes,
        "weight": spec.weights,
    }
    strata, estimates = [], []
    for entry, some in product(cells.measured, cells.blocks(spec.of_unit("item"), "stratum_total")):
        metrics, sums = names_of(some), cells.sums("stratum", entry, some)[cells.ok[entry]]
        variances = stratum_variances(sums, cells.repeats("stratum_square", entry, metric=metrics)[cells.ok[entry]]).T
        typical = sums.apply(mean_of_known)
        tested = mean_of_known(cells.array("stratum_size", entry, of=["tested"]))[:, 0]
        columns = {name: np.tile(values, len(metrics)) for name, values in {**described, "tested": tested}.items()}
        mean = typical.means.T
        columns |= {"mean": mean.ravel(), "sd": np.where(np.isnan(mean), np.nan, np.sqrt(variances)).ravel()}
        strata.append(pd.DataFrame(columns).assign(metric=np.repeat(metrics, len(tested)), **cells.labels(entry)))

        values, missing = weighted_values(sums, spec.weights[None])
        plan = (ratio(spec.weights, 1 - missing.T), variances, typical.counts.T)
        weighted = {
            "metric": metrics,
            "estimate": mean_of_known(values)[0],
            "raw_mean": typical.sum(axis=0).means,
            "missing_weight": missing[0],
            "se_formula": np.sqrt(stratified_variance(*plan)),
            "se_catalogue": np.sqrt(stratified_variance(*plan, spec.sizes)),
            "se_jackknife": np.sqrt(mean_of_known(cells.array("held_out_variance", entry, metric=metrics))),
        }
        estimates.append(pd.DataFrame(weighted).assign(target=cells.manifest.target, **cells.labels(entry)))
    if not strata:
        return pd.DataFrame(columns=STRATA), pd.DataFrame(columns=STRATIFIED)
    return pd.concat(strata, ignore_index=True)[STRATA], pd.concat(estimates, ignore_index=True)[STRATIFIED]

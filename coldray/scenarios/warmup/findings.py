"""A warm-up's curves, and its verdict: from how many interactions the donor should take over."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known, over_repeats
from coldray.analysis.findings import Findings
from coldray.analysis.overall import Overall, bounds_of
from coldray.analysis.stats.intervals import Series, estimate, estimate_level, over_users
from coldray.analysis.verdict import Verdict, decide
from coldray.metrics.names import known_metrics, names_of
from coldray.metrics.sums import Sums
from coldray.scenarios.warmup.reveal_task import DONOR, HYBRID, METHOD, RANKERS, REVEAL_TASK, reveal_keys
from coldray.utils.phrases import plural

WARMUP = ["donor", "method", "ranker", "reveal", "metric", "mean", "ci_low", "ci_high"]


@dataclass(frozen=True)
class WarmupVerdict(Verdict):
    """When a new item stops needing its content. `outcome` and `best` are of content alone.

    - `entry`: the entry that is set against the refitted `donor`. It is `best`.
    - `takeover`: from this many interactions on, the donor is ahead at every step. It is None if it never is.
    - `proven_takeover`: the same, for a lead whose 95% interval is above zero.
    """

    entry: str
    donor: str
    takeover: int | None
    proven_takeover: int | None = None


class WarmupCurves:
    """`metric` is the study's own if that is a mean over users, and otherwise NDCG."""

    def __init__(self, cells: Cells) -> None:
        labels = cells.manifest.comparisons[REVEAL_TASK]
        self.cells, self._metrics = cells, known_metrics(labels["metric"])
        self.metrics, self.steps = names_of(self._metrics), [int(step) for step in labels["reveal"]]
        self._labels = labels | {"metric": self.metrics}
        self.metric = cells.manifest.metric if cells.manifest.metric in self.metrics else f"ndcg@{cells.spec.ks[-1]}"

    @cached_property
    def pairings(self) -> dict[tuple[int, str], Series]:
        """By entry and donor, for those that have a result: (splits, rankers, steps, metrics)."""
        entries = range(len(self.cells.entries))
        found = {(entry, donor): self._read(entry, donor) for entry in entries for donor in self.cells.donors_of(entry)}
        return {key: series for key, series in found.items() if not np.isnan(series.values).all()}

    def _read(self, entry: int, donor: str) -> Series:
        headings = reveal_keys(self._labels, [donor])
        totals, counts = (
            self.cells.gather(headings["total"], entry)[:, :, 0],
            self.cells.gather(headings["count"], entry),
        )
        among = dict(headings["count"].axes)["among"]
        counts = counts[:, :, :, None, None, [among.index(metric.among) for metric in self._metrics]]
        sums = Sums(totals, np.where(np.isnan(totals), np.nan, counts)).apply(over_repeats)
        return over_users(sums.sum(axis=1).means, sums)

    def curve(self, entry: int, donor: str, ranker: str) -> Series:
        """The `metric` at each step."""
        return self.pairings[entry, donor].at(RANKERS.index(ranker), slice(None), self.metrics.index(self.metric))

    def weights(self, entry: int, donor: str) -> np.ndarray:
        """The donor's mean share in the mix, at each step."""
        heading = reveal_keys(self._labels, [donor])["weight"]
        return mean_of_known(over_repeats(self.cells.gather(heading, entry))[:, 0])

    @cached_property
    def table(self) -> pd.DataFrame:
        index, tables = pd.MultiIndex.from_product([RANKERS, self.steps, self.metrics], names=WARMUP[2:5]), []
        for (entry, donor), series in self.pairings.items():
            level = estimate_level(series, self.cells.manifest.design)
            numbers = map(np.ravel, (level.mean, *level.interval(*bounds_of(self._metrics))))
            table = pd.DataFrame(dict(zip(WARMUP[5:], numbers, strict=True)), index).reset_index()
            tables.append(table.assign(donor=donor, method=self.cells.entries[entry][1]).dropna(subset="mean"))
        return pd.concat(tables, ignore_index=True)[WARMUP] if tables else pd.DataFrame(columns=WARMUP)


class WarmupFindings(Findings):
    """The curves, and the step from which the donor takes over."""

    tables = {"warmup": lambda self: self.curves.table}

    @cached_property
    def curves(self) -> WarmupCurves:
        return WarmupCurves(self.cells)

    @cached_property
    def verdict(self) -> WarmupVerdict:
        return decide_warmup(self.overall, self.curves)


def decide_warmup(overall: Overall, curves: WarmupCurves) -> WarmupVerdict:
    first = decide(overall, "Start new items on {}.")
    entry = overall.cells.find(first.best)
    donors = [donor for own, donor in curves.pairings if own == entry]
    donor = max(donors, key=lambda one: mean_of_known(curves.curve(entry, one, DONOR).values)[-1], default="")
    takeover, proven, sentences = None, None, [first.sentence]
    if donor:
        lead = estimate(curves.curve(entry, donor, DONOR) - curves.curve(entry, donor, METHOD), overall.design)
        takeover, proven = _from_step(lead.mean > 0, curves.steps), _from_step(lead.mean > lead.margin, curves.steps)
        sentences += _steps_in_words(curves, entry, donor, takeover, proven)
    sentences.append(f"This describes items that went on to be fairly popular: {overall.design.detail}.")
    facts: dict[str, Any] = vars(first) | {"sentence": " ".join(sentences)}
    return WarmupVerdict(
        **facts, entry=overall.cells.name(entry), donor=donor, takeover=takeover, proven_takeover=proven
    )


def _from_step(holds: np.ndarray, steps: list[int]) -> int | None:
    """The first step from which something holds at every step. That is never 0, where the donor knows nothing."""
    return next((step for place, step in enumerate(steps) if step and holds[place:].all()), None)


def _steps_in_words(
    curves: WarmupCurves, entry: int, donor: str, ahead: int | None, clearly: int | None
) -> Iterator[str]:
    method, refitted, mix = (mean_of_known(curves.curve(entry, donor, one).values) for one in (METHOD, DONOR, HYBRID))
    name, last = curves.cells.short_name(entry), plural(curves.steps[-1], "interaction")
    at_last = f"{curves.metric} is {refitted[-1]:.4f} against {method[-1]:.4f}"
    if ahead is None:
        yield f"The refitted {donor} never overtakes {name}: at {last} its {at_last}."
    else:
        sure = {None: ", though never clearly", ahead: ""}.get(clearly, f", and clearly from {clearly}")
        yield f"The refitted {donor} is ahead of {name} from {plural(ahead, 'interaction')} on{sure}."
        yield f"At {last} its {at_last}."
    if np.isnan(mix).all():
        return
    if (best_from := _from_step(mix > np.maximum(method, refitted), curves.steps)) is None:
        yield f"A mix of the two earns {mix[-1]:.4f} there."
    else:
        yield f"A mix is above both from {plural(best_from, 'interaction')} on, and earns {mix[-1]:.4f} there."

"""The heading of each of the report's sections: the answer to its question, of the standings' subject."""

import pandas as pd

from coldray.analysis.tables.examples import Example
from coldray.analysis.tables.runs import mostly_at_edge
from coldray.report.views import plain_words
from coldray.report.views.ablation import AblationView
from coldray.report.views.formats import shorten
from coldray.report.views.standings import Standings
from coldray.report.views.summary import Summary
from coldray.utils.phrases import listed, plural

_COLUMNS, _MOST_NAMED = 48, 3


def methods(standings: Standings) -> str:
    match standings.reduction.verdict.outcome:
        case "better":
            tied = f", though {plural(len(standings.tied), 'other')} may be as good" * bool(standings.tied)
            return f"{_name(standings)} does{tied}"
        case "worse":
            return "The baseline does"
        case "inconclusive":
            return "No method is clearly better than the baseline"
    return "This study cannot tell"


def examples(standings: Standings, shown: list[Example]) -> str:
    hits, takers = sum(one.hits for one in shown), sum(one.takers for one in shown)
    return f"{_name(standings)} finds {hits:,.0f} of the {takers:,} takers of {plural(len(shown), 'sample item')}"


def features(standings: Standings, ablating: AblationView | None) -> str:
    if not ablating:
        first = standings.reduction.feature_weights.iloc[0]
        return f"{shorten(first['feature'], _COLUMNS)} counts most, with {first['weight']:.0%} of the weight"
    if not ablating.moved:
        return "No feature was seen to make a difference"
    rows, name = ablating.of_entry(entry := ablating.moved[0]), _name(standings, entry)
    needed = [shorten(feature, _COLUMNS) for feature in rows.loc[rows["side"] < 0, "feature"]]
    if len(needed) > _MOST_NAMED:
        return f"{name} needs {len(needed)} features, and {needed[0]} most"
    return f"{name} needs {listed(needed)}" if needed else f"{name} does not clearly need any one feature"


def buckets(standings: Standings) -> str:
    rows = standings.rows(standings.reduction.parts[0], standings.metric).dropna(subset="mean")
    if standings.subject not in rows.index:
        return f"{standings.metric} cannot be told apart by popularity"
    own, is_baseline = rows.loc[[standings.subject]], standings.subject == standings.baseline
    rival = "a random order" if is_baseline else "the baseline"
    ahead = own["mean"] > own["random"] if is_baseline else own["gain"] > 0
    clearly = own["ci_low"] > own["random"] if is_baseline else own["gain_low"] > 0
    if len(own) == 1:
        return "All items are in one bucket of popularity"
    if clearly.all():
        return f"{_name(standings)} is clearly ahead of {rival} on rare and popular items alike"
    counted = f"{ahead.sum()} of {len(own)} buckets, and clearly in {clearly.sum() or 'none'}"
    return f"{_name(standings)} is ahead of {rival} in {counted}"


def exposure(standings: Standings) -> str:
    coverage = standings.summary(f"coverage@{standings.k}")["mean"].get(standings.subject)
    if pd.isna(coverage):
        return f"{_name(standings)} has no result"
    return f"{_name(standings)} shows {plain_words.share(coverage)} of the new items to at least one user"


def stability(standings: Standings) -> str:
    rival = standings.subject
    if rival == standings.baseline:
        rival = next((entry for entry in standings.ranked if entry != standings.baseline), rival)
    found = standings.reduction.overall.compare(rival, standings.baseline, standings.metric)
    if rival == standings.baseline or found.splits < 2:
        return "It takes two methods on two splits to tell"
    splits = plural(found.splits, "window" if standings.manifest.design.moments else "split")
    return f"{_name(standings, rival)} is ahead of the baseline in {found.wins:,} of {splits}"


def tuning(standings: Standings) -> str:
    tuned, donors = standings.reduction.tuning, standings.reduction.donors
    if len(weak := donors[donors["mean"] <= donors["popularity"]]):
        return f"Perhaps not: the donor {shorten(weak['donor'].iloc[0], _COLUMNS)} is no better than popularity"
    if tuned.empty:
        return "No method was tuned, so any of them may do better with other settings"
    if edges := len(mostly_at_edge(tuned)):
        return f"Mostly: a wider search may improve {plural(edges, 'tuned setting')}"
    return "Yes: settings were tuned on separate items, and no search stopped at its edge"


def calibration(standings: Standings) -> str:
    rows = standings.rows(standings.reduction.calibration[0])
    if standings.subject not in rows.index:
        return f"The scores of {_name(standings)} were not calibrated"
    losses = rows.loc[[standings.subject]].set_index("calibrator")["log_loss"]
    best = losses.drop("base_rate").idxmin()
    if (saved := 1 - losses[best] / losses["base_rate"]) <= 0:
        return f"No: the probabilities of {_name(standings)} are no better than one constant rate"
    return f"Yes: with {best}, {_name(standings)} has {plain_words.share(saved)} less log loss than one constant rate"


def costs(standings: Standings) -> str:
    rows = standings.rows(standings.reduction.costs)
    if standings.subject not in rows.index or pd.isna((own := rows.loc[standings.subject])["item_seconds"]):
        return f"The costs of {_name(standings)} were not measured"
    training, scoring = plain_words.duration(own["fit_seconds"]), plain_words.duration(own["item_seconds"])
    return f"{_name(standings)} trains in {training}, and scores a new item in {scoring}"


def audit(standings: Standings, summary: Summary) -> str:
    if standings.manifest.contaminated:
        return "Not all of it: a model saw the test items"
    warned = any(summary.faults()) or standings.manifest.warnings
    return f"The leak checks passed, {'but there are warnings to read' if warned else 'and there is no warning'}"


def conventions(standings: Standings) -> str:
    if not standings.ranked:
        return "Nothing was counted, since no cell has a result"
    return f"Each user ranks their new items {standings.reduction.cells.among}"


def _name(standings: Standings, entry: int | None = None) -> str:
    return shorten(standings.names[standings.subject if entry is None else entry], _COLUMNS)

"""The protocol in plain loops over the raw tables. It imports nothing of coldray."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from math import comb, log2
from statistics import mean

import pandas as pd
from numpy import float32

DAY = pd.Timedelta(days=1)


LAST = -1e30


@dataclass
class Visit:
    """`seen` has the time of each seen pair's latest event, and `born` the time at which each known item appeared."""

    user: int
    time: pd.Timestamp
    candidates: set
    labels: set
    seen: dict = None
    born: dict = None


@dataclass
class Window:
    """`users` and `fitted` are the users and the items of the fit. `visits` are those with a label."""

    users: set
    fitted: set
    warm: set
    new: set
    visits: list
    unscored: int = 0


def kept_rows(events):
    return [(row.user_id, row.item_id, row.timestamp) for row in events.itertuples() if row.rating > 0]


def default_cutoffs(events, windows):
    times = sorted(time for _, _, time in kept_rows(events))
    starts = [times[len(times) * (2 * (windows + 1) + 3 * one) // (5 * (windows + 1))] for one in range(windows + 1)]
    return [*starts, times[-1] + pd.Timedelta(seconds=1)]


def all_visits(rows, gap):
    """Each visit's user, time and items."""
    found, last = [], None
    for user, time, item in sorted((user, time, item) for user, item, time in rows):
        if last is None or last[0] != user or time - last[1] > gap:
            found.append((user, time, set()))
        found[-1][2].add(item)
        last = user, time
    return found


def window(events, items, start, end, gap="30min", delay="0s"):
    rows, gap, delay = kept_rows(events), pd.Timedelta(gap), pd.Timedelta(delay)
    every_row = list(zip(events["user_id"], events["item_id"], events["timestamp"], strict=True))
    first_rows = events.groupby("item_id")["timestamp"].min().to_dict()
    released, retired = (
        items.set_index("item_id")[key].dropna().to_dict() if key in items else {} for key in ("released", "retired")
    )
    appears = {item: min(one[item] for one in (first_rows, released) if item in one) for item in first_rows | released}
    warm = {item for _, item, time in rows if time < start}
    fitted = [(user, item) for user, item, time in rows if time < start - delay]
    new = {item for item, time in appears.items() if time < end} - warm
    one = Window({user for user, _ in fitted}, {item for _, item in fitted}, warm, new, [])
    for user, t, taken in all_visits(rows, gap):
        if not start <= t < end:
            continue
        had = {item for who, item, time in every_row if who == user and time < t}
        candidates = {item for item in appears if appears[item] < t and not retired.get(item, t + gap + DAY) <= t} - had
        if not taken & candidates:
            one.unscored += 1
            continue
        seen = {(who, item): time for who, item, time in sorted(rows, key=lambda row: row[2]) if time < t - delay}
        born = {item: time for item, time in released.items() if time < t}
        born |= {item: appears[item] for item, time in first_rows.items() if time < t - delay}
        one.visits.append(Visit(user, t, candidates, taken & candidates, seen, born))
    return one


def from_table(scores, *, fitted_only=False):
    """A plug-in's scores: a known user's own row, and else the mean of those. A donor knows only the fit's items."""

    def score(one, visit):
        row = scores[visit.user] if visit.user in one.users else scores[sorted(one.users)].astype(float).mean(axis=0)
        return {item: row[item] if item in one.fitted or not fitted_only else LAST for item in visit.candidates}

    return score


def newest(one, visit):
    return {item: -(visit.time - born) / DAY for item, born in visit.born.items()}


def trending(half_life):
    def score(one, visit):
        sums = defaultdict(float)
        for (_, item), time in visit.seen.items():
            sums[item] += 2 ** (-(visit.time - time) / DAY / half_life)
        return {item: sums[item] for item in visit.candidates}

    return score


def scored(one, visit, score, among):
    """The scores of a visit's candidates among some items, in single precision. What cannot be known comes last."""
    scores, candidates = score(one, visit), visit.candidates & among
    return {item: float32(scores[item] if visit.born is None or item in visit.born else LAST) for item in candidates}


def best(scores, places):
    """The first places of a ranking, as pairs of a set of tied items and the number of places that it gets."""
    ties = []
    for _, tied in groupby(sorted(scores, key=scores.get, reverse=True), key=scores.get):
        tied = set(tied)
        if taken := min(len(tied), places):
            ties.append((tied, taken))
        places -= taken
    return ties


def served(policy, old, new, k):
    """`old` and `new` hold each candidate's score."""
    if policy in ("raw", "ceiling"):
        return best(old | new, k)
    slots = 0 if policy == "none" else int(policy.removeprefix("slots="))
    ranked = [(tied, 1) for tied, taken in best(old, k) for _ in range(taken)]
    head, middle = ranked[: k - slots], best(new, slots)
    return head + middle + ranked[len(head) :][: k - len(head) - min(slots, len(new))]


def metrics(ties, labels, k):
    chances = [len(tied & labels) / len(tied) for tied, taken in ties for _ in range(taken)]
    ideal = sum(1 / log2(rank + 2) for rank in range(min(len(labels), k)))
    ndcg = sum(chance / log2(rank + 2) for rank, chance in enumerate(chances)) / ideal
    return {f"ndcg@{k}": ndcg, f"recall@{k}": sum(chances) / len(labels), f"precision@{k}": sum(chances) / k}


def auc(scores, labels):
    pairs = [(scores[one], scores[other]) for one in labels for other in scores.keys() - labels]
    return mean((one > other) + (one == other) / 2 for one, other in pairs) if pairs else None


def among_themselves(one, score, k):
    return means([(scored(one, visit, score, one.new), visit.labels & one.new) for visit in one.visits], k)


def means(rankings, k):
    """Over those pairs of scores and labels that have a label."""
    rows = [metrics(best(scores, k), own, k) | {"auc": auc(scores, own)} for scores, own in rankings if own]
    return pd.DataFrame(rows, dtype=float).mean().to_dict()


def whole_list(one, of_old, of_new, policies, k):
    """A row for each policy, scope and metric of one window."""
    sides = [(scored(one, visit, of_old, one.warm), scored(one, visit, of_new, one.new)) for visit in one.visits]
    for policy in policies:
        values, shares, reached = defaultdict(list), [], []
        for visit, (old, new) in zip(one.visits, sides, strict=True):
            labels = visit.labels
            ties = served(policy, old, new, k)
            for scope, own in (("all", labels), ("new", labels & one.new), ("old", labels & one.warm)):
                for metric, value in metrics(ties, own, k).items() if own else ():
                    values[scope, metric].append(value)
            shares.append(sum(taken * len(tied & one.new) / len(tied) for tied, taken in ties) / k)
            if wanted := labels & one.new:
                missed = 1
                for tied, taken in ties:
                    missed *= comb(len(tied - wanted), taken) / comb(len(tied), taken)
                reached.append(1 - missed)
        common = {"policy": policy, "new_share": mean(shares), "reach": mean(reached) if reached else None}
        for (scope, metric), own in values.items():
            yield common | {"scope": scope, "metric": metric, "value": mean(own)}


def with_gains(rows):
    table = pd.DataFrame(rows)
    keys = ["donor", "method", "window", "scope", "metric"]
    floors = table[table["policy"] == "none"].set_index(keys)["value"].rename("floor")
    return table.assign(gain=table["value"] - table.join(floors, on=keys)["floor"])

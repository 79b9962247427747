"""The protocol in plain loops over the raw tables. It imports nothing of coldray."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from math import comb, log2
from statistics import mean

import pandas as pd


@dataclass
class Window:
    """`known` and `labels` are sets of items by user."""

    warm: set
    new: set
    known: dict
    labels: dict


def kept_rows(events):
    return [(row.user_id, row.item_id, row.timestamp) for row in events.itertuples() if row.rating > 0]


def default_cutoffs(events, windows):
    times = sorted(time for _, _, time in kept_rows(events))
    starts = [times[len(times) * (2 * (windows + 1) + 3 * one) // (5 * (windows + 1))] for one in range(windows + 1)]
    return [*starts, times[-1] + pd.Timedelta(seconds=1)]


def window(events, items, start, end):
    first, known, labels = {}, defaultdict(set), defaultdict(set)
    for user, item, time in kept_rows(events):
        first[user, item] = min(time, first.get((user, item), time))
        if time < start:
            known[user].add(item)
    warm, appeared = set().union(*known.values()), events.groupby("item_id")["timestamp"].min().to_dict()
    if "released" in items:
        appeared |= items.dropna(subset="released").set_index("item_id")["released"].to_dict()
    new = {item for item, time in appeared.items() if time < end} - warm
    for (user, item), time in first.items():
        if start <= time < end and user in known and item in warm | new:
            labels[user].add(item)
    return Window(warm, new, dict(known), dict(labels))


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


def among_themselves(candidates, labels, k):
    """Means over users. `candidates` holds each user's scores."""
    rows = [
        metrics(best(candidates[user], k), own, k) | {"auc": auc(candidates[user], own)}
        for user, own in labels.items()
        if own
    ]
    return pd.DataFrame(rows, dtype=float).mean().to_dict()


def whole_list(one, old_scores, new_scores, policies, k):
    """A row for each policy, scope and metric of one window."""
    for policy in policies:
        values, shares, reached = defaultdict(list), [], []
        for user, labels in one.labels.items():
            old = {item: old_scores[user, item] for item in one.warm - one.known[user]}
            new = {item: new_scores[user, item] for item in one.new - one.known[user]}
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

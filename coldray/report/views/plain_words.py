"""Methods, metrics and amounts in words that need no background."""

_NEIGHBOURS = "recommends a new item to the users of the most similar existing items"
_MAPPING = "learns from existing items how content predicts who takes an item"
_HISTORY = "recommends a new item to the users whose past items are most like it"
_STACKED = "combines a few simple scores with learnt weights"
_NETWORK = "is a neural network that learns how content predicts who takes an item"
_DOINGS = {
    "random": "shows new items in a random order",
    "most_popular": "gives every new item the same score",
    "grouped_most_popular": "shows everyone the new items of the most popular categories",
    "grouped_most_popular_pers": "shows each user the new items of the categories that they take most",
    "ensemble": "blends several ways of matching a new item's content to each user's history",
    **dict.fromkeys(("knn_score_avg", "attention_knn", "debiased_knn", "scale_shift"), _NEIGHBOURS),
    **dict.fromkeys(("embedding_avg", "attention_emb", "logreg_calib"), _NEIGHBOURS),
    **dict.fromkeys(("linmap", "linmap_emb", "magnitude_scaling"), _MAPPING),
    **dict.fromkeys(("content_knn", "kernel_ridge", "ease_prior"), _HISTORY),
    **dict.fromkeys(("stacking", "stacking_plus"), _STACKED),
    **dict.fromkeys(("dropoutnet", "heater", "aldi", "gar", "clcrec", "semco", "two_tower"), _NETWORK),
}
_MEASURES = {
    "ndcg": "rewards a user's top {k} for each item in it that they went on to take, and more for a higher place.",
    "recall": "is the share of the items that a user went on to take which are in their top {k}.",
    "precision": "is the share of a user's top {k} that they went on to take.",
    "map": "rewards a user's top {k} for holding the items that they went on to take, with few others above them.",
    "mrr": "is 1 over the place of the first item that a user went on to take.",
    "auc": "is the chance that an item which a user went on to take is ranked above one that they did not.",
}
_TIMES = {"hours": 3_600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3, "microseconds": 1e-6}
_SIZES = {"GB": 1e9, "MB": 1e6, "kB": 1e3}


def doing(method: str) -> str:
    """What a method does, to follow its name. `method` is as the study writes it."""
    return _DOINGS.get(method, "is your own method")


def measuring(metric: str, where: str = "under the conventions below") -> str:
    """What a metric measures, to follow its name."""
    stem, _, k = metric.partition("@")
    return _MEASURES.get(stem, f"is defined {where}.").format(k=k)


def duration(seconds: float) -> str:
    return _rounded(seconds, _TIMES)


def size(size_bytes: float) -> str:
    return _rounded(size_bytes, _SIZES)


def share(value: float) -> str:
    """A per cent, with a decimal where it is small."""
    return format(value, ".1%" if 0 < value < 0.095 else ".0%")


def _rounded(amount: float, units: dict[str, float]) -> str:
    """To two digits, in the largest unit of which it is more than one."""
    unit = next((unit for unit, one in units.items() if amount >= 1.05 * one), list(units)[-1])
    return f"{float(f'{amount / units[unit]:.2g}'):,.6f}".rstrip("0").rstrip(".") + f" {unit}"

"""A sparse shop log whose only content is tags: data unlike the public sets."""

import numpy as np
import pandas as pd


def sparse_shop(users=12_000, items=8_000, brands=1_200, kinds=150, seed=0):
    """Most users buy two or three items. Each is mostly of their own brand or kind, and else just popular."""
    rng = np.random.default_rng(seed)

    def skewed(count, size):
        shares = 1 / np.arange(10, count + 10) ** 0.7
        return rng.choice(count, size, p=shares / shares.sum())

    brand, kind, colour = skewed(brands, items), skewed(kinds, items), rng.integers(12, size=items)
    appeal = np.exp(rng.normal(size=items))
    buyer = np.repeat(np.arange(users), 1 + rng.geometric(0.45, users))
    favourite = rng.choice(items, users, p=appeal / appeal.sum())[buyer]
    bought = rng.choice(items, len(buyer), p=appeal / appeal.sum())
    motive = rng.choice(3, len(buyer), p=[0.35, 0.35, 0.3])
    for number, tag in enumerate((brand, kind)):
        order = np.argsort(tag, kind="stable")
        running = np.append(0, np.cumsum(appeal[order]))
        own = tag[favourite[motive == number]]
        low, high = (running[np.searchsorted(tag[order], own, side)] for side in ("left", "right"))
        bought[motive == number] = order[np.searchsorted(running, rng.uniform(low, high)) - 1]
    tags = [f"brand {b}|kind {k}|colour {c}" for b, k, c in zip(brand, kind, colour, strict=True)]
    return pd.DataFrame({"user_id": buyer, "item_id": bought}), pd.DataFrame({"item_id": range(items), "tags": tags})

"""Count the leak rule's hits and false alarms on the real datasets in COLDRAY_DATA.

The honest features are the datasets' own. The leaks are made from their interactions.
"""

import numpy as np
import pandas as pd
from harness import DATASETS, real_tables

from coldray.data.dataset import Feature
from coldray.data.leak_suspects import leak_suspects
from coldray.data.pairs import merge_events, popularity
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset


def leaks(dataset, users, rng):
    """Counts, mean ratings, and tags that a share of the users make up, from a long or a short list."""
    events = dataset.events
    yield Feature("count", "number", True, users.astype(float))
    yield Feature("count of a tenth", "number", True, rng.binomial(users, 0.1).astype(float))
    if np.ptp(events.weight):
        mean = np.bincount(events.item, events.weight, len(users)) / np.maximum(users, 1)
        yield Feature("mean rating", "number", True, mean.round(1))
        yield Feature("mean rating in whole stars", "number", True, mean.round())
    for share, words in ((0.04, 2_000), (0.5, 2_000), (0.2, 40)):
        tags = (tuple(set(map(str, rng.integers(words, size=count)))) for count in rng.binomial(users, share))
        yield Feature(f"tags by {share:.0%} from {words}", "tags", True, np.fromiter(tags, object))


def main():
    found = []
    for name in DATASETS:
        interactions, items = real_tables(name)
        dataset = load_dataset(DataSettings(interactions=interactions, items=items), need_time=False)
        planted = leaks(dataset, popularity(merge_events(dataset)), np.random.default_rng(0))
        found += [(name, "honest", line, "left out", 1) for line in dataset.reading.warnings if "as a leak" in line]
        for kind, features in (("honest", dataset.features), ("planted", planted)):
            for feature in features:
                one = leak_suspects([feature], dataset.events).get(feature.name)
                fate = "used" if one is None else "left out" if one.is_plain else "flagged"
                found.append((name, kind, feature.name, fate, one and round(one.strength, 2)))
    table = pd.DataFrame(found, columns=["dataset", "kind", "feature", "fate", "correlation"])
    print(table[table["fate"] != np.where(table["kind"] == "honest", "used", "left out")].to_string())
    print(pd.crosstab(table["kind"], table["fate"]))


if __name__ == "__main__":
    main()

"""How alike the items of one user are. A log whose rows were scrambled has lost that."""

from dataclasses import replace

import numpy as np

from coldray.core.content import Content
from coldray.data.dataset import Dataset
from coldray.data.encoders import encode, raw_content
from coldray.data.pairs import merge_events
from coldray.utils.seeds import stream

_USERS, _PAIRS = 2_000, 1_000


def coherence(dataset: Dataset) -> dict[str, tuple[float, float]]:
    """By feature: the mean cosine of two items of one user less that of two users' items, with its standard error."""
    step, rng = max(len(dataset.user_ids) // _USERS, 1), stream("coherence")
    pairs = merge_events(dataset, np.flatnonzero(dataset.events.user % step == 0))
    lengths = np.diff(pairs.indptr)
    if not (lengths > 1).any():
        return {}
    users = rng.choice(np.flatnonzero(lengths > 1), _PAIRS)
    first = rng.integers(lengths[users])
    second = (first + rng.integers(1, lengths[users])) % lengths[users]
    items, places = np.unique(pairs.indices[pairs.indptr[users] + np.array([first, second])], return_inverse=True)
    features = [replace(one, values=one.values[items]) for one in dataset.features]
    [content] = encode(raw_content(features, None), np.arange(len(items)))
    (ones, others), found = places.reshape(2, -1), {}
    for block in content.blocks:
        own = Content((block,))
        cosines = own.take(ones).cosine(own.take(others))
        excess = cosines.diagonal() - cosines.mean(axis=1, where=ones[:, None] != others)
        # Pairs of one user are not independent.
        found[block.name] = round(excess.mean(), 6), round(excess.std() / np.sqrt(len(np.unique(users))), 6)
    return found

"""How alike the items of one user are. A log whose rows were scrambled has lost that."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.data.dataset import Dataset
from coldray.data.encoders import encode, raw_content
from coldray.data.pairs import merge_events
from coldray.utils.seeds import stream

_USERS, _ITEMS = 500, 20


def coherence(dataset: Dataset) -> dict[str, tuple[float, float]]:
    """By feature: the mean cosine of two items of one user less that of two users' items, with its standard error."""
    step, rng = max(len(dataset.user_ids) // _USERS, 1), stream("coherence")
    pairs = merge_events(dataset, np.flatnonzero(dataset.events.user % step == 0))
    if not (np.diff(pairs.indptr) > 1).any():
        return {}
    taken = [rng.permutation(own)[:_ITEMS] for own in np.split(pairs.indices, pairs.indptr[1:-1]) if len(own) > 1]
    counts, (items, places) = np.array(list(map(len, taken))), np.unique(np.concatenate(taken), return_inverse=True)
    of_users = sparse.csr_array((np.ones(len(places)), places, np.append(0, counts.cumsum())))
    features = [replace(one, values=one.values[items]) for one in dataset.features]
    [content], found = encode(raw_content(features, None), np.arange(len(items))), {}
    for block in content.blocks:
        norms = Content((block,)).norms
        sums = of_users @ (sparse.diags_array(1 / np.where(norms > 0, norms, 1)) @ block.values)
        centre = (1 / counts) @ sums / len(counts)
        # The mean product of two of a user's items, each less the centre.
        within = ((sums * sums).sum(axis=1) - of_users @ (norms > 0)) / (counts * (counts - 1))
        # Two users may have the very same item, and one user never has it twice.
        same = np.square((1 / counts) @ of_users / len(counts)) @ (norms > 0)
        excess = within - 2 * (sums @ centre) / counts + centre @ centre + same * (1 - centre @ centre)
        found[block.name] = round(float(excess.mean()), 6), round(float(excess.std() / np.sqrt(len(counts))), 6)
    return found

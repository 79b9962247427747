"""Test items that are nearly the same as a warm one, as the sizes or colours of one product are."""

import numpy as np

from coldray.core.content import Block, Content
from coldray.core.scores import row_blocks
from coldray.data.encoders import RawContent, encode, inverse_frequencies

# The cosine from which two items are near duplicates. Unrelated embeddings lie closer than unrelated words do.
_TOKENS, _VECTORS = 0.8, 0.95
_NARROWEST_VECTOR = 16
_SAMPLE, _SMALLEST_SAMPLE, _MOST_PAIRS = 2_000, 200, 100_000_000


def near_duplicate_share(raw: RawContent, warm: np.ndarray, test: np.ndarray) -> float | None:
    """The share of the test items, which come in a random order, that have a near duplicate among the warm ones.

    Only features that can tell one product from another count: text, vectors, and tags with hundreds of values.
    Without any, the share is None, since equal genres make no duplicate.
    """
    if not any(block.kind in ("text", "vector") for block in raw.blocks) and not raw.wide:
        return None
    sample = test[: min(_SAMPLE, max(_SMALLEST_SAMPLE, _MOST_PAIRS // len(warm)))]
    old, new = encode(raw, warm, sample)
    features = [_compared(*pair) for pair in zip(old.blocks, new.blocks, strict=True) if _identifies(pair[0])]
    if not features or not len(sample):
        return None
    known = _known_shares(raw, warm, sample)
    found = np.zeros(len(sample), bool)
    for rows in row_blocks(len(warm), 8 * len(sample)):
        margins = (
            some.cosine(others.take(rows)) * known[some.blocks[0].name][:, None] - bar for others, some, bar in features
        )
        found |= np.add.reduce(list(margins)).max(axis=1) >= 0
    return float(found.mean())


def _identifies(block: Block) -> bool:
    if block.kind == "vector":
        return bool(block.values.shape[1] >= _NARROWEST_VECTOR)
    return block.kind == "text" or (block.kind == "tags" and not isinstance(block.values, np.ndarray))


def _compared(warm: Block, test: Block) -> tuple[Content, Content, float]:
    """One feature of the warm and of the test items, and the cosine that a near duplicate reaches in it."""
    if warm.kind != "vector":
        return Content((warm,)), Content((test,)), _TOKENS
    # Embeddings tend to share a large mean, which would make all their cosines alike.
    centre = warm.values.mean(axis=0)
    centred = [(block.values - centre) * block.values.any(axis=1, keepdims=True) for block in (warm, test)]
    old, new = (Content((Block(warm.name, warm.kind, values),)) for values in centred)
    return old, new, _VECTORS


def _known_shares(raw: RawContent, warm: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """The share of each test item's cosines, by feature, that is left when tokens that no warm item has count too.

    Encoding drops those, which would make "Bambi Returns" a duplicate of "Batman Returns".
    """
    shares = {}
    for block in raw.blocks:
        shares[block.name] = np.ones(len(test))
        if block.kind in ("text", "tags"):
            items_with = np.bincount(block.values[warm].indices, minlength=block.values.shape[1])
            rarity = inverse_frequencies(block.values[warm]) if block.kind == "text" else np.ones(len(items_with))
            has = block.values[test].sign()
            shares[block.name] = np.sqrt((has @ (rarity**2 * (items_with > 0))) / np.maximum(has @ rarity**2, 1e-9))
    return shares

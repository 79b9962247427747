"""The highest scores of each user or item, in bounded memory. Ties fall in a seeded random order."""

from collections.abc import Iterable, Iterator

import numpy as np

from coldray.core.scores import Scores, checked_block, row_blocks
from coldray.utils.seeds import stream

# Indices, (rows,); the indices of each row's best, and their scores, both (rows, top) and best first.
Top = tuple[np.ndarray, np.ndarray, np.ndarray]
_LOW = np.uint64(2**32 - 1)


def top_items(scores: Scores, top: int) -> Iterator[Top]:
    """Each user's best items, a block of users at a time."""
    lots = stream("ties").permutation(scores.shape[1])
    for rows in row_blocks(scores.shape[0], 8 * scores.shape[1]):
        best = _highest(_packed(checked_block(scores, rows), lots), top)
        yield np.arange(rows.start, rows.stop), *_unpacked(best, lots)


def top_items_of_parts(parts: Iterable[tuple[np.ndarray, Scores]], shape: tuple[int, int], top: int) -> Iterator[Top]:
    """The same, where the scores come for some items at a time: each part's items, and its scores."""
    lots = stream("ties").permutation(shape[1])
    best = np.zeros((shape[0], min(top, shape[1])), np.uint64)
    for items, scores in parts:
        for rows in row_blocks(shape[0], 8 * (len(items) + best.shape[1])):
            found = _packed(checked_block(scores, rows), lots[items])
            best[rows] = _highest(np.hstack([best[rows], found]), best.shape[1])
    for rows in row_blocks(len(best), 8 * best.shape[1]):
        yield np.arange(rows.start, rows.stop), *_unpacked(best[rows], lots)


def top_users(scores: Scores, top: int) -> Iterator[Top]:
    """Each item's best users."""
    lots = stream("ties").permutation(scores.shape[0])
    best = np.empty((scores.shape[1], 0), np.uint64)
    for rows in row_blocks(scores.shape[0], 8 * scores.shape[1], max(2**23, 8 * top * scores.shape[1])):
        best = _highest(np.hstack([best, _packed(checked_block(scores, rows).T, lots[rows])]), top)
    for rows in row_blocks(len(best), 8 * best.shape[1]):
        yield np.arange(rows.start, rows.stop), *_unpacked(best[rows], lots)


def _packed(scores: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """One integer per score, which sorts by the score and then by its lot."""
    bits = (scores + np.float32(0)).view(np.uint32)
    ordered = np.where(bits >> 31, ~bits, bits | 2**31)
    return ordered.astype(np.uint64) << np.uint64(32) | lots.astype(np.uint64)


def _highest(packed: np.ndarray, top: int) -> np.ndarray:
    return packed if top >= packed.shape[1] else np.partition(packed, -top, axis=1)[:, -top:]


def _unpacked(packed: np.ndarray, lots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    packed = np.sort(packed, axis=1)[:, ::-1]
    ordered = (packed >> np.uint64(32)).astype(np.uint32)
    bits = np.where(ordered >> 31, ordered & (2**31 - 1), ~ordered)
    return np.argsort(lots)[packed & _LOW], bits.view(np.float32)

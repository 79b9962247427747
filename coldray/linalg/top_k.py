"""The selection of each row's top k. All of it goes by `threshold`, and differs only in how ties are handled.

`highest` gives values alone, `top_columns` breaks ties by column, and `TopK` breaks them at random.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from coldray.core.scores import Scores, checked_block, row_blocks
from coldray.utils.seeds import stream

# Some rows, (rows,), with the indices of their top k and the scores of those, both (rows, k) and best first.
Top = tuple[np.ndarray, np.ndarray, np.ndarray]
# A row of up to so many values, or so many times k, needs no threshold.
_SHORT_ROW, _SHORT_ROW_PER_K = 512, 64


def threshold(values: np.ndarray, k: int) -> np.ndarray:
    """A number for each row that at least k of its values reach, and few more: the k-th highest of some maxima.

    Selecting among all the values takes several times as long, and far longer where most are equal.
    """
    groups = min(4 * k, values.shape[1])
    whole = values[:, : values.shape[1] // groups * groups]
    return np.sort(whole.reshape(len(values), -1, groups).max(axis=1), axis=1)[:, -k]


def highest(values: np.ndarray, k: int) -> np.ndarray:
    """The k highest values of each row, highest first. Rows with fewer give all that they have."""
    if values.shape[1] > max(_SHORT_ROW, _SHORT_ROW_PER_K * k):
        least = threshold(values, k)[:, None]
        rows, columns = np.divmod(np.flatnonzero(values > least), values.shape[1])
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        # The places that no higher value takes belong to values at the threshold.
        shortlist = least.repeat(max(k, places.max(initial=0) + 1), axis=1)
        shortlist[rows, places] = values[rows, columns]
        values = shortlist
    elif values.shape[1] >= 2 * k:
        values = np.partition(values, -k, axis=1)[:, -k:]
    return np.sort(values, axis=1)[:, : -k - 1 : -1]


def top_columns(values: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's k highest values, highest first. The earlier column wins a tie."""
    if values.shape[1] <= k:
        return np.argsort(-values, axis=1, kind="stable")
    rows, columns = np.nonzero(values >= threshold(values, k)[:, None])
    order = np.lexsort((-values[rows, columns], rows))
    return columns[order][np.searchsorted(rows, np.arange(len(values)))[:, None] + np.arange(k)]


class TopK:
    """The top k of each of some rows, among candidates that are offered in parts. Ties fall in a seeded random order.

    A place that no candidate has taken has the score -inf.
    """

    def __init__(self, rows: int, candidates: int, k: int) -> None:
        self._precedence = stream("ties").permutation(max(candidates, 1))
        self._candidate_at = np.argsort(self._precedence)
        # A key holds a score in its high 32 bits, and its candidate's precedence in the low ones.
        self._keys = np.full((rows, k), int(_sortable(np.array(-np.inf, np.float32).view(np.int32))) << 32)

    def offer(self, rows: slice, candidates: np.ndarray | slice, scores: np.ndarray) -> None:
        """Take in float32 `scores` of shape (these rows, these candidates)."""
        k = self._keys.shape[1]
        keys = np.empty((len(scores), k + scores.shape[1]), np.int64)
        # Adding zero makes -0.0 tie with 0.0.
        keys[:, k:] = _sortable((scores + np.float32(0)).view(np.int32))
        keys <<= 32
        keys[:, k:] |= self._precedence[candidates]
        keys[:, :k] = self._keys[rows]
        self._keys[rows] = highest(keys, k)

    def best(self, rows: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The candidates of these rows and their scores, both (rows, k) and best first."""
        keys = self._keys[rows]
        return self._candidate_at[keys & 0xFFFF_FFFF], _sortable((keys >> 32).astype(np.int32)).view(np.float32)

    def __iter__(self) -> Iterator[Top]:
        for rows in row_blocks(len(self._keys), 8 * self._keys.shape[1]):
            yield np.arange(rows.start, rows.stop), *self.best(rows)


def top_items(parts: Iterable[tuple[np.ndarray, Scores]], shape: tuple[int, int], k: int) -> TopK:
    """Each user's top k items. `shape` is (users, items), and each part has some of the items and their scores."""
    top = TopK(*shape, k)
    for items, scores in parts:
        for users in row_blocks(shape[0], 8 * (len(items) + k)):
            top.offer(users, items, checked_block(scores, users))
    return top


def top_users(scores: Scores, k: int) -> TopK:
    """Each item's top k users."""
    users, items = scores.shape
    top = TopK(items, users, k)
    for rows in row_blocks(users, 8 * items, max(2**23, 8 * k * items)):
        top.offer(slice(None), rows, checked_block(scores, rows).T)
    return top


def _sortable(bits: np.ndarray) -> np.ndarray:
    """Turn the int32 bits of floats into integers that sort as the floats do, or turn those back."""
    return bits ^ ((bits >> 31) & 0x7FFF_FFFF)

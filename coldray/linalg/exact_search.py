"""Exact search for the most similar warm contents, tile by tile."""

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import row_blocks
from coldray.linalg.similarity import Units
from coldray.linalg.top_k import threshold

# Equal cosines differ by rounding errors, which stay far below this.
TIE = 1e-12
# Among more warm contents than this, ties with the last place could fill the memory, so only some are listed.
ALL_TIES_UP_TO, MOST_TIES = 50_000, 200
_TILE, _ROWS, _COLD_AT_ONCE = 8_192, 64, 8_192


class TopCosines:
    """The `depth` highest positive values in each of some rows so far, and those tied with the last."""

    def __init__(self, shape: tuple[int, int], depth: int) -> None:
        self._shape, self._depth = shape, depth
        self._most = shape[1] if shape[1] <= ALL_TIES_UP_TO else depth + MOST_TIES
        self._bar = np.full(shape[0], TIE)
        self._entries = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        self._added = 0

    def offer(self, values: np.ndarray, first_column: int) -> None:
        """A dense tile, (rows, some columns)."""
        if not first_column and values.shape[1] > self._depth:
            self._bar = np.maximum(threshold(values, self._depth) - TIE, TIE)
        places = np.flatnonzero(values >= self._bar[:, None])
        rows, columns = np.divmod(places, values.shape[1])
        if self._added > self._depth * self._shape[0]:
            self._prune()
        self.add(rows, columns + first_column, values.ravel()[places])

    def add(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        """Entries that were not given before."""
        self._entries.append((rows, columns, values))
        self._added += len(rows)

    def found(self) -> sparse.csr_array:
        """Each row's entries are stored from the highest down."""
        rows, columns, values = self._prune()
        starts = np.searchsorted(rows, np.arange(self._shape[0] + 1)).astype(np.int32)
        return sparse.csr_array((values, columns.astype(np.int32), starts), shape=self._shape)

    def _prune(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, columns, values = map(np.concatenate, zip(*self._entries, strict=True))
        # A cosine is within 1 of zero, so one key orders by row and then by value.
        order = np.argsort(4 * rows - values, kind="stable")
        rows, columns, values = rows[order], columns[order], values[order]
        place = np.arange(len(rows)) - np.searchsorted(rows, np.arange(self._shape[0]))[rows]
        last = place == self._depth - 1
        self._bar[rows[last]] = np.maximum(values[last] - TIE, TIE)
        keep = (values >= self._bar[rows]) & (place < self._most)
        self._entries, self._added = [(rows[keep], columns[keep], values[keep])], 0
        return self._entries[0]


def search_exactly(warm: Content, columns: np.ndarray, cold: Content, depth: int) -> sparse.csr_array:
    """As `TopCosines` finds them: the cosines of the cold items with the warm items `columns`."""
    found = []
    for chunk in row_blocks(len(cold), 1, _COLD_AT_ONCE):
        units = Units.of(cold.take(chunk))
        blocks = [
            (rows, TopCosines((rows.stop - rows.start, len(columns)), depth))
            for rows in row_blocks(len(units), 1, _ROWS)
        ]
        for tile in row_blocks(len(columns), 1, _TILE):
            others = _tile(warm, columns, tile)
            for rows, best in blocks:
                best.offer(units.cosines(rows, others), tile.start)
        found += [best.found() for _, best in blocks]
    return sparse.vstack(found, format="csr") if found else sparse.csr_array((0, len(columns)))


def _tile(warm: Content, columns: np.ndarray, tile: slice) -> Units:
    def make() -> Units:
        return Units.of(warm.take(columns[tile]))

    # A served model searches for one item at a time, and making the tiles would be most of that.
    is_small = len(columns) <= ALL_TIES_UP_TO
    return warm.cache.once(("tile", warm.key, tile.start), make) if is_small else make()

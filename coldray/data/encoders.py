"""Raw features into content. Whatever is fitted, is fitted on the warm items of one split."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from coldray.core.content import Block, Content, Matrix
from coldray.data.dataset import Feature
from coldray.data.tokens import folded, words_of

if TYPE_CHECKING:
    from sklearn.feature_extraction.text import TfidfTransformer

NARROW_WIDTH = 256
# Warm vectors with more numbers than this are held in single precision.
_MOST_DOUBLES = 2**23
_KNOTS = 10
_DEGREE = 2


@dataclass(frozen=True, eq=False)
class RawBlock:
    """One feature of every item as numbers. Each row comes from that item alone. `source` is as in Feature."""

    name: str
    kind: str
    normalize: bool
    values: Matrix
    source: str = ""


@dataclass(frozen=True, eq=False)
class RawContent:
    """The unfitted content of the whole catalogue, made once and shared by all splits."""

    blocks: tuple[RawBlock, ...]
    categories: sparse.csr_array | None

    @property
    def wide(self) -> bool:
        """Whether a split's content can have a sparse block."""
        return any(sparse.issparse(block.values) and block.values.shape[1] > NARROW_WIDTH for block in self.blocks)


def raw_content(features: Sequence[Feature], categories: np.ndarray | None) -> RawContent:
    """Count tokens, so that a split only has to pick its vocabulary."""
    blocks = []
    for feature in features:
        values = feature.values
        if feature.kind == "text":
            values = _count_tokens(words_of(values, whole=feature.whole_words))
        elif feature.kind in ("category", "tags"):
            values = _labels(values)
        blocks.append(RawBlock(feature.name, feature.kind, feature.normalize, values, feature.source))
    return RawContent(tuple(blocks), None if categories is None else _labels(categories))


def _labels(rows: np.ndarray) -> sparse.csr_array:
    return _count_tokens(labels_of(rows))


def labels_of(rows: np.ndarray) -> list[list[str]]:
    fold = cache(folded)
    return [list(set(map(fold, row))) for row in rows]


def _count_tokens(rows: list[list[str]]) -> sparse.csr_array:
    """Counts, (rows, tokens). Tokens are sorted, so a new one never reorders the others.

    scikit-learn's CountVectorizer refuses a feature in which no item has a token.
    """
    tokens = list(itertools.chain.from_iterable(rows))
    place = {token: i for i, token in enumerate(sorted(set(tokens)))}
    indices = np.array([place[token] for token in tokens], np.int32)
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    counts = sparse.csr_array((np.ones(len(tokens)), indices, indptr), shape=(len(rows), len(place)))
    counts.sum_duplicates()
    return counts


def encode(raw: RawContent, warm: np.ndarray, *cold: np.ndarray) -> list[Content]:
    """The content of the warm items and of each set of cold items, from encoders fitted on the warm."""
    sets = (warm, *cold)

    def encoded(block: RawBlock) -> list[Block]:
        matrices = _ENCODERS[block.kind]([block.values[items] for items in sets])
        return [Block(block.name, block.kind, finished(matrix, block.normalize)) for matrix in matrices]

    by_set = zip(*map(encoded, raw.blocks), strict=True)
    categories: Sequence[Matrix | None] = [None] * len(sets)
    if raw.categories is not None:
        categories = [finished(m, False) for m in _known_tokens([raw.categories[items] for items in sets])]
    return [Content(*parts) for parts in zip(by_set, categories, strict=True)]


def _known_tokens(sets: list[sparse.csr_array]) -> list[sparse.csr_array]:
    known = np.unique(sets[0].indices)
    return [counts[:, known] for counts in sets]


def _tf_idf(sets: list[sparse.csr_array]) -> list[sparse.csr_array]:
    sets = _known_tokens(sets)
    if not sets[0].shape[1]:
        return sets
    weigh = _fitted_tf_idf(sets[0]).transform
    return [sparse.csr_array(weigh(counts)) if counts.shape[0] else counts for counts in sets]


def inverse_frequencies(warm: sparse.csr_array) -> np.ndarray:
    return _fitted_tf_idf(warm).idf_ if warm.shape[1] else np.empty(0)


def _fitted_tf_idf(warm: sparse.csr_array) -> "TfidfTransformer":
    """(1 + log count) × (1 + log((1 + items) / (1 + items with the token))). It takes no empty matrix."""
    # It takes a second to import, which a saved model and a study without text should not pay.
    from sklearn.feature_extraction.text import TfidfTransformer

    return TfidfTransformer(norm=None, sublinear_tf=True).fit(warm)


@dataclass(frozen=True, eq=False)
class Splines:
    """B-splines with knots at the warm quantiles, constant beyond them, and a column for missing.

    scikit-learn's SplineTransformer has no such column, and spaces its splines on the numbers' own scale.
    """

    knots: np.ndarray

    @classmethod
    def of(cls, warm: np.ndarray) -> Self:
        known = warm[np.isfinite(warm)]
        return cls(np.unique(np.quantile(known, np.linspace(0, 1, _KNOTS), method="nearest")) if len(known) else known)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        present = np.isfinite(x)
        if len(self.knots) < 2:
            return np.column_stack([present, ~present]).astype(np.float64)
        # On the scale of the quantiles, skewed numbers such as prices get evenly wide splines.
        places = np.arange(len(self.knots), dtype=np.float64)
        padded = np.pad(places, _DEGREE, mode="edge")
        basis = BSpline(padded, np.eye(len(padded) - _DEGREE - 1), _DEGREE)
        within = np.interp(np.where(present, x, 0), self.knots, places)
        return np.column_stack([basis(within) * present[:, None], ~present])


def _vectors(sets: list[np.ndarray]) -> list[np.ndarray]:
    dtype = np.float32 if sets[0].size > _MOST_DOUBLES else np.float64
    return [x.astype(dtype, copy=False) for x in sets]


def _splines(sets: list[np.ndarray]) -> list[np.ndarray]:
    return list(map(Splines.of(sets[0]), sets))


_ENCODERS: dict[str, Callable[[list], list]] = {
    "category": _known_tokens,
    "tags": _known_tokens,
    "text": _tf_idf,
    "number": _splines,
    "date": _splines,
    "vector": _vectors,
}


def finished(matrix: Matrix, normalize: bool) -> Matrix:
    """Dense if it is narrow, and with rows of length 1 if asked. scikit-learn's `normalize` refuses no rows."""
    if not isinstance(matrix, np.ndarray) and matrix.shape[1] <= NARROW_WIDTH:
        matrix = matrix.toarray()
    if isinstance(matrix, np.ndarray):
        norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None] if normalize else np.ones(1, matrix.dtype)
        return matrix / np.where(norms > 0, norms, 1)
    # SciPy sorts indices in place when it needs them sorted, which fails once they are read-only.
    matrix.sum_duplicates()
    if normalize:
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix

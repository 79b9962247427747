"""The encoders that turn features into content. Studies and saved models share them.

A study counts tokens once (`raw_content`), and each split fits `Encoders` on its warm items (`encode`). A saved model
keeps its `Encoders`, and counts the tokens of new items as they come.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from coldray.core.content import Block, Content, Matrix
from coldray.data.dataset import Catalogue, Dataset, Feature
from coldray.data.tokens import folded, labels_of, words_of

NARROW_WIDTH = 256
# Warm vectors with more numbers than this are held in single precision, and so are all dense columns of many items.
_MOST_DOUBLES, _MANY_ITEMS = 2**23, 250_000
_KNOTS = 10
_DEGREE = 2

Tokenizer = Callable[[np.ndarray], list[list[str]]]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The sorted tokens that have a column. Any other token counts for nothing.

    `raw_columns` are their columns in the raw counts that it was fitted on, which spares a split any look-up.
    """

    tokens: np.ndarray
    raw_columns: np.ndarray | None = field(default=None, metadata={"saved": False})

    @classmethod
    def fit(cls, counts: sparse.csr_array, tokens: np.ndarray | None) -> Self:
        """The vocabulary of the tokens that occur in `counts`, of shape (items, tokens)."""
        assert tokens is not None
        columns = np.flatnonzero(np.bincount(counts.indices))
        return cls(tokens[columns], columns)

    @cached_property
    def places(self) -> dict[str, int]:
        places = {token: place for place, token in enumerate(self.tokens)}
        # A saved model may hold tokens that were folded less far.
        return {folded(token): place for token, place in places.items() if not token.isascii()} | places

    def counts_of(self, values: Matrix, tokenize: Tokenizer) -> sparse.csr_array:
        """The counts, (rows, tokens), from a feature's values or from rows of the raw counts that it was fitted on."""
        return values[:, self.raw_columns] if sparse.issparse(values) else self.count(tokenize(values))

    def count(self, rows: list[list[str]]) -> sparse.csr_array:
        """The counts, (rows, tokens). scikit-learn's CountVectorizer refuses an empty vocabulary."""
        places = self.places
        indices = np.array([places.get(token, -1) for token in chain.from_iterable(rows)], np.int32)
        known = np.flatnonzero(indices >= 0)
        indptr = np.searchsorted(known, np.cumsum([0, *map(len, rows)])).astype(np.int32)
        counts = sparse.csr_array((np.ones(len(known)), indices[known], indptr), shape=(len(rows), len(self.tokens)))
        counts.sum_duplicates()
        return counts


@dataclass(frozen=True, eq=False)
class RawBlock:
    """One feature of every item as numbers, each row from that item alone.

    For text and labels, `values` counts the `tokens`. `source` is as in Feature.
    """

    name: str
    kind: str
    normalize: bool
    values: Matrix
    tokens: np.ndarray | None = None
    source: str = ""


@dataclass(frozen=True, eq=False)
class RawContent:
    """The unfitted content of the whole catalogue, made once and shared by all splits."""

    blocks: tuple[RawBlock, ...]
    categories: sparse.csr_array | None
    category_tokens: np.ndarray | None = None

    @property
    def wide(self) -> bool:
        """Whether a split's content can have a sparse block."""
        return any(sparse.issparse(block.values) and block.values.shape[1] > NARROW_WIDTH for block in self.blocks)


def raw_content(features: Sequence[Feature], categories: np.ndarray | None) -> RawContent:
    """Count every item's tokens, so that a split only has to pick its vocabulary."""
    blocks = []
    for feature in features:
        values, tokens = feature.values, None
        if feature.kind in ("text", "category", "tags"):
            values, tokens = _count_all(words_of(values) if feature.kind == "text" else labels_of(values))
        blocks.append(RawBlock(feature.name, feature.kind, feature.normalize, values, tokens, feature.source))
    if categories is None:
        return RawContent(tuple(blocks), None)
    return RawContent(tuple(blocks), *_count_all(labels_of(categories)))


def _count_all(rows: list[list[str]]) -> tuple[sparse.csr_array, np.ndarray]:
    vocabulary = Vocabulary(np.array(sorted(set(chain.from_iterable(rows))), object))
    return vocabulary.count(rows), vocabulary.tokens


@dataclass(frozen=True, eq=False)
class Labels:
    """The multi-hot encoding of tags or categories."""

    vocabulary: Vocabulary

    def __call__(self, rows: Matrix) -> sparse.csr_array:
        return self.vocabulary.counts_of(rows, labels_of)


@dataclass(frozen=True, eq=False)
class TfIdf:
    """The sublinear TF-IDF of text, as in scikit-learn, whose import would add a second to a saved model's start."""

    vocabulary: Vocabulary
    idf: np.ndarray
    tokenize: Tokenizer = words_of

    def __call__(self, texts: Matrix) -> sparse.csr_array:
        counts = self.vocabulary.counts_of(texts, self.tokenize)
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return counts


def inverse_frequencies(counts: sparse.csr_array) -> np.ndarray:
    """The smoothed IDF of each column: 1 + log((1 + items) / (1 + items with the token))."""
    items, tokens = counts.shape
    return 1 + np.log((1 + items) / (1 + np.bincount(counts.indices, minlength=tokens)))


@dataclass(frozen=True, eq=False)
class Splines:
    """B-splines with knots at the warm quantiles, constant beyond them, and a column for missing.

    scikit-learn's SplineTransformer has no such column, and spaces its splines on the numbers' own scale.
    """

    knots: np.ndarray

    @classmethod
    def fit(cls, warm: np.ndarray) -> Self:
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


@dataclass(frozen=True, eq=False)
class Encoder:
    """The fitted encoder of one feature. Vectors need no `columns`. Dense columns are cast to `dtype`."""

    name: str
    kind: str
    normalize: bool
    columns: Labels | TfIdf | Splines | None
    dtype: str = "float64"

    @classmethod
    def fit(cls, block: RawBlock, warm: np.ndarray) -> Self:
        if block.kind == "vector":
            dtype = "float32" if len(warm) * block.values.shape[1] > _MOST_DOUBLES else "float64"
            return cls(block.name, block.kind, block.normalize, None, dtype)
        columns: Labels | TfIdf | Splines
        if block.kind in ("number", "date"):
            columns = Splines.fit(block.values[warm])
        elif block.kind == "text":
            vocabulary = Vocabulary.fit(counts := block.values[warm], block.tokens)
            columns = TfIdf(vocabulary, inverse_frequencies(counts)[vocabulary.raw_columns])
        else:
            columns = Labels(Vocabulary.fit(block.values[warm], block.tokens))
        return cls(
            block.name, block.kind, block.normalize, columns, "float32" if len(warm) > _MANY_ITEMS else "float64"
        )

    def __call__(self, values: Matrix) -> Block:
        matrix = self.columns(values) if self.columns else values.astype(self.dtype, copy=False)
        matrix = _finished(matrix, self.normalize)
        return Block(self.name, self.kind, matrix if sparse.issparse(matrix) else matrix.astype(self.dtype, copy=False))


@dataclass(frozen=True, eq=False)
class Encoders:
    """The encoders of all features and of the categories, fitted on the warm items."""

    features: tuple[Encoder, ...]
    categories: Labels | None

    @classmethod
    def fit(cls, raw: RawContent, warm: np.ndarray) -> Self:
        features = tuple(Encoder.fit(block, warm) for block in raw.blocks)
        if raw.categories is None:
            return cls(features, None)
        return cls(features, Labels(Vocabulary.fit(raw.categories[warm], raw.category_tokens)))

    @classmethod
    def of(cls, dataset: Dataset, warm: np.ndarray) -> Self:
        """The encoders for a saved model."""
        return cls.fit(raw_content(dataset.features, dataset.categories), warm)

    def __call__(self, items: RawContent | Dataset | Catalogue, some: np.ndarray | slice = slice(None)) -> Content:
        """The content of some of the items. Raw content must be that which the encoders were fitted on."""
        features: Sequence[RawBlock | Feature] = items.blocks if isinstance(items, RawContent) else items.features
        pairs = zip(self.features, features, strict=True)
        blocks = tuple(encoder(feature.values[some]) for encoder, feature in pairs)
        if self.categories is None or items.categories is None:
            return Content(blocks)
        return Content(blocks, _finished(self.categories(items.categories[some]), normalize=False))


def encode(raw: RawContent, warm: np.ndarray, *cold: np.ndarray) -> list[Content]:
    """The content of the warm items and of each set of cold items, from encoders fitted on the warm."""
    encoders = Encoders.fit(raw, warm)
    return [encoders(raw, items) for items in (warm, *cold)]


def _finished(matrix: Matrix, normalize: bool) -> Matrix:
    """The matrix, dense if it is narrow, with rows of length 1 if asked. scikit-learn's `normalize` refuses no rows."""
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

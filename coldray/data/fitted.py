"""Encoders that are kept, for items that come after the fit. They give what `encode` gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse

from coldray.core.content import Block, Content, Matrix
from coldray.data.dataset import Catalogue, Dataset, Feature
from coldray.data.encoders import Splines, finished, inverse_frequencies, labels_of
from coldray.data.tokens import words_of


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The warm items' `tokens`, sorted. Any other token counts for nothing."""

    tokens: np.ndarray

    @classmethod
    def of(cls, rows: list[list[str]]) -> Self:
        return cls(np.array(sorted(set(chain.from_iterable(rows))), object))

    @cached_property
    def places(self) -> dict[str, int]:
        return {token: place for place, token in enumerate(self.tokens)}

    def counts(self, rows: list[list[str]]) -> sparse.csr_array:
        places = self.places
        known = [[places[token] for token in row if token in places] for row in rows]
        indices = np.fromiter(chain.from_iterable(known), np.int32)
        indptr = np.cumsum([0, *map(len, known)], dtype=np.int32)
        counts = sparse.csr_array((np.ones(len(indices)), indices, indptr), shape=(len(rows), len(places)))
        counts.sum_duplicates()
        return counts


@dataclass(frozen=True, eq=False)
class Labels:
    vocabulary: Vocabulary

    @classmethod
    def of(cls, warm: np.ndarray) -> Self:
        return cls(Vocabulary.of(labels_of(warm)))

    def __call__(self, rows: np.ndarray) -> sparse.csr_array:
        return self.vocabulary.counts(labels_of(rows))


@dataclass(frozen=True, eq=False)
class Words:
    vocabulary: Vocabulary
    idf: np.ndarray
    whole: bool

    @classmethod
    def of(cls, warm: np.ndarray, whole: bool) -> Self:
        vocabulary = Vocabulary.of(rows := words_of(warm, whole=whole))
        return cls(vocabulary, inverse_frequencies(vocabulary.counts(rows)), whole)

    def __call__(self, texts: np.ndarray) -> sparse.csr_array:
        """TfidfTransformer.transform, written out: importing it would add a second to a saved model's start."""
        counts = self.vocabulary.counts(words_of(texts, whole=self.whole))
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return counts


@dataclass(frozen=True, eq=False)
class Encoder:
    """That of one feature. A vector needs no `columns`."""

    name: str
    kind: str
    normalize: bool
    columns: Callable[[np.ndarray], Matrix] | None

    @classmethod
    def of(cls, feature: Feature, warm: np.ndarray) -> Self:
        values, columns = feature.values[warm], None
        if feature.kind == "text":
            return cls(feature.name, feature.kind, feature.normalize, Words.of(values, feature.whole_words))
        if feature.kind != "vector":
            columns = (Labels if feature.kind in ("category", "tags") else Splines).of(values)
        return cls(feature.name, feature.kind, feature.normalize, columns)

    def __call__(self, values: np.ndarray) -> Block:
        matrix = self.columns(values) if self.columns else values.astype(np.float64, copy=False)
        return Block(self.name, self.kind, finished(matrix, self.normalize))


@dataclass(frozen=True, eq=False)
class Encoders:
    features: tuple[Encoder, ...]
    categories: Labels | None

    @classmethod
    def of(cls, dataset: Dataset, warm: np.ndarray) -> Self:
        categories = None if dataset.categories is None else Labels.of(dataset.categories[warm])
        return cls(tuple(Encoder.of(feature, warm) for feature in dataset.features), categories)

    def __call__(self, items: Dataset | Catalogue, some: np.ndarray | slice = slice(None)) -> Content:
        blocks = (encode(own.values[some]) for encode, own in zip(self.features, items.features, strict=True))
        if self.categories is None or items.categories is None:
            return Content(tuple(blocks))
        return Content(tuple(blocks), finished(self.categories(items.categories[some]), False))

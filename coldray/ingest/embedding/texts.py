"""A feature's texts as vectors. Each distinct text is encoded once, and then comes from the cache."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

import numpy as np

from coldray.data.dataset import Feature
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.embedding.vector_cache import cached_vectors, keep_vectors
from coldray.utils.extras import require_extra
from coldray.utils.phrases import plural
from coldray.utils.seeds import digest

# A callback that is given each line of progress.
Tell = Callable[[str], None]
_SAVED_AT_ONCE = 512
_LINE_SECONDS = 10.0


def silent(line: str) -> None:
    """Discard a line of progress."""


def embedded(texts: Feature, settings: FeatureSettings, tell: Tell) -> Feature:
    """A feature of kind `vector`, with zeros for an empty text. `settings` have their model and revision filled in."""
    assert settings.model and settings.revision
    if settings.prompt:
        texts = replace(texts, values=np.array([text and settings.prompt + text for text in texts.values], object))
    distinct = sorted(set(texts.values) - {""})
    found = cached_vectors(settings.revision, distinct)
    if missing := [text for text in distinct if text not in found]:
        _encode(missing, settings.model, settings.revision, f"features.{texts.name}", tell)
        found |= cached_vectors(settings.revision, missing)
    vectors = np.zeros((len(texts.values), len(found[distinct[0]]) if distinct else 0))
    for row in np.flatnonzero(texts.values != ""):
        vectors[row] = found[texts.values[row]]
    return replace(texts, kind="vector", values=vectors, source=digest(settings.revision, texts.values))


def _encode(texts: list[str], model: str, revision: str, where: str, tell: Tell) -> None:
    """Encode texts into the cache, a part at a time, so that a run that is stopped loses little."""
    require_extra("text", where)
    tell(f"{where}: encoding {plural(len(texts), 'text')} with {model}")
    from coldray.ingest.embedding.sentence_model import load_encoder

    encode = load_encoder(model, revision, where, texts)
    # A batch is padded to its longest text. With the longest first, a lack of memory shows at once.
    texts = sorted(texts, key=len, reverse=True)
    start = told = monotonic()
    for first in range(0, len(texts), _SAVED_AT_ONCE):
        part = texts[first : first + _SAVED_AT_ONCE]
        keep_vectors(revision, part, encode(part))
        if (done := first + len(part)) == len(texts) or monotonic() - told >= _LINE_SECONDS:
            told = monotonic()
            tell(f"{where}: {done:,}/{len(texts):,} texts after {told - start:,.0f} s")

"""The loader of a sentence-transformers model, which runs no code of the model's own."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sentence_transformers import SentenceTransformer
from transformers.utils import logging

from coldray.core.fitting import describe
from coldray.errors import InputError
from coldray.ingest.embedding.models import MULTILINGUAL
from coldray.ingest.embedding.revisions import model_folder

_BATCH = 64
_SAMPLE, _FEWEST_TO_JUDGE, _CHARACTERS = 200, 20, 300
# These outrank the model's own settings, which could ask to unpickle anything or to fetch a kernel's code.
_WITHOUT_CODE = {"weights_only": True, "use_kernels": False, "attn_implementation": "eager"}


def load_encoder(model: str, revision: str, where: str, texts: list[str]) -> Callable[[list[str]], np.ndarray]:
    """A function from texts to their vectors, of shape (texts, width). A model that cannot read `texts` is refused."""
    with _without_bars(), _blamed(f"{where}: cannot load the model {model}"):
        folder = model_folder(model, revision, where)
        # From version 6 on, this also keeps the modules.json of a folder from naming any class but the library's own.
        loaded = SentenceTransformer(
            str(folder), trust_remote_code=False, local_files_only=True, model_kwargs=dict(_WITHOUT_CODE)
        )
        _refuse_unread(loaded.tokenizer, texts, model, where)

    def encode(texts: list[str]) -> np.ndarray:
        with _blamed(f"{where}: the model {model} failed"):
            vectors = np.asarray(loaded.encode(texts, batch_size=_BATCH, show_progress_bar=False), np.float32)
            if not np.isfinite(vectors).all():
                raise ValueError("its vectors hold NaN or infinity")
        return vectors

    return encode


def _refuse_unread(tokenizer: Any, texts: list[str], model: str, where: str) -> None:
    """A model that knows no word of a script gives all texts in it nearly one vector."""
    sample = [text[:_CHARACTERS] for text in texts[:: max(len(texts) // _SAMPLE, 1)]]
    # A few new items in another script must not stop a model that was chosen for the rest.
    if len(sample) < _FEWEST_TO_JUDGE or not hasattr(tokenizer, "unk_token"):
        return

    def is_unread(text: str) -> bool:
        letters = [one for one in text if one.isalpha() and not unicodedata.name(one, "").startswith("LATIN")]
        if 2 * len(letters) <= sum(map(str.isalpha, text)):
            return False
        tokens = tokenizer.tokenize(text)
        # A wide character is a syllable or a word, and may well be a token.
        spelt = sum(unicodedata.east_asian_width(one) != "W" for one in letters)
        return bool(tokens.count(tokenizer.unk_token) > len(tokens) / 5 or len(tokens) > 0.8 * spelt > len(letters) / 2)

    if len(unread := list(filter(is_unread, sample))) > len(sample) / 5:
        raise InputError(
            f"{where}: the model {model} cannot read {len(unread) / len(sample):.0%} of the texts, such as "
            f"{unread[0][:40]!r}. It knows few of their words. Take `model: {MULTILINGUAL}`."
        )


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{what}: it brings code of its own, which coldray never runs. Choose another model, or make the "
                "vectors yourself and give them as a feature of kind `vector`."
            ) from None
        raise InputError(f"{what}: {describe(error)}") from error


@contextmanager
def _without_bars() -> Iterator[None]:
    """Hide the progress bars of transformers and the hub, which know nothing of `quiet`."""
    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()

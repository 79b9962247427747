"""The loader of a sentence-transformers model, which runs no code of the model's own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from sentence_transformers import SentenceTransformer
from transformers.utils import logging

from coldray.core.fitting import describe
from coldray.errors import InputError
from coldray.ingest.embedding.revisions import model_folder

_BATCH = 64
# These outrank the model's own settings, which could ask to unpickle anything or to fetch a kernel's code.
_WITHOUT_CODE = {"weights_only": True, "use_kernels": False, "attn_implementation": "eager"}


def load_encoder(model: str, revision: str, where: str) -> Callable[[list[str]], np.ndarray]:
    """A function from texts to their vectors, of shape (texts, width)."""
    with _without_bars(), _blamed(f"{where}: cannot load the model {model}"):
        folder = model_folder(model, revision, where)
        # From version 6 on, this also keeps the modules.json of a folder from naming any class but the library's own.
        loaded = SentenceTransformer(
            str(folder), trust_remote_code=False, local_files_only=True, model_kwargs=dict(_WITHOUT_CODE)
        )

    def encode(texts: list[str]) -> np.ndarray:
        with _blamed(f"{where}: the model {model} failed"):
            vectors = np.asarray(loaded.encode(texts, batch_size=_BATCH, show_progress_bar=False), np.float32)
            if not np.isfinite(vectors).all():
                raise ValueError("its vectors hold NaN or infinity")
        return vectors

    return encode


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

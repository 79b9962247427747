"""The sentence model that a feature gets, and the prompt that its card asks for."""

import re
from collections.abc import Iterable

from coldray.ingest.embedding.revisions import is_folder
from coldray.utils.extras import require_extra

_OWN = "sentence-transformers/"
ENGLISH, MULTILINGUAL = f"{_OWN}all-MiniLM-L6-v2", f"{_OWN}paraphrase-multilingual-MiniLM-L12-v2"
# By a pattern of the model's name: the prompt for texts that are compared with their like.
_PROMPTS = {r"(?i)(^|/)(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?$": "query: "}
_GROUPS, _TEXTS_IN_A_GROUP, _CHARACTERS, _MOST_FOREIGN = 20, 10, 300, 0.15


def default_model(texts: Iterable[str], where: str) -> str:
    """The multilingual model, unless nearly all the texts are English."""
    require_extra("text", where)
    from py3langid import classify

    # A title is too short to tell by itself. Sorting puts those of one script together.
    distinct = sorted(set(texts) - {""})
    sample = [text[:_CHARACTERS] for text in distinct[:: max(len(distinct) // (_GROUPS * _TEXTS_IN_A_GROUP), 1)]]
    groups = [sample[start : start + _TEXTS_IN_A_GROUP] for start in range(0, len(sample), _TEXTS_IN_A_GROUP)]
    foreign = sum(classify(" ".join(group).lower())[0] != "en" for group in groups)
    return MULTILINGUAL if foreign > _MOST_FOREIGN * len(groups) else ENGLISH


def full_name(model: str, where: str) -> str:
    """The name on the hub that sentence-transformers takes a bare name for."""
    if "/" in model or is_folder(model):
        return model
    require_extra("text", where)
    from sentence_transformers.util.misc import ORIGINAL_TRANSFORMER_MODELS

    return model if model.lower() in ORIGINAL_TRANSFORMER_MODELS else _OWN + model


def usual_prompt(model: str) -> str | None:
    return next((prompt for pattern, prompt in _PROMPTS.items() if re.search(pattern, model)), None)

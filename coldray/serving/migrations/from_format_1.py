"""The migration of models from format 1, which release 0.2.0 wrote, to format 2."""

import re
from collections.abc import Iterable
from typing import Any

from coldray.data.tokens import folded

_CUT_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]{2,}")


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    fields = dict(node["fields"])
    match node["class"]:
        case "model":
            fields["reading"] = {"dict": [pair for pair in fields["reading"]["dict"] if pair[0] != "whole_words"]}
            fields["rankers"] = fields.pop("lister")
        case "words":
            fields["tokenize"] = {"function": "whole words" if fields.pop("whole") else "cut words"}
        case "encoder":
            fields["dtype"] = "float64"
    return node | {"fields": fields}


def cut_words(texts: Iterable[str]) -> list[list[str]]:
    """The tokeniser of models that were fitted with `whole_words: false`, in which a combining mark ends a word."""
    return [_CUT_WORD.findall(folded(text)) for text in texts]

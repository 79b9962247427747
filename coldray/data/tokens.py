"""The tokens of text and labels. scikit-learn's tokeniser cuts Hindi at each vowel sign, and never cuts Chinese."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

# Japanese, Chinese, Thai, Lao, Burmese and Khmer put no spaces between words, so each letter with its marks is a token.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_JOINER = "\u200d"


def folded(text: str) -> str:
    """Text without what people type differently: letter case, full-width forms, and a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def labels_of(rows: Iterable[Iterable[str]]) -> list[list[str]]:
    """Each row's distinct labels, folded."""
    fold = cache(folded)
    return [list(set(map(fold, row))) for row in rows]


def words_of(texts: Iterable[str]) -> list[list[str]]:
    """Each text's words of two or more characters, folded."""
    texts = [folded(text) for text in texts]
    # To `re`, the vowel signs of Hindi or Tamil are no part of a word, and it has no class for them.
    marks = _JOINER + "".join(filter(_is_mark, set().union(*texts)))
    letter = rf"[^\W{_UNSPACED}]"
    word = re.compile(rf"[{_UNSPACED}][{marks}]*|{letter}(?:{letter}|[{marks}])+")
    return [word.findall(text) for text in texts]


def _is_mark(character: str) -> bool:
    return unicodedata.category(character) in ("Mn", "Mc") and "VARIATION" not in unicodedata.name(character, "")

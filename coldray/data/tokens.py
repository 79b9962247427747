"""The tokens of text and labels. scikit-learn's tokeniser cuts Hindi at each vowel sign, and never cuts Chinese."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

# Japanese, Chinese, Thai, Lao, Burmese and Khmer put no spaces between words.
_UNSPACED = r"\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\U00020000-\U0003134f\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
# Korean has spaces, but joins its particles to its words.
_HANGUL = r"\uac00-\ud7a3"
_JOINER = "\u200d"
# What writers may leave out, or capitals lose: the dots of Turkish i and Russian ё, Greek accents, and the vowel points
# of Hebrew and Arabic.
_OPTIONAL = str.maketrans("ıёάέήίόύώ", "iеαεηιουω") | dict.fromkeys(
    [*range(0x591, 0x5BE), *range(0x64B, 0x653), 0x5BF, 0x5C1, 0x5C2, 0x640]
)


def folded(text: str) -> str:
    """Text without what people type differently: letter case, full-width forms, optional marks, a closing full stop."""
    text = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
    return text if text.isascii() else text.replace("i\u0307", "i").translate(_OPTIONAL)


def labels_of(rows: Iterable[Iterable[str]]) -> list[list[str]]:
    """Each row's distinct labels, folded."""
    fold = cache(folded)
    return [list(set(map(fold, row))) for row in rows]


def words_of(texts: Iterable[str]) -> list[list[str]]:
    """Each text's words of two or more characters, folded.

    Without spaces, each letter is one, and each two in a row.
    """
    texts = [folded(text) for text in texts]
    # To `re`, the vowel signs of Hindi or Tamil are no part of a word, and it has no class for them.
    marks = _JOINER + "".join(filter(_is_mark, set().union(*texts)))
    letter = rf"[^\W{_UNSPACED}]"
    word = re.compile(rf"[{_UNSPACED}][{marks}]*|{letter}(?:{letter}|[{marks}])+")
    unit = rf"[{_UNSPACED}{_HANGUL}][{marks}]*+"
    pair = re.compile(rf"(?=({unit}{unit}))(?![{marks}])")
    return [word.findall(text) + ([] if text.isascii() else pair.findall(text)) for text in texts]


def _is_mark(character: str) -> bool:
    return unicodedata.category(character) in ("Mn", "Mc") and "VARIATION" not in unicodedata.name(character, "")

"""Text as words. scikit-learn's tokeniser cuts Hindi at each vowel sign, and takes a Chinese sentence for one word."""

import re
import unicodedata
from collections.abc import Iterable

# These scripts put no spaces between words, so each of their letters, with its marks, is a token.
_CHINESE_AND_JAPANESE = r"\u3040-\u30ff\u3400-\u9fff"
_THAI_LAO_BURMESE_AND_KHMER = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_JOINER = "\u200d"


def folded(text: str) -> str:
    """Text without what people type differently: letter case, full-width forms, and a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def words_of(texts: Iterable[str], *, whole: bool = True) -> list[list[str]]:
    """Each text's words of two or more characters, folded. Unless `whole`, a combining mark ends a word."""
    texts = [folded(text) for text in texts]
    if not whole:
        word = re.compile(rf"[{_CHINESE_AND_JAPANESE}]|[^\W{_CHINESE_AND_JAPANESE}]{{2,}}")
    else:
        # To `re`, the vowel signs of Hindi or Tamil are no part of a word, and it has no class for them.
        marks = _JOINER + "".join(filter(_is_mark, set().union(*texts)))
        unspaced = _CHINESE_AND_JAPANESE + _THAI_LAO_BURMESE_AND_KHMER
        letter = rf"[^\W{unspaced}]"
        word = re.compile(rf"[{unspaced}][{marks}]*|{letter}(?:{letter}|[{marks}])+")
    return [word.findall(text) for text in texts]


def _is_mark(character: str) -> bool:
    return unicodedata.category(character) in ("Mn", "Mc") and "VARIATION" not in unicodedata.name(character, "")

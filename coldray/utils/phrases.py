"""Small parts of sentences."""

import unicodedata
from collections.abc import Sequence

# Control codes, marks that reorder or hide text, halves of characters, and other line breaks.
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
# Persian, the scripts of India and emoji need the two joiners.
_KEPT = "\n\u200c\u200d"


def visible(text: str) -> str:
    """Text for a terminal: what would act on it, and not be shown, is written as its escape."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSEEN and c not in _KEPT else c for c in text)


def plural(count: float, noun: str) -> str:
    """A count with its noun, such as "1 seed" or "1,000 seeds"."""
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def per_cent(chance: float) -> str:
    """A chance in words, which never claim certainty."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def listed(words: Sequence[str], last: str = "and") -> str:
    """Words as a list in prose, such as "a, b and c"."""
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]

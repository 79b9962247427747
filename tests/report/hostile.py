"""Text that HTML, SVG, mathtext, LaTeX or Markdown would read as markup, and plug-ins that misbehave."""

from dataclasses import dataclass

import coldray

SCRIPT = "<script>alert(1)</script>"
CATEGORIES = [SCRIPT, "=1+1", r"$\nonsense$ _ & %", "科幻电影", "very long " * 40 + "category", "a\x07bell"]
LABELS = ["<img src=x onerror=alert(1)>", r"[a]_ & % $\x$ #{~^}", "*a* | `b` _c_ 近邻", "W" * 200]
REASON = "</code><script>alert(2)</script>"


@dataclass(frozen=True)
class Broken:
    def fit(self, train, rng):
        raise ValueError(REASON)


@dataclass(frozen=True)
class Tainted:
    contaminated = True
    has_factors = False

    def fit(self, warm, rng):
        return coldray.Scores.product(warm.interactions, warm.interactions.T @ warm.interactions)

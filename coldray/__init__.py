"""Which item cold-start method to ship, and how sure that is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coldray.analysis.overall import Comparison
    from coldray.analysis.verdict import Verdict
    from coldray.api.checkups import Checkup, check
    from coldray.api.comparisons import Studies, compare
    from coldray.api.datasets import fetch
    from coldray.api.replays import ReplayResult, replay
    from coldray.api.results import Results
    from coldray.api.studies import evaluate, fit, load, run
    from coldray.core.content import Content
    from coldray.core.needs import Needs
    from coldray.core.scores import Scores
    from coldray.core.training import Size, Training, Transfer, Validation, Warm
    from coldray.core.visits import Visit
    from coldray.data.synthetic import synthetic
    from coldray.errors import InputError, Unsupported
    from coldray.linalg.neighbour_search import nearest
    from coldray.serving.live_model import Explanation
    from coldray.serving.model import Model, load_model
    from coldray.serving.vectors import Vectors

__version__ = "0.3.0"
__all__ = [
    "Checkup",
    "Comparison",
    "Content",
    "Explanation",
    "InputError",
    "Model",
    "Needs",
    "ReplayResult",
    "Results",
    "Scores",
    "Size",
    "Studies",
    "Training",
    "Transfer",
    "Unsupported",
    "Validation",
    "Vectors",
    "Verdict",
    "Visit",
    "Warm",
    "check",
    "compare",
    "evaluate",
    "fetch",
    "fit",
    "load",
    "load_model",
    "nearest",
    "replay",
    "run",
    "synthetic",
]

# Names load on first use, so that `coldray --help` and Ray's workers import only what they need.
_HOMES = {
    "analysis.overall": ("Comparison",),
    "analysis.verdict": ("Verdict",),
    "api.checkups": ("Checkup", "check"),
    "api.comparisons": ("Studies", "compare"),
    "api.datasets": ("fetch",),
    "serving.model": ("Model", "load_model"),
    "api.replays": ("ReplayResult", "replay"),
    "serving.live_model": ("Explanation",),
    "api.results": ("Results",),
    "api.studies": ("evaluate", "fit", "load", "run"),
    "core.content": ("Content",),
    "core.needs": ("Needs",),
    "core.scores": ("Scores",),
    "core.training": ("Size", "Training", "Transfer", "Validation", "Warm"),
    "core.visits": ("Visit",),
    "data.synthetic": ("synthetic",),
    "errors": ("InputError", "Unsupported"),
    "linalg.neighbour_search": ("nearest",),
    "serving.vectors": ("Vectors",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"coldray.{module}"), name)
    raise AttributeError(f"module 'coldray' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

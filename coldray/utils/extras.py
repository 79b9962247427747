"""Optional parts of coldray, whose heavy dependencies the plain install leaves out."""

from importlib.util import find_spec

from coldray.errors import InputError

# The module that each extra installs.
EXTRAS = {"neural": "torch", "text": "sentence_transformers", "index": "faiss", "serve": "fastapi"}
_TORCH = "\nIt brings torch. Without a GPU, first install its far smaller CPU build: see pytorch.org."


def has_extra(extra: str) -> bool:
    """Whether an extra is installed. Nothing is imported to find that out."""
    return find_spec(EXTRAS[extra]) is not None


def require_extra(extra: str, what: str) -> None:
    """Refuse `what` where its extra is missing, with the line that installs it."""
    if not has_extra(extra):
        note = _TORCH if extra in ("neural", "text") else ""
        raise InputError(
            f"{what} needs the extra `{extra}`, and {EXTRAS[extra]} is not installed. "
            f'To add it to this install, run: pip install "coldray[{extra}]"{note}'
        )

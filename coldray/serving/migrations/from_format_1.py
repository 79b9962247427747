"""The migration of models from format 1, which release 0.2.0 wrote, to format 2."""

from typing import Any


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    return node

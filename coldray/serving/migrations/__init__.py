"""The chain of migrations that brings the tree of an earlier model up to the present format, in memory."""

from collections.abc import Callable
from typing import Any

from coldray.serving.migrations import from_format_1

# Each takes the node of a tagged object of its format, and gives that of the next format.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: from_format_1.migrate}
MODEL_FORMAT = max(MIGRATIONS) + 1


def migrated(tree: Any, version: int) -> Any:
    """The tree of a model of format `version`, as the present format has it."""
    if isinstance(tree, list):
        return [migrated(part, version) for part in tree]
    if not isinstance(tree, dict):
        return tree
    node = {key: migrated(part, version) for key, part in tree.items()}
    if isinstance(node.get("class"), str) and "fields" in node:
        for step in range(version, MODEL_FORMAT):
            node = MIGRATIONS[step](node)
    return node

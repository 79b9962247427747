"""What import-linter cannot hold of the source's structure."""

import ast
from collections import Counter
from pathlib import Path

import coldray


def test_no_two_classes_have_one_name():
    trees = (ast.parse(file.read_text()) for file in Path(coldray.__file__).parent.rglob("*.py"))
    names = Counter(
        node.name.lstrip("_") for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []

"""Write docs/api.md from the docstrings and signatures of the public names: python docs/build_api.py

It reads the source and imports none of it, so a signature appears as it is written, on any version of Python.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

DOCS = Path(__file__).parent
PAGE = DOCS / "api.md"

# Each section's names, as `module:name`. A class shows all its public members, or only those listed after it.
SECTIONS = {
    "Running a study": [
        "api.checkups:check",
        "api.checkups:Checkup",
        "api.studies:evaluate",
        "api.studies:run",
        "api.studies:load",
        "api.datasets:fetch",
        "data.synthetic:synthetic",
    ],
    "Reading results": [
        "api.results:Results",
        "analysis.verdict:Verdict",
        "scenarios.launch.verdict:LaunchVerdict",
        "scenarios.warmup.findings:WarmupVerdict",
        "analysis.overall:Comparison",
        "api.comparisons:compare",
        "api.comparisons:Studies",
    ],
    "Serving": [
        "api.studies:fit",
        "serving.model:load_model",
        "serving.model:Model",
        "serving.live_model:Explanation",
        "serving.vectors:Vectors",
        "api.replays:replay",
        "api.replays:ReplayResult",
        "analysis.stats.ab_test:AbTest",
        "server.app:create_app",
    ],
    "Writing a plug-in": [
        "core.training:Training warm final scores factors validation validation_if_any",
        "core.training:Warm weights content ages users interactions popularity",
        "core.training:Validation",
        "core.training:Transfer",
        "core.content:Content blocks categories features cosine take",
        "core.scores:Scores product blockwise shape block mix by_visit",
        "core.visits:Visit",
        "linalg.neighbour_search:nearest",
        "core.needs:Needs cpus gpus memory optional_gpus",
        "core.training:Size",
        "testing:check_method",
        "testing:check_donor",
    ],
    "Errors": ["errors:InputError", "errors:Unsupported"],
}
# The classes that show an internal base's members as their own.
INTERNAL_BASES = {"Model": "serving.live_model:LiveModel"}

OPENING = """\
<!-- Built from the docstrings by docs/build_api.py. Edit those, and run it again. -->

# Python API

Import each name from `coldray`, except `check_method` and `check_donor` from `coldray.testing`, and `create_app` from
`coldray.server`. A scenario's verdict and `AbTest` need no import.

```python
import coldray

launch = coldray.evaluate("ratings.csv", "movies.csv", scenario="launch")
print(launch.verdict)
print(launch.fit().recommend("1", top=3))
```"""


def page() -> str:
    contents = [
        f"- {title}: " + ", ".join(f"[`{name}`](#{name.lower()})" for name in map(name_of, entries))
        for title, entries in SECTIONS.items()
    ]
    parts = [OPENING, "\n".join(contents)]
    for title, entries in SECTIONS.items():
        parts += [f"## {title}", *(part for entry in entries for part in _described(entry))]
    return "\n\n".join(parts) + "\n"


def name_of(entry: str) -> str:
    return entry.split()[0].partition(":")[2]


def _definition(entry: str) -> list[ast.stmt]:
    """The statement that defines a name, and all that follow it in its module."""
    source = DOCS.parent / "coldray" / f"{entry.partition(':')[0].replace('.', '/')}.py"
    body = ast.parse(source.read_text(encoding="utf-8")).body
    return body[[_defined_by(node) for node in body].index(name_of(entry)) :]


def _described(entry: str) -> Iterator[str]:
    name, members, (node, *following) = name_of(entry), entry.split()[1:], _definition(entry)
    if name in INTERNAL_BASES:
        node.body[1:1], node.bases = _definition(INTERNAL_BASES[name])[0].body[1:], []
    yield f"### `{name}`"
    match node:
        case ast.FunctionDef():
            yield from (_code(_signature(node)), _docstring(node))
        case ast.ClassDef():
            yield from _class(node, members)
        case _:
            # An alias, whose docstring is the string that follows it.
            yield from (_code(ast.unparse(node)), ast.literal_eval(following[0].value))


def _class(node: ast.ClassDef, members: list[str]) -> Iterator[str]:
    defined = {name: one for one in node.body if (name := _defined_by(one)) and not name.startswith("_")}
    shown = [defined[name] for name in members or defined]
    bases = ", ".join(name for name in map(ast.unparse, node.bases) if name != "ABC")
    fields = [f"    {one.target.id}: {_type(one.annotation)}" for one in shown if isinstance(one, ast.AnnAssign)]
    if bases or fields:
        yield _code("\n".join([f"class {node.name}" + f"({bases})" * bool(bases) + ":" * bool(fields), *fields]))
    yield _docstring(node)
    for method in (one for one in shown if isinstance(one, ast.FunctionDef)):
        yield from (f"#### `{node.name}.{method.name}`", _code(_signature(method)), _docstring(method))


def _defined_by(node: ast.stmt) -> str | None:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def _signature(node: ast.FunctionDef) -> str:
    """With the arguments' names and defaults. Their annotations are mostly private aliases, and are left out."""
    returns = _type(node.returns)
    if any(ast.unparse(one).endswith("property") for one in node.decorator_list):
        return f"{node.name}: {returns}"
    for argument in (one for one in ast.walk(node.args) if isinstance(one, ast.arg)):
        argument.annotation = None
    arguments = re.sub(r"^self(, |$)", "", ast.unparse(node.args))
    return textwrap.fill(f"{node.name}({arguments}) -> {returns}", 88, subsequent_indent="    ")


def _type(annotation: ast.expr) -> str:
    return ast.unparse(annotation).replace("'", "")


def _docstring(node: ast.FunctionDef | ast.ClassDef) -> str:
    if not (text := ast.get_docstring(node)):
        raise ValueError(f"{node.name} is public, and has no docstring")
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)


def _code(text: str) -> str:
    # A block that is marked as Python would be run by the tests, and formatted by ruff.
    return f"```text\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

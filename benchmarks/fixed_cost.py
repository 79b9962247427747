"""Where the seconds of a small default run go. Run it twice, so that nothing is left to compile.

python benchmarks/fixed_cost.py
"""

import importlib
import tempfile
import time
from itertools import pairwise
from pathlib import Path

marks = {"": time.perf_counter()}


def mark_after(owner, name, part):
    """The first call of a function ends a part."""
    function = getattr(owner, name)

    def marked(*arguments, **options):
        result = function(*arguments, **options)
        marks.setdefault(part, time.perf_counter())
        return result

    setattr(owner, name, marked)


studies, dispatch = map(importlib.import_module, ("coldray.api.studies", "coldray.execution.ray.dispatch"))
marks["imports"] = time.perf_counter()
with tempfile.TemporaryDirectory() as folder:
    tables = importlib.import_module("harness").write_synthetic(Path(folder), 943, 1_700, 100_000)
    marks["making up the data"] = time.perf_counter()
    mark_after(studies, "describe_plan", "reading, planning and the audit")
    mark_after(dispatch.Dispatcher, "__init__", "starting Ray")
    mark_after(dispatch.Dispatcher, "_finish", "the workers' imports, and the first trial")
    mark_after(dispatch.ray, "kill", "all other trials, donors and cells")
    mark_after(studies, "_compute", "stopping Ray")
    mark_after(studies, "write_outputs", "tables and the report")
    studies.evaluate(*tables, out=f"{folder}/out", quiet=True)
for (_, start), (part, stop) in pairwise(marks.items()):
    print(f"{stop - start:5.1f} s  {part}")

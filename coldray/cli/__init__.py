"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

from coldray.cli.group import main
from coldray.cli.inspecting import check, fetch, list_built_ins, splits
from coldray.cli.running import compare, demo, launch, report, run, warmup
from coldray.cli.serving import fit, predict, vectors
from coldray.cli.setting_up import completion, schema

__all__ = [
    "check",
    "compare",
    "completion",
    "demo",
    "fetch",
    "fit",
    "launch",
    "list_built_ins",
    "main",
    "predict",
    "report",
    "run",
    "schema",
    "splits",
    "vectors",
    "warmup",
]

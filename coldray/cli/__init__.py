"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

from coldray.cli.group import main
from coldray.cli.input_commands import check, fetch, list_built_ins, splits
from coldray.cli.model_commands import fit, predict, vectors
from coldray.cli.shell_commands import completion, schema
from coldray.cli.study_commands import compare, demo, launch, report, run, warmup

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

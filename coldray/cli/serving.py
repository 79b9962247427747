"""The commands that put a method to use."""

from typing import Any

import click

from coldray.cli.group import main, tell
from coldray.cli.options import as_settings


@main.command()
@click.argument("folder", metavar="DIR")
@click.argument("new_items")
@click.option("--out", required=True, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--method", metavar="NAME", help="The entry to refit.  [default: the verdict's choice]")
@click.option("--top", default=100, show_default=True, metavar="N", help="Rows per item, or per user.")
@click.option("--by", type=click.Choice(["item", "user"]), default="item", show_default=True, help="Whose top.")
@click.option("--interactions", metavar="FILE", help="Refit on this table, in place of the study's.")
@click.option("--items", metavar="FILE", help="Likewise for the items.")
def predict(folder: str, new_items: str, out: str, **options: Any) -> None:
    """Refit the verdict's choice on all data, and rank for new items."""
    from coldray.api.studies import load

    results = load(folder)
    results.predict(new_items, out=out, **as_settings(options))
    tell(f"Wrote {out}, with {options['method'] or results.verdict.best} refitted on all data.")

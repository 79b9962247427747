"""CSV in which users' text stays text."""

import re
from collections.abc import Iterable

import pandas as pd

# After a sign or an @, letters and digits alone can call nothing. Ids such as -1216aB must come back as they went.
_FORMULA = re.compile(r"[=\t\r]|[@+-](?![\w.-]*\Z)")


def formulas(values: Iterable[object]) -> list[str]:
    """The texts among these values that a spreadsheet would run."""
    return [value for value in values if isinstance(value, str) and _FORMULA.match(value)]


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A table with an apostrophe before each text that a spreadsheet would run as a formula."""
    changed = {}
    for name in table.select_dtypes(exclude=["number", "bool"]):
        # As text, since a grid's values may be lists.
        texts = table[name].astype(str)
        if found := formulas(texts.unique()):
            changed[name] = table[name].where(~texts.isin(found), "'" + texts)
    return table.assign(**changed)


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    return inert(table).to_csv(index=False, header=header, lineterminator="\n")

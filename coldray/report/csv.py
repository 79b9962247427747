"""CSV in which users' text stays text."""

import pandas as pd

_FORMULA = r"[=@\t\r]|[+-](?![\d.]+$)"


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A table with an apostrophe before each text that a spreadsheet would run as a formula."""
    changed = {}
    for name in table.select_dtypes(exclude=["number", "bool"]):
        texts = pd.Series([value for value in table[name].unique() if isinstance(value, str)], dtype=object)
        if len(formulas := texts[texts.str.match(_FORMULA)]):
            changed[name] = table[name].where(~table[name].isin(formulas), "'" + table[name].astype(str))
    return table.assign(**changed)


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    return inert(table).to_csv(index=False, header=header, lineterminator="\n")

"""What `coldray replay` prints."""

import pandas as pd
from rich.console import Console

from coldray.report.terminal.console import say, show, table, text
from coldray.report.views.formats import interval, number, p_value


def print_replay(out: Console, scope: str, results: pd.DataFrame, sentence: str) -> None:
    board = table("model or rule", "mean", "first's gain", "95% interval", "p")
    for row in results.itertuples():
        gain = (
            ["", ""] if pd.isna(row.gain) else [number(row.gain, "+.4f"), interval(row.gain_low, row.gain_high, "+.3f")]
        )
        cells = row.name, number(row.mean), *gain, "" if pd.isna(row.p_adjusted) else p_value(row.p_adjusted)
        board.add_row(*(text(cell.replace("−", "-")) for cell in cells))
    say(out, scope)
    show(out, board)
    say(out, sentence, "bold")

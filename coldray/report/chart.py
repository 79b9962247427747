"""The frame that all figures share: a legend, one pair of axes and footnotes, in a column of fixed width."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from coldray.components.component import CONTAMINATED
from coldray.report.colours import GREY, INK, PALE, SHADE
from coldray.report.standings import Standings
from coldray.report.wording import shorten

# Sizes are in points. The width is a paper's column, and keeps text at 10 px or more on a phone.
_WIDTH, _FONT, _LINE, _LEADING, _EDGE = 280, 8, 12, 9.5, 3
_PLOT_HEIGHT, _Y_AXIS, _X_AXIS, _RIGHT, _LABEL_WIDTH = 150, 44, 30, 15, 130
_STYLE = {
    "font.size": _FONT,
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "grid.linewidth": 0.5,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "figure.dpi": 150,
    "savefig.dpi": 300,
    # Text stays text, so the viewer's fonts draw any script, and files are small.
    "svg.fonttype": "none",
    "svg.hashsalt": "coldray",
}


@contextmanager
def _any_script() -> Iterator[None]:
    """Matplotlib's font lacks many scripts, and warns of each character every time that it is measured."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


@contextmanager
def styled() -> Iterator[None]:
    """The style that figures are built in, whatever the user's own is."""
    with matplotlib.style.context(["default", _STYLE]), _any_script():
        yield


class Chart(Figure):
    """A figure that a notebook displays without pyplot."""

    def draw(self, renderer: Any) -> None:
        with _any_script():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with _any_script():
            return super().get_tightbbox(*args, **kwargs)

    def render(self, kind: str, dpi: int | None = None) -> bytes:
        """The bytes of an `svg` or `png` file, which are the same on every run."""
        undated = dict.fromkeys(("Date", "Creator", "Format", "Type")) if kind == "svg" else None
        with styled():
            self.savefig(buffer := io.BytesIO(), format=kind, dpi=dpi, metadata=undated)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.render("png", int(self.dpi))


class Frame:
    """Lays a figure out from measured text, which is several times faster than a layout engine.

    With `rows`, row i is at y = i from the top, and is `row_height` points high.
    Without them, `y_axis` is the width of that axis.
    """

    def __init__(
        self, standings: Standings, rows: Sequence[str] = (), row_height: float = _LINE, y_axis: float = _Y_AXIS
    ) -> None:
        self._standings, self._rows, self._y_axis = standings, rows, y_axis
        self._height = len(rows) * row_height if rows else _PLOT_HEIGHT
        self._chart = Chart()
        self.axes: Axes = self._chart.add_axes((0, 0, 1, 1))
        self.axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        self.axes.grid(axis="x" if rows else "y")
        if rows:
            self.axes.set(yticks=[], ylim=(len(rows) - 0.5, -0.5))
            self.axes.spines["left"].set_visible(False)
            stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(0, len(rows), 2)]
            shade = PolyCollection(stripes, color=SHADE, lw=0, zorder=0, transform=self.axes.get_yaxis_transform())
            self.axes.add_collection(shade, autolim=False)
        else:
            self.axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))

    def finish(self, x_label: str, legend: Sequence[Artist], note: str = "", *, among: bool = True) -> Chart:
        chart, labels = self._chart, [str(handle.get_label()) for handle in legend]
        notes = [note] * bool(note) + ["Synthetic data"] * self._standings.manifest.synthetic
        notes += [f"Ranked {self._standings.reduction.cells.among}"] * among
        if any(label.startswith("‡") for label in [*self._rows, *labels, note]):
            notes.append("‡ Contaminated: it saw the test items")
        columns = next((n for n in (5, 4, 3, 2) if _legend_width(labels, n) <= _WIDTH), 1)
        left = 1.03 * _widest(self._rows) + 3 * _EDGE if self._rows else self._y_axis
        top, bottom = -(-len(legend) // columns) * _LINE + 4 * _EDGE, _X_AXIS + len(notes) * _LINE
        height = top + self._height + bottom
        chart.set_size_inches(_WIDTH / 72, height / 72)
        self.axes.set_position((left / _WIDTH, bottom / height, 1 - (left + _RIGHT) / _WIDTH, self._height / height))

        def write(x: float, y: float, text: str, **style: Any) -> None:
            chart.text(x / _WIDTH, y / height, text, va="center_baseline", **style)

        step = self._height / max(len(self._rows), 1)
        for place, label in enumerate(self._rows):
            # Line by line, since an SVG keeps only single lines aligned in another font.
            lines = label.split("\n")
            first = height - top - (place + 0.5) * step + (len(lines) - 1) * _LEADING / 2
            for index, line in enumerate(lines):
                write(left - 2 * _EDGE, first - index * _LEADING, line, ha="right", color=GREY if index else INK)
        middle = min((left + _WIDTH - _RIGHT) / 2, _WIDTH - _EDGE - _widest([x_label]) / 2)
        write(middle, bottom - _X_AXIS + _FONT, x_label, ha="center")
        for place, line in enumerate(reversed(notes)):
            write(_EDGE, (place + 0.5) * _LINE, line, color=GREY)
        # A label that starts with an underscore would be left out, so the texts are set afterwards.
        shown = chart.legend(
            legend,
            [""] * len(legend),
            loc="upper left",
            ncols=columns,
            frameon=False,
            borderaxespad=0.2,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=1.2,
            labelspacing=0.45,
        )
        for text, label in zip(shown.get_texts(), labels, strict=True):
            text.set_text(label)
        return chart


def entry_label(standings: Standings, entry: int, width: float = _LABEL_WIDTH) -> str:
    """An entry's name in about `width` points. Its donor, its method and the mark of contamination all stay."""
    name = standings.names[entry]
    donor, slash, method = name.replace(CONTAMINATED, "").rpartition("/")
    donor = fitted(donor, max(width - _widest([method]), width / 2)) + slash
    mark = "‡ " if standings.manifest.entries[entry].contaminated else ""
    return mark + donor + fitted(method, width - _widest([donor.removesuffix("/")]))


def fitted(text: str, width: float) -> str:
    """The most of a text that fits in `width` points."""
    tries = (shorten(text, columns) for columns in range(int(2 * width / _FONT), 0, -1))
    return next((short for short in tries if _widest([short]) <= width), "…")


def _legend_width(labels: Sequence[str], columns: int) -> float:
    split = np.array_split(np.array(labels, object), columns)
    return sum(_widest(list(column)) + 3.3 * _FONT for column in split if len(column))


def _widest(labels: Sequence[str]) -> float:
    return max((_width(line) for label in labels for line in label.splitlines()), default=0)


@lru_cache(maxsize=4096)
def _width(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, FontProperties(), False)[0]

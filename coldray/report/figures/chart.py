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
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from coldray.plugins.component import CONTAMINATED
from coldray.report.figures.colours import GREY, INK, PALE, SHADE
from coldray.report.views.formats import shorten
from coldray.report.views.standings import Standings

# Sizes are in points. The width is a paper's column, and keeps text at 11 px on a phone of 360.
_WIDTH, _FONT, _LINE, _LEADING, _EDGE = 280, 9, 13, 10.5, 4
_PLOT_HEIGHT, _X_AXIS, _LABEL_WIDTH = 150, 48, 140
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
    "ytick.minor.size": 0,
    "ytick.minor.pad": 3.5,
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "legend.handlelength": 2.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.45,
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
    """One pair of axes, which matplotlib's layout engine fits between a legend and footnotes.

    With `rows`, row i is at y = i from the top, and is about `row_height` points high. A label may have a second line.
    """

    def __init__(self, standings: Standings, rows: Sequence[str] = (), row_height: float = _LINE) -> None:
        self._standings, self._rows = standings, rows
        self._height = len(rows) * row_height if rows else _PLOT_HEIGHT
        self._chart = Chart()
        self.axes: Axes = self._chart.add_subplot()
        self.axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        self.axes.grid(axis="x" if rows else "y")
        if rows:
            self._label_rows(_LEADING / row_height)
        else:
            self.axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))

    def _label_rows(self, leading: float) -> None:
        """A tick for each line, since an SVG keeps only single lines aligned in the viewer's font."""
        axes, labels = self.axes, [label.split("\n") for label in self._rows]
        axes.set_yticks([y - leading * (len(own) - 1) / 2 for y, own in enumerate(labels)], [own[0] for own in labels])
        second = {y + leading / 2: own[1] for y, own in enumerate(labels) if own[1:]}
        axes.set_yticks(list(second), list(second.values()), minor=True, color=GREY)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.spines["left"].set_visible(False)
        stripes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(0, len(labels), 2)]
        shade = PolyCollection(stripes, color=SHADE, lw=0, zorder=0, transform=axes.get_yaxis_transform())
        axes.add_collection(shade, autolim=False)

    def finish(self, x_label: str, legend: Sequence[Artist], note: str = "", *, among: bool = True) -> Chart:
        chart, labels = self._chart, [str(handle.get_label()) for handle in legend]
        notes = [note] if note else []
        if self._standings.manifest.synthetic:
            notes.append("Synthetic data")
        if among:
            notes.append(f"Ranked {self._standings.reduction.cells.among}")
        if any(label.startswith("‡") for label in [*self._rows, *labels, note]):
            notes.append("‡ Contaminated: it saw the test items")
        # The engine fits the axes into a given size. It neither grows a figure nor wraps a legend.
        columns = next((n for n in (5, 4, 3, 2) if _legend_width(labels, n) <= _WIDTH), 1)
        lines = -(-len(legend) // columns) + len(notes)
        chart.set_size_inches(_WIDTH / 72, (self._height + _X_AXIS + lines * _LINE) / 72)
        # The engine ignores this label's width, and at the right it can run on under the rows' labels.
        self.axes.set_xlabel(x_label, loc="right")
        if notes:
            chart.supxlabel("\n".join(notes), x=0.01, ha="left", color=GREY, size=_FONT, linespacing=1.4)
        if legend:
            # A label that starts with an underscore would be left out, so the texts are set afterwards.
            shown = chart.legend(legend, [""] * len(legend), loc="outside upper left", ncols=columns)
            for text, label in zip(shown.get_texts(), labels, strict=True):
                text.set_text(label)
        # Once, in our style, and not again at every drawing.
        ConstrainedLayoutEngine(w_pad=_EDGE / 72, h_pad=_EDGE / 72, rect=(0, 0, 0.985, 1)).execute(chart)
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
    return sum(_widest(list(column)) + 3.9 * _FONT for column in split if len(column))


def _widest(labels: Sequence[str]) -> float:
    return max((_width(line) for label in labels for line in label.splitlines()), default=0)


@lru_cache(maxsize=4096)
def _width(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, FontProperties(), False)[0]

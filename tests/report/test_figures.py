import io
import re
import subprocess
import sys
from collections import defaultdict
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

import coldray
from coldray.report.figures.catalogue import draw_all
from coldray.report.figures.colours import BLUE, GREY, INK, SILVER
from coldray.report.views.standings import Standings
from tests.report.usual import FIGURES
from tests.support import SMALL_ALS, quick

pytestmark = [pytest.mark.figures, pytest.mark.filterwarnings("error::UserWarning")]


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def line(figure, label):
    return next(line for line in figure.axes[0].lines if line.get_label().startswith(label))


def assert_legible(figure):
    """No text that is drawn leaves the figure or touches another."""
    renderer, axes = FigureCanvasAgg(figure).get_renderer(), figure.axes[0]
    figure.draw(renderer)
    shown = [
        *figure.texts,
        *(text for legend in figure.legends for text in legend.get_texts()),
        axes.xaxis.label,
        axes.yaxis.label,
    ]
    for axis in (axes.xaxis, axes.yaxis):
        low, high = sorted(axis.get_view_interval())
        ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
        shown += [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]
    boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-2)) for text in shown if text.get_text()]
    for place, (text, box) in enumerate(boxes):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
        assert not [other for other, its in boxes[:place] if box.overlaps(its)], text


def test_every_figure_is_legible(charts):
    for figure in charts.values():
        assert_legible(figure)


def test_a_figure_says_that_its_data_is_synthetic(ordinary):
    figure = ordinary[0].plot()
    assert isinstance(figure, Figure) and "Synthetic data" in figure.get_supxlabel()


def test_the_forest_plot_shows_the_summarys_gains_and_intervals(ordinary):
    results = ordinary[0]
    summary, axes = results.summary("auc").sort_values("gain", ascending=False), results.plot(metric="auc").axes[0]
    points = np.vstack([line.get_xydata() for line in axes.lines[1:]])
    bars = np.array([bar for bars in axes.collections[1:] for bar in bars.get_segments()])
    np.testing.assert_allclose(points[points[:, 1].argsort(), 0], summary["gain"], atol=1e-6)
    np.testing.assert_allclose(bars[bars[:, 0, 1].argsort(), :, 0], summary[["gain_low", "gain_high"]], atol=1e-6)


@pytest.fixture(scope="module", params=["cold", "warmup", "launch"])
def charts(request, ordinary, studies):
    """All the figures of one page."""
    results = ordinary[0] if request.param == "cold" else studies(request.param, "proven")[0]
    return draw_all(Standings(results._reduction))


def test_a_colour_or_a_marker_has_one_meaning_on_a_page(charts):
    meanings = defaultdict(set)
    for legend in (legend for chart in charts.values() for legend in chart.legends):
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
            meaning = re.sub(r".*\((chosen|baseline)\)", r"\1", text.get_text())
            colour = to_hex(handle.get_facecolor() if isinstance(handle, Patch) else handle.get_color())
            if colour not in (INK, GREY, SILVER):
                meanings[colour].add(meaning)
            if isinstance(handle, Line2D) and handle.get_marker() not in ("None", "|"):
                meanings[handle.get_marker(), handle.get_markerfacecolor() == "white"].add(meaning)
    assert meanings[BLUE] == meanings["*", False] == {"chosen"}
    assert {look: names for look, names in meanings.items() if len(names) > 1} == {}


def test_a_warm_ups_lines_all_show_where_the_mix_is_the_content(studies):
    content, _, mix = lines = studies("warmup", "proven")[0].plot("warmup").axes[0].lines[1:]
    assert content.get_ydata()[0] == pytest.approx(mix.get_ydata()[0])
    assert len({line.get_xdata()[0] for line in lines}) == 3
    assert mix.is_dashed() and content.get_linewidth() > mix.get_linewidth()


def test_a_policy_that_loses_most_of_the_list_has_its_whole_bar(studies):
    axes = studies("launch", "best")[0].plot("policies").axes[0]
    assert axes.get_xlim()[0] < min(bar.get_width() for bar in axes.patches) < -0.6


def test_the_first_figures_ranges_are_those_of_the_gains(decided):
    summary, axes = decided.summary("ndcg@10").set_index("method"), decided.plot("lead").axes[0]
    ends = summary.loc["linmap", ["gain_low", "gain_high"]] + summary.loc["grouped_most_popular_pers", "mean"]
    np.testing.assert_allclose(axes.collections[1].get_segments()[0][:, 0], ends.astype(float), atol=1e-6)


def test_buckets_show_the_entries_asked_for_from_tail_to_head(ordinary):
    results = ordinary[0]
    figure = results.plot("buckets", "item_auc", entries=["random"])
    expected = results.buckets("item_auc").query("method == 'random'")
    np.testing.assert_allclose(line(figure, "random").get_xdata(), expected["mean"])
    assert figure.axes[0].get_yticklabels()[0].get_text().startswith(expected["bucket"].iloc[0])
    assert "als/linmap" not in "".join(texts(figure))


def test_convergence_ends_at_the_gain(ordinary):
    results = ordinary[0]
    running = line(results.plot("seeds", entries="linmap"), "als/linmap").get_ydata()
    assert running[-1] == pytest.approx(results.compare("linmap", "grouped_most_popular_pers").gain)


def test_many_splits_are_drawn_as_quantiles(tables):
    results = quick(tables, seeds=31, methods=["random"], split={"kind": "holdout"})
    figure, spread = results.plot("splits", entries=["random"]), results.spread("ndcg@10").set_index("method")
    whisker = figure.axes[0].collections[1].get_segments()[0][:, 0]
    np.testing.assert_allclose(whisker, spread.loc["random", ["q05", "q95"]].astype(float))
    assert_legible(results.plot("seeds"))


@pytest.mark.parametrize("name", ["gains", "categories", "time"])
def test_hostile_names_are_drawn_whole_and_without_warnings(hostile, name):
    figure = hostile[0].plot(name)
    assert_legible(figure)
    figure.savefig(buffer := io.BytesIO(), format="pdf", bbox_inches="tight")
    assert buffer.getvalue().startswith(b"%PDF")
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_hostile_names_stay_text_in_svg(hostile):
    shown = set(ElementTree.fromstring(hostile[0].plot("categories").render("svg")).itertext())
    assert {"=1+1", r"$\nonsense$ _ & %", "科幻电影", "a\ufffdbell"} <= shown


def test_long_names_of_donors_stay_distinct(tables):
    donors = [SMALL_ALS | {"label": f"production_model_of_june_{size}"} for size in ("small", "large")]
    shown = texts(quick(tables, folds=2, donors=donors, methods=["knn_score_avg"]).plot())
    assert {text[-19:] for text in shown} >= {"small/knn_score_avg", "large/knn_score_avg"}


def test_a_legend_keeps_a_name_that_starts_with_an_underscore(hostile):
    shown = texts(hostile[0].plot("buckets", entries=["_als/linmap_emb"]))
    assert any(text.startswith("_als/linmap_emb") for text in shown)


def test_a_contaminated_donor_is_marked_however_long_its_entrys_name(hostile):
    shown = texts(hostile[0].plot())
    assert sum(text.startswith("‡ Tainted/") for text in set(shown)) == 4
    assert any(text.endswith("‡ Contaminated: it saw the test items") for text in shown)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"figure": "bukets"}, "Did you mean 'buckets'"),
        ({"metric": "ndcg@11"}, "no metric"),
        ({"figure": "calibration"}, "Nothing was calibrated"),
        ({"figure": "trade"}, "no figure 'trade'"),
        ({"figure": "warmup"}, "no figure 'warmup'"),
        ({"figure": "seeds"}, "at least two seeds"),
        ({"figure": "buckets", "metric": "gini@10"}, "no gini@10 by bucket"),
        ({"entries": ["_als/Broken"]}, "has a result"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(hostile, arguments, message):
    with pytest.raises(coldray.InputError, match=message):
        hostile[0].plot(**arguments)


def test_figures_neither_follow_nor_change_the_users_style(ordinary):
    plain = ordinary[0].plot().render("svg")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert ordinary[0].plot().render("svg") == plain
        assert matplotlib.rcParams.copy() == before


def test_the_report_command_writes_figures_without_pyplot(ordinary):
    out = ordinary[1]
    code = "import sys, coldray.cli as c; c.main(standalone_mode=False); print('matplotlib.pyplot' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "report", out, "--figures", "png"], capture_output=True, text=True
    )
    assert done.stdout.split()[-1] == "False", done.stderr
    assert {path.name for path in (out / "figures").iterdir()} == {f"{name}.png" for name in FIGURES}

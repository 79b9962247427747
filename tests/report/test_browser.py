import re
from functools import cache

import numpy as np
import pytest

import coldray
from tests.report.hostile import LABELS, REASON, SCRIPT
from tests.report.outcomes import weak
from tests.support import quick

pytestmark = pytest.mark.figures

SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].map(text => {
    const scale = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(scale.a, scale.b);
}))"""
# Labels that leave their figure or cover another. A line's box is taller than its letters, so it is trimmed.
CLASHES = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
    const covers = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.2 * Math.min(a.height, a.width);
    return labels.filter(([_, box], at) => box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1
        || labels.slice(0, at).some(([_, other]) => covers(box, other))).map(([text]) => text);
})"""
COLOURS = """() => [getComputedStyle(document.body).backgroundColor, ...new Set([
    ...[...document.querySelectorAll("svg text")].map(text => getComputedStyle(text).fill),
    ...[...document.querySelectorAll("p, a, dt, h1, small, summary, th")].map(text => getComputedStyle(text).color),
])]"""
# For each table outside <details>, whether a figure of its section comes before it.
TABLES_IN_VIEW = """() => [...document.querySelectorAll("table:not(details table)")].map(table =>
    table.closest("section, main").querySelector("svg, table").tagName == "svg")"""
# The headings that a page's foot parts from what they announce. Columns of a page's size break as pages do.
STRANDED = """height => {
    const style = document.body.style, kept = style.cssText;
    style.cssText = `columns: 1; column-gap: 0; column-fill: auto; width: 672px; height: ${height}px; margin: 0`;
    const sheet = one => Math.floor((one.getClientRects()[0].left + 1) / 672);
    const headings = document.querySelectorAll("main :is(h2, h3, h4, summary):not(article *, .to-copy *)");
    const found = [...headings].filter(heading => {
        const next = heading.nextElementSibling;
        const after = heading.tagName == "H2" && next.tagName == "P" && next.nextElementSibling;
        const body = after && after.querySelector("figure") || next.querySelector("tbody tr") || next;
        return sheet(heading) != sheet(body);
    }).map(heading => heading.textContent);
    style.cssText = kept;
    return found;
}"""
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
KINDS = ["cold", "launch", "warmup", "ablation", "compare", "hostile"]


@pytest.fixture(scope="module")
def pages(ordinary, hostile, studies, tmp_path_factory):
    """Gives the file of a page of each kind, which is made when it is first asked for."""
    root = tmp_path_factory.mktemp("pages")

    @cache
    def page(kind):
        if kind == "compare":
            quick(weak(), out=root / "launch", scenario="launch", windows=2, released=None, ks=[10])
            both = {"launch": root / "launch", "hidden": studies("cold", "unproven")[1]}
            coldray.compare(both | {"again": studies("cold", "unbeaten")[1]}).save(root / "compare.html")
            return root / "compare.html"
        if kind == "ablation":
            many = [{"name": "content_knn", "label": f"neighbours_{k}", "params": {"k": k}} for k in range(1, 14)]
            quick(weak(), out=root / kind, ablate=True, folds=2, weigh_features=True, methods=many, ks=[10])
        folders = {"cold": ordinary[1], "hostile": hostile[1], "ablation": root / kind}
        return (folders.get(kind) or studies(kind, "proven")[1]) / "report.html"

    return page


@pytest.fixture(scope="module", params=KINDS)
def opened(request, browser, pages):
    """A report with every section unfolded, and all that the page did as it loaded."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.goto(pages(request.param).as_uri())
    page.evaluate(UNFOLD)
    yield page, events
    page.close()


def test_the_page_makes_no_request_and_logs_nothing(opened):
    page, events = opened
    assert events == [page.url]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_the_screen_and_its_labels_can_be_read(opened, width):
    page = opened[0]
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TEXT) >= 11
    assert page.evaluate(CLASHES) == []


def test_in_print_no_table_is_cut_off_no_heading_is_stranded_and_labels_can_be_read(opened):
    page = opened[0]
    page.set_viewport_size({"width": 672, "height": 1000})
    page.emulate_media(media="print")
    width, smallest = page.evaluate("document.documentElement.scrollWidth"), page.evaluate(SMALLEST_TEXT)
    stranded = [heading for height in (900, 950, 1000) for heading in page.evaluate(STRANDED, height)]
    page.emulate_media(media="screen")
    assert width <= 672 and smallest >= 10 and stranded == []


@pytest.mark.parametrize(("media", "scheme"), [("screen", "light"), ("screen", "dark"), ("print", "dark")])
def test_text_stands_out_in_every_theme_and_print_is_light(opened, media, scheme):
    page = opened[0]
    page.emulate_media(media=media, color_scheme=scheme)
    paper, *inks = (luminance(colour) for colour in page.evaluate(COLOURS))
    page.emulate_media(media="screen", color_scheme="light")
    assert (paper < 0.1) == ((media, scheme) == ("screen", "dark"))
    assert min((max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) for ink in inks) >= 4.5


def test_few_tables_are_in_view_and_a_figure_comes_before_each(opened):
    tables = opened[0].evaluate(TABLES_IN_VIEW)
    assert 1 <= len(tables) <= 4 and all(tables)


def test_hostile_text_is_shown_as_text(browser, pages):
    (page := browser.new_page()).goto(pages("hostile").as_uri())
    page.evaluate(UNFOLD)
    shown = page.inner_text("body")
    assert all(text in shown for text in (SCRIPT, REASON, "=1+1", "科幻电影", *LABELS))
    assert page.locator("script, img").count() == 0


def test_no_figure_is_empty_and_no_message_shows_its_markup(opened):
    page = opened[0]
    assert page.locator("figure").count() == page.locator("figure svg").count()
    words = " ".join(page.locator("h1, p, li, dd, figcaption").all_text_contents())
    assert "`" not in words.replace(LABELS[2], "")


def test_a_setting_in_a_message_is_set_as_code(browser, pages):
    (page := browser.new_page()).goto(pages("compare").as_uri())
    assert "coldray run" in page.locator(".caveat code").all_inner_texts()
    assert (
        "hidden and again: With 30 candidates" in page.inner_text("header") and "hidden, hidden" not in page.content()
    )


def test_on_a_phone_the_navigation_stays_in_reach_of_a_finger_and_hides_no_heading(browser, pages):
    (page := browser.new_page(viewport={"width": 360, "height": 700})).goto(pages("launch").as_uri())
    for link in page.locator("nav a").all():
        link.click()
        box, heading = link.bounding_box(), page.locator(f"{link.get_attribute('href')} :is(h1, h2)").bounding_box()
        assert box["y"] == 0 and min(box["height"], box["width"]) >= 44 and box["height"] <= heading["y"] < 700


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.array(re.findall(r"\d+", colour)[:3], float) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]

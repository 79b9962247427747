import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.report.hostile import LABELS, REASON, SCRIPT

pytestmark = pytest.mark.figures

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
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
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
KINDS = ["cold", "launch", "warmup", "ablation", "compare", "hostile", "two entries", "sixty entries"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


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


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_fits_the_screen_and_its_labels_can_be_read(opened, width):
    page = opened[0]
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TEXT) >= 10
    assert page.evaluate(CLASHES) == []


def test_no_table_is_cut_off_in_print(opened):
    page = opened[0]
    page.set_viewport_size({"width": 672, "height": 1000})
    page.emulate_media(media="print")
    width = page.evaluate("document.documentElement.scrollWidth")
    page.emulate_media(media="screen")
    assert width <= 672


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


@pytest.mark.parametrize("kind", ["cold", "launch", "warmup", "sixty entries"])
def test_the_answer_and_its_one_figure_fit_a_laptops_screen(browser, pages, kind):
    (page := browser.new_page(viewport={"width": 1280, "height": 800})).goto(pages(kind).as_uri())
    box = page.locator("header").bounding_box()
    assert box["y"] + box["height"] <= 800
    assert page.locator("header svg").count() == 1 and page.locator("header dt").count() == 5
    assert not re.search(
        r"ndcg|\bauc\b|Holm|interval", " ".join(page.locator("header dl > :not(.caveat)").all_inner_texts())
    )


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.array(re.findall(r"\d+", colour)[:3], float) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]

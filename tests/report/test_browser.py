import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.hostile import LABELS, REASON, SCRIPT

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].map(text => {
    const scale = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(scale.a, scale.b);
}))"""


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def opened(browser, hostile):
    """The hostile study's report with every section unfolded, and all that the page did as it loaded."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.goto((hostile[1] / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    return page, events


def test_the_page_makes_no_request_and_logs_nothing(opened):
    page, events = opened
    assert events == [page.url]


def test_hostile_text_is_shown_as_text(opened):
    page = opened[0]
    shown = page.inner_text("body")
    assert all(text in shown for text in (SCRIPT, REASON, "=1+1", "科幻电影", *LABELS))
    assert page.locator("script, img").count() == 0


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_fits_the_screen_and_its_figures_can_be_read(opened, width):
    page = opened[0]
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TEXT) >= 10


def test_no_table_is_cut_off_in_print(opened):
    page = opened[0]
    page.set_viewport_size({"width": 672, "height": 1000})
    page.emulate_media(media="print")
    width = page.evaluate("document.documentElement.scrollWidth")
    page.emulate_media(media="screen")
    assert width <= 672

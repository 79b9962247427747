"""In each scenario and under each outcome, all that tells of a study names one entry, and is equally sure of it."""

import json
import re

import pytest

from tests.report.outcomes import OUTCOMES, SCENARIOS
from tests.support import flat

pytestmark = pytest.mark.figures

# The label of the row in which a figure's first blue shape lies.
BLUE_ROW = """figure => {
    const blue = getComputedStyle(document.querySelector("a")).color;
    const middle = one => one.getBoundingClientRect().top + one.getBoundingClientRect().height / 2;
    const shape = [...figure.querySelectorAll("use, path:not(defs path)")]
        .find(one => getComputedStyle(one).fill == blue);
    return [...figure.querySelectorAll("text")]
        .find(text => Math.abs(middle(text) - middle(shape)) < 0.75 * text.getBoundingClientRect().height).textContent;
}"""
# How the headline ends, how the answer to "How sure" starts, and what the terminal says.
WORDS = {
    "proven": (": it beats {}.", "Sure that", "That gain is proven"),
    "unproven": (": it leads {}, but that is not proven.", "The best bet, but not proven.", "That gain is not proven"),
    "unbeaten": (": nothing beats it here.", "Not sure, but", "The closest is"),
    "best": (": nothing beats it here.", "Sure that", "The closest is"),
    "untested": (": it leads {}, but that is not proven.", "Not sure at all:", "not enough data"),
}
LISTS = {"blend": "{donor}/{method} under blend", "none": "{donor} alone"}


def short(entry):
    return entry.removeprefix("none/")


def shipped(verdict):
    """The entry that verdict.json gives, and its name in words: in a launch, that of its list."""
    entry = verdict.get("entry", verdict["best"])
    method = entry.partition("/")[2]
    if "policy" not in verdict or (method, verdict["policy"]) in (("live", "blend"), ("newest", "raw")):
        return entry, short(entry)
    return entry, LISTS[verdict["policy"]].format(donor=verdict["donor"], method=method)


def answers(page):
    questions, texts = (page.locator(f"header {tag}").all_text_contents() for tag in ("dt", "dd"))
    return {one.removesuffix(" at the start"): flat(text) for one, text in zip(questions, texts, strict=True)}


@pytest.fixture(scope="module", params=[(scenario, case) for scenario in SCENARIOS for case in OUTCOMES], ids="-".join)
def told(request, browser, studies):
    """The case, its results, its verdict.json and its report."""
    (results, folder), page = studies(*request.param), browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((folder / "report.html").as_uri())
    yield request.param[1], results, json.loads((folder / "verdict.json").read_text()), page
    page.close()


def test_the_headline_the_costs_the_terminal_and_the_model_name_the_entry_of_verdict_json(told):
    _, results, verdict, page = told
    entry, name = shipped(verdict)
    assert re.search(r"(?:Ship|choose|on) (\S+(?: under \S+| alone)?):", page.inner_text("h1"))[1] == name
    assert short(entry) in answers(page)["Cost to serve"]
    printed = flat(str(results)).partition("Verdict:")[2]
    assert (
        re.search(r"(?:Ship|choose|items on) (?:the baseline, )?(.+?)(?: for the whole list|\. )", printed)[1] == name
    )
    card = results.fit().card
    assert card["entry"] == entry
    if "policy" in verdict:
        assert card["whole_lists"] == {"donor": verdict["donor"], "policy": verdict["policy"], "length": 10}


def test_the_figures_mark_that_entry_and_no_other(told):
    _, _, verdict, page = told
    entry, name = shipped(verdict)
    in_legends = {
        text.removesuffix(" (chosen)") for text in page.locator("svg text").all_text_contents() if "(chosen)" in text
    }
    assert in_legends <= {name, short(entry)}
    assert page.locator("#figure-gains").evaluate(BLUE_ROW) == short(entry)
    if "takeover" in verdict:
        assert f"{name} (chosen)" in page.text_content("header svg")
    else:
        assert page.locator("header svg").evaluate(BLUE_ROW) == name


def test_all_are_as_sure_as_verdict_json(told):
    case, results, verdict, page = told
    prefix = "list_" if "policy" in verdict else ""
    ending, sureness, printed = WORDS[case]
    rival = re.search(r"than (.+?)(?: \(likely| in this test)", answers(page)["How much better"])[1]
    assert verdict[f"{prefix}outcome"] == OUTCOMES[case][0]
    assert (rival != shipped(verdict)[1]) == OUTCOMES[case][1]
    assert prefix or rival == short(verdict["baseline"])
    assert page.inner_text("h1").endswith(ending.format(rival))
    assert answers(page)["How sure"].startswith(sureness) and printed in flat(str(results))
    if case == "unproven":
        assert f"beats {rival} is {verdict[f'{prefix}chance']:.0%}" in answers(page)["How sure"]


def test_the_first_screen_fits_a_laptop_and_needs_no_background(told):
    page = told[3]
    box = page.locator("header").bounding_box()
    assert box["y"] + box["height"] <= 800 and page.locator("header svg").count() == 1
    plain = " ".join(page.locator("header dl > :not(.caveat)").all_inner_texts())
    assert not re.search(r"ndcg|\bauc\b|\bnan\b|interval", plain)


def test_the_audit_has_as_many_more_warnings_as_the_first_screen_says(told):
    page = told[3]
    risk, warnings = answers(page)["What could make this wrong"], page.locator("#audit .caveat").all_inner_texts()
    said = re.search(r"The audit has (\d+) more", risk)
    assert sum(warning[:80] not in risk for warning in warnings) == (int(said[1]) if said else 0)

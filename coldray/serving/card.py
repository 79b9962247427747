"""model.json: what a model is, what it was fitted on, and how well it did in its study."""

from typing import Any, Literal

from pydantic import BaseModel

from coldray.plugins.entries import short_name
from coldray.serving.migrations import MODEL_FORMAT
from coldray.utils.phrases import plural


class Data(BaseModel):
    """What was fitted on. `features` has each one's settings. `study_fingerprint` is of the data that was studied.

    `until` is the time before which its events lie, and `usual_weight` their median. `dropped` counts the other rows.
    """

    title: str
    synthetic: bool
    users: int
    warm_items: int
    interactions: int
    id_column: str
    features: dict[str, dict[str, Any]]
    study_fingerprint: str
    until: str | None = None
    usual_weight: float = 1.0
    dropped: dict[str, int] = {}


class Quality(BaseModel):
    """The entry's row of the study's summary. A number is None where the study has none. `measured_on` is its data."""

    scenario: str
    scope: str
    metric: str
    baseline: str
    mean: float | None
    ci_low: float | None
    ci_high: float | None
    gain: float | None
    gain_low: float | None
    gain_high: float | None
    verdict: str
    measured_on: str = ""


class WholeLists(BaseModel):
    donor: str
    policy: str
    length: int


class Card(BaseModel):
    """`vector_width` is 0 where scores are no inner products, and `for_vectors` then says what to use for those.

    After a launch, `entry` makes the whole lists. `new_entry` then ranks new items at a visit, and `content_entry`
    scores them by their content alone. `leaks` are those of its study's verdict. `arrays`, `size_bytes` and `plugins`
    are filled in by saving.
    """

    format: Literal["coldray model"] = "coldray model"
    format_version: int = MODEL_FORMAT
    entry: str
    params: dict[str, Any]
    donor_params: dict[str, Any]
    contaminated_donor: str | None
    fitted_at: str
    data: Data
    quality: Quality
    fit_seconds: float
    vector_width: int
    for_vectors: str
    whole_lists: WholeLists | None
    versions: dict[str, str]
    new_entry: str | None = None
    content_entry: str | None = None
    leaks: list[str] = []
    arrays: str = ""
    size_bytes: int = 0
    plugins: dict[str, str] = {}

    def facts(self) -> list[tuple[str, str]]:
        data, lists, by_content = self.data, self.whole_lists, self.content_entry or self.entry
        params = ", ".join(f"{key}={value}" for key, value in self.params.items())
        counts = map(plural, (data.users, data.warm_items, data.interactions), ("user", "warm item", "interaction"))
        size = f", and takes {megabytes(self.size_bytes)}" if self.size_bytes else ""
        no_vectors = f"None, so no vector index can serve it. {self.for_vectors}"
        facts = {
            "Model": f"{short_name(self.entry)}{f' ({params})' * bool(params)}",
            "Data": f"{data.title}: {', '.join(counts)}{f', before {data.until[:19]}' if data.until else ''}",
            "Features": ", ".join(f"{name} ({own['kind']})" for name, own in data.features.items()),
            "Quality": self._quality(),
            "Leak?": " ".join(self.leaks),
            "Content": f"{short_name(by_content)} makes predictions, scores and vectors"
            if by_content != self.entry
            else "",
            "Cost": f"Was fitted in {self.fit_seconds:,.1f} s{size}",
            "Vectors": f"{plural(self.vector_width, 'number')} each, for a vector index"
            if self.vector_width
            else no_vectors,
            "Lists": self._lists(lists) if lists else "",
            "Plug-ins": ", ".join(self.plugins.values()),
        }
        return [(name, text) for name, text in facts.items() if text]

    def _lists(self, lists: WholeLists) -> str:
        if (method := self.entry.partition("/")[2]) in ("newest", "trending") and lists.policy == "raw":
            return f"Of {lists.length} places: all candidates by {method}"
        if lists.policy == "blend":
            return f"Of {lists.length} places: all candidates by the live ranker, over {lists.donor}"
        shown = "no new item unless you name a policy" if lists.policy == "none" else f"new items under {lists.policy}"
        return f"Of {lists.length} places: the warm items of {lists.donor}, and {shown}"

    def _quality(self) -> str:
        own = self.quality
        if own.mean is None:
            return "The study has no result for it"
        text = f"{own.metric} {own.mean:.4f}{' among new items' if self.whole_lists else ''} in the study"
        if own.measured_on not in ("", self.data.title):
            text += f" of {own.measured_on}"
        if own.baseline == self.entry:
            text += ", where it is the baseline"
        elif own.gain is not None:
            text += f", {own.gain:+.4f} over {short_name(own.baseline)}"
            text += "" if own.gain_low is None else f" (95% interval {own.gain_low:+.4f} to {own.gain_high:+.4f})"
        return text + ", overstated: its donor saw the test items" * bool(self.contaminated_donor)


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{1 if size >= 1e6 else 3}f} MB"

"""The options that release 0.3.0 dropped. Study files that coldray itself wrote may still name them."""

from collections.abc import Mapping
from typing import Any

from coldray.utils.base_settings import as_list


def without_retired(study: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The study without those options, and a sentence for each one that asked for what is gone."""
    study, lost = dict(study), []
    if isinstance(data := study.get("data"), dict) and "whole_words" in data:
        study["data"] = data = dict(data)
        if not data.pop("whole_words"):
            lost.append("`data.whole_words` is gone: words are never cut at combining marks.")

    def without_blend(method: Any) -> Any:
        if not isinstance(method, dict) or str(method.get("name")).strip().lower() != "ensemble":
            return method
        sections = {key: dict(method[key]) for key in ("params", "grid") if isinstance(method.get(key), dict)}
        blends = [value for section in sections.values() for value in as_list(section.pop("blend", []))]
        if "fixed" in blends:
            lost.append("`blend` is gone from `ensemble`, which always learns its blend.")
        return method | sections

    if "methods" in study:
        study["methods"] = list(map(without_blend, as_list(study["methods"])))
    return study, lost

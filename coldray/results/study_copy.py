"""The results folder's study.yaml, which is a study with every guess and default filled in."""

import textwrap
from typing import Any

import yaml

from coldray.ingest.table_sources import DatabaseTable, TableFile
from coldray.study.config.model import Study
from coldray.study.config.yaml_reader import Dumper
from coldray.study.plan import Plan
from coldray.utils.arguments import plain
from coldray.utils.text_layout import fitted_yaml


def as_yaml(content: dict[str, Any], indent: str = "") -> str:
    """Some keys of a study as YAML, in lines that fit a terminal."""
    written = yaml.dump(
        plain(content), Dumper=Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**9
    )
    return fitted_yaml(textwrap.indent(written, indent))


def study_text(plan: Plan) -> str:
    """A study file that runs this plan again. A table that was a DataFrame has no path, and is null."""
    study = plan.study
    unused = {key for key in ("where", "long", "retired", "join_on", "parent") if not getattr(study.data, key)}
    data = study.data.model_dump(exclude={"interactions", "items", "join", "features", *unused})
    features = {
        name: feature.model_dump(exclude_defaults=True) for name, feature in (study.data.features or {}).items()
    }
    tables = {key: _table(getattr(study.data, key)) for key in ("interactions", "items")}
    tables |= {} if study.data.join is None else {"join": _table(study.data.join)}
    methods = dict.fromkeys(entry.method for entry in plan.entries)
    written = {
        **study.model_dump(include=set(Study.model_fields) - {"data", "donors", "methods"}),
        **({study.scenario: section.model_dump(mode="json", exclude_none=True)} if (section := study.section) else {}),
        "split": {key: value for key, value in study.split.written().items() if value is not None},
        "seeds": len(study.seeds) if study.seeds == list(range(len(study.seeds))) else study.seeds,
    }
    for key, components in (("donors", plan.donors), ("methods", methods)):
        if components:
            written[key] = [c.written if len(c.written) > 1 else c.written["name"] for c in components]
    return as_yaml({"data": {**tables, **data, "features": features}, **written})


def _table(source: Any) -> Any:
    if not isinstance(source, TableFile | DatabaseTable):
        return None
    written = source.model_dump(exclude_none=True)
    return written["path"] if written.keys() == {"path"} else written

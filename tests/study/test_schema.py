"""The schema and the reader agree on what a study file may hold."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from coldray.errors import InputError
from coldray.results.study_copy import study_text
from coldray.study.config.file import build_study, parse_study
from coldray.study.config.model import Study
from coldray.study.entry_list import list_entries
from tests.support import cli, plan_of

ROOT = Path(__file__).parents[2]
TABLES = "interactions: a.csv, items: b.csv"


@pytest.fixture(scope="module")
def schema():
    return json.loads(cli("schema").stdout)


def faults(schema, text):
    """As an editor sees the file, for which a date is text."""
    content = json.loads(json.dumps(yaml.safe_load(text), default=str))
    return [error.message for error in Draft202012Validator(schema).iter_errors(content)]


def whole(part):
    return f"data: {{{TABLES}, {part[5:]}}}" if part.startswith("data.") else f"data: {{{TABLES}}}\n{part}"


def read(text):
    study = build_study(parse_study(text.encode(), "study"), {})
    return study.section, list_entries(study)


def test_it_is_a_schema_in_which_every_key_has_a_description(schema):
    Draft202012Validator.check_schema(schema)
    assert list(schema["properties"]) == Study.known_keys()
    sections = [schema, *schema["$defs"].values()]
    assert [key for one in sections for key, own in one["properties"].items() if not own.get("description")] == []


def test_it_accepts_the_studies_of_the_jobs_the_docs_and_the_tests(schema, files):
    patterns = ("jobs/studies/*.yaml", "tests/ingest/shapes/*/study.yaml", "tests/stored/0.1.0/*/study.yaml")
    studies = {str(file): file.read_text() for pattern in patterns for file in ROOT.glob(pattern)}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        blocks = re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text())
        studies |= {f"{page.name} {place}": block for place, block in enumerate(blocks)}
    studies["what check prints"] = study_text(plan_of(files, scenario="launch", windows=2))
    assert len(studies) > 20 and any(".md" in name for name in studies)
    assert {name: found for name, text in studies.items() if (found := faults(schema, text))} == {}


@pytest.mark.parametrize(
    "part",
    [
        *("seeds: 3", "seeds: [4, 7]", "ks: 10", "calibration: platt", "methods: linmap", "target: {drama: 2}"),
        "methods: {name: linmap, label: 1.10, grid: {alpha: 3}}",
        "donors: [als, {name: bpr, params: {factors: 8}}]",
        "split: {kind: temporal, cutoff: 2020-01-01, horizon: 30, group: brand}",
        "scenario: launch\nlaunch: {slots: 1, cutoffs: [2020-01-01, 2020-02-01, 2020-03-01]}",
        "scenario: warmup\nwarmup: {reveal: 5}",
        "data.features: {title: text, look: {kind: vector, columns: 'emb_*'}}",
        "data.where: {event: purchase, paid: [1, true, null]}",
        "data.category: no, weight: null, user: 7",
    ],
)
def test_it_accepts_the_shorthands_that_the_reader_accepts(schema, part):
    read(whole(part))
    assert faults(schema, whole(part)) == []


@pytest.mark.parametrize(
    "part",
    [
        *("metods: [linmap]", "split: {fold: 3}", "data.usr: id", "scenario: launch\nlaunch: {window: 3}"),
        *("seeds: 0", "seeds: many", "scenario: lunch", "split: {kind: temporl}", "split: {folds: 1}", "methods: []"),
        *("methods: [linmapp]", "methods: [als]", "methods: [{name: linmap, lable: a}]", "donors: [{label: a}]"),
        *("methods: [{name: linmap, params: {alfa: 1}}]", "data.features: {title: txet}"),
        *("data.features: {title: {kind: text, colum: a}}", "split: {group: {colum: a}}"),
    ],
)
def test_it_refuses_what_the_reader_refuses(schema, part):
    with pytest.raises(InputError):
        read(whole(part))
    assert faults(schema, whole(part))

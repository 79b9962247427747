"""What `coldray check` and `coldray list` print."""

import dataclasses
import inspect

import numpy as np
from rich.console import Console
from rich.table import Table

from coldray.core.traits import Traits
from coldray.data.dataset import Feature, is_present
from coldray.data.encoders import encode
from coldray.data.tokens import words_of
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.messages import clipped, some
from coldray.plugins.resolver import BUILT_IN
from coldray.report.terminal.console import counted, facts, say, show, table, text
from coldray.report.views.audit import near_duplicates
from coldray.results.manifest import Manifest
from coldray.results.study_copy import as_yaml, study_text
from coldray.study.config.model import DEFAULT_METHODS, Study
from coldray.study.demands import all_needs
from coldray.study.entry_list import list_plugins
from coldray.study.estimates import estimate
from coldray.study.plan import Plan
from coldray.trials.strata import miss_chance
from coldray.utils.extras import has_extra
from coldray.utils.phrases import plural
from coldray.utils.time_units import DAY, iso

_RARE = 0.01
_EXAMPLES_WIDTH = 42
_UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_WORDS_OF_PROSE, _SAMPLE = 3, 1_000


def plugin_facts(study: Study) -> list[tuple[str, str]]:
    """Whose code a study runs, beside coldray's."""
    return [("Plug-ins", ", ".join(names))] if (names := list_plugins(study)) else []


def plan_fact(plan: Plan) -> tuple[str, str]:
    """The plan's size in a line."""
    study, memory = plan.study, max(needs.memory for _, needs in all_needs(plan))
    repeats = f" × {study.repeats} repeats" if study.repeats > 1 else ""
    splits = "window" if plan.scenario.design.moments else f"{plan.scenario.design.kind} split"
    entries = f"{sum(not entry.without for entry in plan.entries)} entries"
    if lost := [entry.without for entry in plan.entries if entry.without]:
        entries = f"({entries} + {len(lost):,} that each lack one of {len(set(lost))} features)"
    if plan.contests:
        entries = f"({entries} + each donor's best again)"
    return "Plan", (
        f"{plural(len(plan.splits), splits)}{repeats} × {entries} = "
        f"{plan.cells:,} cells; up to {memory / 2**30:.1f} GiB per cell"
    )


def estimate_fact(plan: Plan, cpus: int) -> tuple[str, str]:
    """The time and memory that a run would take."""
    found = estimate(plan, cpus)
    unit, seconds = next((unit, size) for unit, size in _UNITS.items() if found.seconds >= 2 * size or size == 1)
    beside = f". That leaves out {', '.join(found.unknown)}, whose time is not known" if found.unknown else ""
    return "Estimate", (
        f"about {float(f'{found.seconds / seconds:.2g}'):,g} {unit} and {found.memory / 2**30:.1f} GiB on "
        f"{plural(cpus, 'core')} like this machine's{beside}"
    )


def print_checkup(out: Console, plan: Plan, manifest: Manifest, cpus: int) -> None:
    """The first screen of a study that is yet to run: what was read, and what needs a decision."""
    counts, reading = manifest.counts, plan.dataset.reading
    used = {what: counts[what] for what in ("events", "users", "items with interactions")}
    facts(out, [("Read", f"{manifest.title}: {counted(used)}")])
    read = table("", "column", "as read", left=3)
    for role in reading.roles:
        if role.column and (role.role, role.column) != ("items_id", plan.study.data.item):
            read.add_row(text(role.role), text(role.column), text(_examples(role.values)))
    for name, kind, source, cells in feature_rows(plan):
        origin = "" if source == name else f" in {source}"
        read.add_row("feature", text(f"{name}{origin} ({kind})"), text(_examples(cells)))
    out.print()
    show(out, read)
    out.print()
    rivals = [f"{role.role}: not {name}, which {loss}." for role in reading.roles for name, loss in role.rivals.items()]
    decisions = [*(("Decide", one) for one in manifest.warnings), *(("Leak?", one) for one in manifest.suspects)]
    rows = [*(("Chose", one) for one in rivals), ("Dropped", counted(reading.dropped)), *decisions]
    facts(out, [row for row in rows if row[1]] + [plan_fact(plan), estimate_fact(plan, cpus)])


def feature_rows(plan: Plan) -> list[tuple[str, str, str, list[str]]]:
    """Each feature's name, kind and source, with a few of its values as they were read."""
    settings = plan.study.data.features or {}
    return [
        (one.name, settings[one.name].kind, _source(settings[one.name]), _some_values(one))
        for one in plan.dataset.features
    ]


def _some_values(feature: Feature) -> list[str]:
    if feature.kind == "vector":
        return [f"{feature.values.shape[1]:,} numbers"]
    cells = feature.values[np.flatnonzero(is_present(feature))[:1_000]]
    spell = {"number": "{:g}".format, "date": lambda days: iso(int(days * DAY))[:10], "text": str}.get(
        feature.kind, "|".join
    )
    # A wrong encoding shows in the letters that are not ASCII.
    return sorted(dict.fromkeys(map(spell, cells)), key=str.isascii)[:3]


def _examples(cells: list[str]) -> str:
    """As many whole values as fit, and at least the start of one."""
    joined = (", ".join(cells[:count]) for count in range(len(cells), 1, -1))
    return clipped(next((one for one in joined if len(one) <= _EXAMPLES_WIDTH), "".join(cells[:1])), _EXAMPLES_WIDTH)


def print_details(out: Console, plan: Plan, manifest: Manifest) -> None:
    """The rest of what is known of a study before it runs."""
    first, counts = plan.first, manifest.counts
    unused = counts["items"] - counts["items with interactions"]
    split = (
        f"the first has {len(first.warm):,} warm, {len(first.validation):,} validation and {len(first.test):,} test "
        f"items, and {len(first.users):,} users with warm history"
    )
    join = f"{counts['items with interactions']:,} of {counts['items']:,} listed items have interactions"
    rows = [
        ("Counts", counted(counts)),
        ("Why", "; ".join(f"{role.role}: {role.why}" for role in plan.dataset.reading.roles if role.column)),
        ("Guessed", "; ".join(f"{key}: {value}" for key, value in manifest.guessed.items())),
        ("Join", f"{join}; the other {unused:,} are excluded" if unused else join),
        ("Splits", split),
        ("Variants", near_duplicates(manifest)),
    ]
    clear = [] if manifest.suspects else [("Leaks", "no feature tracks popularity closely")]
    checks = [("Checked", check) for check in manifest.checks]
    facts(out, [row for row in rows if row[1]] + clear + checks)

    features = table("feature", "kind", "from", "columns", left=3)
    for block in encode(plan.scenario.content, first.warm)[0].blocks:
        feature = (plan.study.data.features or {})[block.name]
        features.add_row(*map(text, (block.name, feature.kind, _source(feature), f"{block.values.shape[1]:,}")))
    parts = {
        "The rows that are used": _row_counts(plan),
        "What methods know of a new item": features,
        **_strata_tables(plan),
    }
    for title, printed in parts.items():
        say(out, f"\n{title}", "bold")
        show(out, printed)
    if embeddings := _embeddings(plan):
        say(out, "\n# Prose often ranks better by its meaning too. Add this under `features`.", "dim")
        if not has_extra("text"):
            say(out, '# It needs: pip install "coldray[text]"', "dim")
        out.print(text(as_yaml(embeddings, "    ")), soft_wrap=True, end="")
    say(out, "\n# A study file to start from", "dim")
    out.print(text(study_text(plan)), soft_wrap=True, end="")


def _source(feature: FeatureSettings) -> str:
    columns = some(feature.columns, 3) if isinstance(feature.columns, list) else feature.columns
    return columns or feature.column or str(feature.path).rpartition("/")[2]


def _row_counts(plan: Plan) -> Table:
    """The rows of each table that came in and that are used, with each reason between them."""
    reading, counts = plan.dataset.reading, table("table", "rows", "count", left=2)
    for rows, gone in reading.gone.items():
        counts.add_row(rows.replace(" rows", "s"), "read", f"{reading.counts[rows]:,}")
        for reason in filter(gone.get, gone):
            counts.add_row("", text(f"  {reason}"), f"{-gone[reason]:,}")
        counts.add_row("", "used", f"{reading.counts[rows] - sum(gone.values()):,}")
    return counts


def _embeddings(plan: Plan) -> dict[str, dict[str, str | None]]:
    """For each column of prose that has no embedding, the feature that adds one."""
    settings, added = plan.study.data.features or {}, {}
    covered = {one.column for one in settings.values() if one.kind == "embedding"}
    for feature in plan.dataset.features:
        column, name = settings[feature.name].column, f"{feature.name}_meaning"
        if feature.kind != "text" or column in covered or name in settings:
            continue
        filled = feature.values[feature.values != ""]
        words = words_of(filled[:: len(filled) // _SAMPLE + 1])
        if words and sum(map(len, words)) >= _WORDS_OF_PROSE * len(words):
            covered.add(column)
            added[name] = {"kind": "embedding", "column": column}
    return added


def _strata_tables(plan: Plan) -> dict[str, Table]:
    strata = plan.scenario.strata
    buckets = table("bucket (users per item)", "items", "positives", "strata")
    for b, name in enumerate(strata.bucket_names):
        own = strata.bucket == b
        numbers = (strata.sizes[own].sum(), strata.positives[own].sum(), own.sum())
        buckets.add_row(text(name), *(f"{n:,}" for n in numbers))
    tables = {"Items by popularity. Each split takes its share of every bucket": buckets}
    if not strata.category_names:
        return tables

    draws = len(plan.first.test)
    rare = table("rare category or stratum", "items", "share", f"missed by an unstratified draw\nof {draws:,}")
    names = [
        f"{strata.category_names[c]}, bucket {strata.bucket_names[b]}"
        for b, c in zip(strata.bucket, strata.category, strict=True)
    ]
    for labels, sizes in (
        (strata.category_names, np.bincount(strata.category, strata.sizes)),
        (names, strata.sizes),
    ):
        for place in np.argsort(sizes, kind="stable")[:5]:
            share = sizes[place] / strata.sizes.sum()
            if (missed := miss_chance(share, draws)) >= _RARE:
                rare.add_row(text(labels[place]), f"{sizes[place]:,.0f}", f"{share:.2%}", f"{missed:.1%}")
    if rare.row_count:
        tables["Rare kinds of item, which a plain random split would often leave out"] = rare
    return tables


def print_catalogue(out: Console) -> None:
    """Every built-in donor and method, with its parameters and its grid."""
    for kind, classes in BUILT_IN.items():
        say(out, f"{kind.capitalize()}s", "bold")
        rows = []
        for name, cls in classes.items():
            fields = [
                f.name if f.default is dataclasses.MISSING else f"{f.name}={f.default}" for f in dataclasses.fields(cls)
            ]
            traits, summary = Traits.of(cls), (inspect.getdoc(cls) or "").partition("\n")[0]
            grid = [f"{key} in {list(values)}" for key, values in traits.grid.items()]
            about = summary if traits.needs_donor else f"{summary} No donor."
            parameters = ", ".join(fields) + (f"; tuned over {', '.join(grid)}" if grid else "")
            rows.append((f"{name} *" if name in (*DEFAULT_METHODS, "als") else name, f"{about}\n{parameters}".strip()))
        facts(out, rows)
        out.print()
    say(out, "* runs by default. Your own class is file.py:Class or package.module:Class.")

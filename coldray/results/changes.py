"""How a study differs from the one that a folder holds."""

from collections.abc import Iterator, Mapping
from typing import Any

from coldray.plugins.entries import short_name
from coldray.results.manifest import Manifest
from coldray.study.cell import CellKey
from coldray.trials.discovery import DEFAULT_SCENARIO
from coldray.utils.phrases import listed, plural

# What a folder means by the keys that its `fixed` leaves out.
_UNWRITTEN = {"scenario": DEFAULT_SCENARIO, "split.stratify": "joint"}


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Each setting under its dotted name."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        inner = flat_settings(value) if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": one for name, one in inner.items()}
    return flat


def conflicts(old: Manifest, new: Manifest) -> list[str]:
    """The reasons why the cells of the two cannot share their tables."""
    reasons = [f"{key} was {before} and is now {now}" for key, (before, now) in _changed_settings(old, new).items()]
    if old.data_fingerprint != new.data_fingerprint:
        reasons.append("the data, or how it is read, differs")
    if old.split_fingerprint != new.split_fingerprint:
        reasons.append("the installed packages draw other splits than those that wrote it did")
    return reasons


def is_upgrade_of(old: Manifest, new: Manifest) -> bool:
    """Whether a new release, and not the user, is the cause of their `conflicts`.

    That takes tables of the same size, and no other change of a setting than the default draw or the scenario's own.
    """
    own = {key for key in _changed_settings(old, new) if key.startswith(f"{new.scenario}.")}
    by_release = {"split.stratify", *(own if new.scenario in _with_new_numbers(old, new) else ())}
    same_tables = all(old.counts.get(rows) == new.counts[rows] for rows in ("interaction rows", "item rows"))
    return old.release != new.release and same_tables and _changed_settings(old, new).keys() <= by_release


def recomputed(old: Manifest | None, new: Manifest, outdated: list[CellKey]) -> Iterator[str]:
    """Sentences on the stored cells that run again, since their fingerprints have changed."""
    if old and outdated and (corrected := _with_new_numbers(old, new)):
        yield f"Since coldray {old.release}, the numbers of {listed(corrected)} have a new version."
    if names := sorted({f"{key.donor}/{key.method}" for key in outdated}):
        yield (
            f"The code, settings or files of {', '.join(names)} changed, so their cells run again. "
            "The earlier ones stay on disk."
        )


def leaving(old: Manifest, new: Manifest) -> list[str]:
    """The entries, seeds, repeats and ablation that only the old study has, in words."""
    before, now = ([short_name(f"{entry.donor}/{entry.method}") for entry in one.entries] for one in (old, new))
    gone = [name for name in before if name not in now]
    if seeds := set(old.seeds) - set(new.seeds):
        gone.append(f"{len(seeds):,} of the {plural(len(old.seeds), 'seed')}")
    if old.repeats > new.repeats:
        gone.append(f"{old.repeats - new.repeats:,} of the {old.repeats:,} repeats")
    if old.ablations and not new.ablations:
        gone.append("the ablation")
    return gone


def _changed_settings(old: Manifest, new: Manifest) -> dict[str, tuple[Any, Any]]:
    before, now = (_UNWRITTEN | flat_settings(one.fixed) for one in (old, new))
    return {key: (before.get(key), now.get(key)) for key in now | before if before.get(key) != now.get(key)}


def _with_new_numbers(old: Manifest, new: Manifest) -> list[str]:
    return [name for name, version in new.numbers.items() if version != old.numbers.get(name, 1)]

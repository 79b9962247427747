"""What a folder's tables lose when another study takes the place of its own."""

from coldray.plugins.entries import short_name
from coldray.results.manifest import Manifest
from coldray.utils.phrases import listed, plural


def leaving(old: Manifest, new: Manifest) -> list[str]:
    """The entries, seeds, repeats and ablation that only the old study has, in words."""
    kept = _names(new)
    gone = [name for name in _names(old) if name not in kept]
    if seeds := set(old.seeds) - set(new.seeds):
        gone.append(f"{len(seeds):,} of the {plural(len(old.seeds), 'seed')}")
    if old.repeats > new.repeats:
        gone.append(f"{old.repeats - new.repeats:,} of the {old.repeats:,} repeats")
    if old.ablations and not new.ablations:
        gone.append("the ablation")
    return gone


def judged_otherwise(old: Manifest, new: Manifest) -> list[str]:
    """A sentence, if the verdict is about to answer another question."""
    pairs = {"metric": (old.metric, new.metric), "baseline": (_names(old)[old.baseline], _names(new)[new.baseline])}
    changes = [f"{key} was {before} and is now {now}" for key, (before, now) in pairs.items() if before != now]
    return [f"The verdict's {listed(changes, 'and its')}."] if changes else []


def _names(manifest: Manifest) -> list[str]:
    return [short_name(f"{entry.donor}/{entry.method}") for entry in manifest.entries]

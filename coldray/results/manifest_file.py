"""A folder's manifest.json, read in this or any earlier format."""

import json

from coldray.errors import InputError, StorageError
from coldray.metrics.names import find_metric
from coldray.results.legacy import format_1
from coldray.results.manifest import FORMAT_VERSION, Manifest
from coldray.results.shards import CELLS, later_format
from coldray.storage.folder import Folder
from coldray.trials.discovery import DECLARATIONS

MANIFEST, STUDY = "manifest.json", "study.yaml"


def read_manifest(folder: Folder) -> Manifest:
    """The manifest of this or any earlier format."""
    if not folder.has(MANIFEST):
        raise InputError(f"{folder.name} is not a results folder: it has no {MANIFEST}.")
    content = folder.read(MANIFEST)
    try:
        written = json.loads(content)
        version = written["format_version"]
        readable = format_1.upgraded_manifest(written) if version == 1 else written
        manifest = Manifest.model_validate(readable) if version <= FORMAT_VERSION else None
        if manifest:
            manifest.check()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise StorageError(
            f"{folder.name}/{MANIFEST} is damaged. Remove it and run the study again: the cells are kept."
        ) from None
    if manifest is None:
        raise later_format(folder.name, version)
    if manifest.scenario not in DECLARATIONS:
        raise InputError(f"{folder.name} is of the scenario {manifest.scenario}, which this coldray lacks. Upgrade it.")
    if find_metric(manifest.metric) is None:
        raise InputError(f"{folder.name} is judged by {manifest.metric}, which this coldray does not have. Upgrade it.")
    return manifest


def manifest_if_any(folder: Folder) -> Manifest | None:
    """The manifest of the study whose cells a folder holds, if it holds any."""
    return read_manifest(folder) if folder.listing(CELLS) and has_manifest(folder) else None


def has_manifest(folder: Folder) -> bool:
    """Whether a folder has a manifest of coldray's, and not another program's."""
    return folder.has(MANIFEST) and b'"data_fingerprint"' in folder.read(MANIFEST)

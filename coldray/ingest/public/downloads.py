"""The download of a recipe's files to this machine. A file gets its own name only once it is whole."""

import copy
import re
import shutil
import zipfile
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import Any

import pooch
import pyarrow as pa
import requests
from pyarrow import fs

from coldray.errors import InputError
from coldray.ingest.embedding.texts import Tell
from coldray.ingest.embedding.vector_cache import cache_file
from coldray.ingest.io.files import LocatedFile, check_unpacked, reading
from coldray.ingest.public.recipes import RECIPES, Download, Recipe
from coldray.ingest.table_sources import TableFile
from coldray.storage.folder import Folder
from coldray.utils.seeds import digest

_CHUNK_BYTES = 1 << 20
_WAIT_SECONDS = 60


def fetched(name: str, recipe: Recipe, source: str | None, tell: Tell) -> dict[str, Any]:
    """The recipe's `data` section, with its files in place.

    `source` is a folder or an archive that was downloaded by hand, or the address of a mirror that has the files.
    """
    folder = cache_file().parent / "datasets" / name
    files: dict[str, Path] = {}
    try:
        for download in recipe.downloads:
            if source is None or source.startswith(("http://", "https://")):
                url = f"{source.rstrip('/')}/{download.name}" if source else download.url
                files |= _contents(_downloaded(download, url, folder, tell), download, folder)
            else:
                files |= _by_hand(Path(source).expanduser().absolute(), name, download, folder, tell)
        data = copy.deepcopy(recipe.data)
        wanted = [data[table]["path"] for table in ("interactions", "items")]
        made = _derived(folder, *files.values())
        if recipe.prepare and not all(one in files or (made / one).exists() for one in wanted):
            tell(f"Making the tables of {name}.")
            _prepare(recipe, files, made)
    except OSError as error:
        raise InputError(f"Cannot keep {name} in {folder}: {error}. COLDRAY_CACHE names another folder.") from error
    for table, file in zip(("interactions", "items"), wanted, strict=True):
        data[table]["path"] = str(files.get(file, made / file))
    return _with_present_fields(data) if "fields" in data["items"] else data


def _with_present_fields(data: dict[str, Any]) -> dict[str, Any]:
    """Some categories of a dataset lack a feature that the others have, as Amazon's apps lack titles."""
    items = data["items"]
    with reading(items["path"]), LocatedFile(TableFile(**items), fs.LocalFileSystem(), items["path"]).open() as stream:
        start = stream.read(32 * _CHUNK_BYTES)
    absent = [name for name in data["features"] if not re.search(rf"""['"]{name}['"]\s*:""".encode(), start)]
    return data | {
        "items": items | {"fields": [name for name in items["fields"] if name not in absent]},
        "features": {name: kind for name, kind in data["features"].items() if name not in absent},
    }


def _downloaded(download: Download, url: str, folder: Path, tell: Tell) -> Path:
    def get(url: str, output: str, _: object) -> None:
        tell(f"Downloading {url}")
        pooch.HTTPDownloader(chunk_size=_CHUNK_BYTES, timeout=_WAIT_SECONDS)(url, output, None)
        _check(Path(output), download, url, tell)

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, download.checksum, download.name, folder, downloader=get))
    except requests.RequestException as error:
        raise InputError(
            f"Cannot download {url}: {error}. Nothing of it was kept. Try again, or download it by hand and give its "
            "folder with --from."
        ) from None


def _check(file: Path, download: Download, name: str, tell: Tell) -> None:
    """Refuse what is not the published file: by its checksum, or else by the one that its compression keeps."""
    with reading(name):
        if download.checksum:
            kind, _, expected = download.checksum.partition(":")
            if (found := pooch.file_hash(str(file), kind)) != expected:
                raise InputError(
                    f"{name} has the {kind} {found}, and the published file has {expected}. Download it again. If the "
                    "publisher has changed it, unpack it and give that folder with --from."
                )
            tell(f"{download.name} has the published {kind}.")
            return
        if download.members:
            zipfile.ZipFile(file).close()
        else:
            source = LocatedFile(TableFile(path=name), fs.LocalFileSystem(), str(file.absolute()))
            source.refuse_web_page()
            with source.open() as stream:
                if not sum(map(len, iter(lambda: stream.read(_CHUNK_BYTES), b""))):
                    raise InputError(f"{name} is empty. Download it again.")
    tell(f"No checksum is known for {download.name}.")


def _by_hand(source: Path, dataset: str, download: Download, folder: Path, tell: Tell) -> dict[str, Path]:
    """The published file, or what it unpacks to, in a folder or in one below that which is named for the dataset."""
    home, names = source if source.is_dir() else source.parent, (dataset.lower(), Path(download.name).stem.lower())

    def is_of_another(place: Path) -> bool:
        return (stem := place.name.lower().removesuffix(".zip")) in RECIPES and stem not in names

    below = sorted(one for one in home.glob("*") if one.name.lower().startswith(names) and not is_of_another(one))

    def find(name: str) -> Path | None:
        return next((place / name for place in (home, *below) if (place / name).is_file()), None)

    if not source.exists():
        raise InputError(f"{source} does not exist. Give the folder that holds {download.name}.")
    if is_of_another(source):
        raise InputError(f"{source} is named for another dataset than {dataset}. Fetch that one, or give its folder.")
    is_archive = download.members and zipfile.is_zipfile(source) and source.name not in download.members
    if published := source if is_archive else find(download.name):
        _check(published, download, str(published), tell)
        return _contents(published, download, folder)
    unpacked = {one: one for one in download.members} or {download.name: download.name.removesuffix(".gz")}
    found = {name: file for name, own in unpacked.items() if (file := find(own))}
    if len(found) < len(unpacked):
        raise InputError(f"{source} has neither {download.name} nor what it unpacks to. It is at {download.url}")
    tell(f"Using {', '.join(map(str, found.values()))}. Unpacked files have no checksum.")
    return found


def _contents(file: Path, download: Download, folder: Path) -> dict[str, Path]:
    """The files of a download, by name. An archive's members get the recipe's names, so none can land elsewhere."""
    kept = {member: _derived(folder, file) / member for member in download.members}
    for member, path in kept.items():
        if path.exists():
            continue
        with reading(str(file)), zipfile.ZipFile(file) as archive:
            entry = next((one for one in archive.infolist() if PurePosixPath(one.filename).name == member), None)
            if entry is None:
                raise InputError(f"{file} holds no {member}. Remove it, and download it again.")
            check_unpacked(entry.file_size, entry.compress_size, str(file))
            with archive.open(entry) as packed, _writing(path) as out:
                shutil.copyfileobj(packed, out, _CHUNK_BYTES)
    return kept or {download.name: file}


def _derived(folder: Path, *files: Path) -> Path:
    """The folder for what is made from these files, as they are now."""
    return folder / digest([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])[:8]


def _prepare(recipe: Recipe, files: dict[str, Path], folder: Path) -> None:
    assert recipe.prepare
    try:
        tables = recipe.prepare(files)
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{', '.join(map(str, files.values()))} is not as it was published: {error}") from error
    for name, table in tables.items():
        with _writing(folder / name) as out:
            table.to_csv(out, index=False, mode="wb")


def _writing(path: Path) -> AbstractContextManager[pa.NativeFile]:
    (folder := Folder.at(path.parent)).create()
    return folder.writing(path.name)

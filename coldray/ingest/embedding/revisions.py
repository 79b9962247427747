"""The revision that the name or folder of a model stands for, and the place of its files."""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath

from coldray.errors import InputError
from coldray.ingest.embedding.vector_cache import cached_commit, keep_commit
from coldray.utils.extras import require_extra
from coldray.utils.seeds import digest

_WAIT_SECONDS = 10
# Settings, vocabularies and weights. A repository may also hold code, and its weights in several other formats.
_NEEDED = (".json", ".txt", ".model", ".jinja", ".safetensors")


def is_folder(model: str, beside: str = ".") -> bool:
    """Whether `model` is written as a path, or is a folder that is there. Anything else is a name on the hub."""
    return model.startswith((".", "~")) or os.path.isabs(model) or os.path.isdir(os.path.join(beside, model))


def pinned_revision(model: str, asked: str | None, where: str) -> str:
    """A hub's commit, or a hash of a folder's files. A branch is looked up once, and then stays where it was."""
    if is_folder(model):
        found = _hash_of_files(Path(model), where)
        if asked not in (None, found):
            raise InputError(
                f"{where}: the files in {model} are not those of revision {asked}, so its vectors would not match. "
                "Put that model back, or remove `revision` and run the study again."
            )
        return found
    branch = asked or "main"
    if commit := branch if re.fullmatch("[0-9a-f]{40}", branch) else cached_commit(model, branch):
        return commit
    require_extra("text", where)
    from huggingface_hub import model_info

    try:
        commit = str(model_info(model, revision=branch, timeout=_WAIT_SECONDS).sha)
    except Exception as error:
        commit = _downloaded_before(model, branch, where, error).name
    keep_commit(model, branch, commit)
    return commit


def model_folder(model: str, revision: str, where: str) -> Path:
    """The folder with the files of a pinned model, after any download."""
    if is_folder(model):
        return Path(model)
    from huggingface_hub import model_info, snapshot_download

    try:
        files = [one.rfilename for one in model_info(model, revision=revision, timeout=_WAIT_SECONDS).siblings or ()]
        return Path(snapshot_download(model, revision=revision, allow_patterns=needed_files(files)))
    except Exception as error:
        return _downloaded_before(model, revision, where, error)


def needed_files(files: list[str]) -> list[str]:
    """The files to fetch. Pickled weights count only for a part of the model that has no safetensors."""
    paths = list(map(PurePosixPath, files))
    safe = {path.parent for path in paths if path.suffix == ".safetensors"}
    pickled = [path for path in paths if path.match("pytorch_model*.bin") and path.parent not in safe]
    return [str(path) for path in paths if path.suffix in _NEEDED or path in pickled]


def _downloaded_before(model: str, revision: str, where: str, error: Exception) -> Path:
    """The model's folder in the hub's own cache, which serves where the hub does not."""
    from huggingface_hub import try_to_load_from_cache

    for name in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"):
        if isinstance(file := try_to_load_from_cache(model, name, revision=revision), str):
            return Path(file).parent
    reason = next(iter(str(error).strip().splitlines()), "")[:200].rstrip(".")
    raise InputError(
        f"{where}: cannot fetch the model {model!r} at revision {revision} ({type(error).__name__}: {reason}). "
        "Check its name and the connection to the hub, or give a folder that holds it as `model`."
    ) from None


def _hash_of_files(folder: Path, where: str) -> str:
    """The hash of a model's files, without the hidden ones that git and the hub's client leave."""
    if not any((folder / name).is_file() for name in ("modules.json", "config.json")):
        raise InputError(f"{where}: {folder} is no folder with a model: it has neither modules.json nor config.json.")
    hashes = {}
    try:
        for parent, folders, files in os.walk(folder, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for path in (Path(parent, name) for name in files if not name.startswith(".")):
                with path.open("rb") as file:
                    hashes[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{where}: cannot read the model in {folder}: {error}") from None
    return f"files-{digest(hashes)}"

"""Naming a model by its contents, and finding or fetching its files."""

import hashlib
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs

from hapda_cli.errors import ModelError, cause_of
from hapda_cli.files import atomic_write
from hapda_cli.records import digest

log = logging.getLogger(__name__)

SMOLLM = "HuggingFaceTB/SmolLM2-135M"
SMOLLM_INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROBERTA = "FacebookAI/roberta-base"

# The commit and fingerprint of each model behind the shipped calibrations. An update on the hub then
# cannot move a verdict, and cached work needs neither the network nor the weights.
PINNED = {
    SMOLLM: ("93efa2f097d58c2a74874c7e644dbc9b0cee75a2", "40e7a8ba4e4987ba"),
    SMOLLM_INSTRUCT: ("12fd25f77366fa6b3b4b768ec3050bf629380bac", "ecffe40c806c9f1c"),
    ROBERTA: ("e2da8e2f811d1448a5b465c236feacd80ffbac7b", "4f2849bb2c4f1922"),
}
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"],
    "ignore_patterns": ["*/*"],
}


@dataclass(frozen=True)
class ModelRef:
    """A model. Two are equal when their contents are, whatever they are called."""

    name: str = field(compare=False)
    fingerprint: str


def identify(name: str) -> ModelRef:
    """Name a hub model or a local folder by its contents."""
    if Path(name).is_dir():
        name = str(Path(name).resolve())
    elif name in PINNED:
        return ModelRef(name, PINNED[name][1])
    folder = model_folder(name)
    files = [*folder.glob("*.safetensors"), *(folder / name for name in _DESCRIPTIONS)]
    return ModelRef(name, _remembered_fingerprint(sorted(filter(Path.exists, files))))


def fingerprint(files: Iterable[Path]) -> str:
    """A short digest of the files' contents."""
    digests = []
    for path in files:
        with path.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digest("".join(digests))[:16]


def _remembered_fingerprint(files: list[Path]) -> str:
    """Hashing gigabytes of weights takes seconds, so it is done once for each state of the files."""
    state = [(str(path.resolve()), path.stat().st_size, path.stat().st_ctime_ns) for path in files]
    note = platformdirs.user_cache_path("hapda") / "fingerprints" / digest(repr(state))
    if note.exists():
        return note.read_text()
    value = fingerprint(files)
    try:
        with atomic_write(note) as stream:
            stream.write(value.encode())
    except OSError as error:
        log.debug("The fingerprint of %s was not saved: %s", files[0].parent, error)
    return value


def model_folder(name: str) -> Path:
    """The folder with a model's files, downloading them if this machine lacks them."""
    folder = Path(name) if Path(name).is_dir() else _hub_folder(name)
    if not (folder / "config.json").exists():
        raise ModelError(f"{name} is not a model: it has no config.json.")
    if not any(folder.glob("*.safetensors")):
        raise ModelError(f"{name} has no safetensors weights, and hapda does not open pickled ones.")
    return folder


def _hub_folder(name: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    revision = PINNED[name][0] if name in PINNED else None
    fetch: Any = partial(snapshot_download, name, revision=revision, **_FILES)
    # A snapshot that is already here costs no request; one that a broken download left is completed.
    with suppress(OSError, errors.HFValidationError):
        if any((folder := Path(fetch(local_files_only=True))).glob("*.safetensors")):
            return folder
    try:
        size = sum(file.file_size for file in fetch(dry_run=True) if file.will_download)
        log.info("Downloading %s (%.0f MB), once.", name, size / 1e6)
        return Path(fetch())
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise ModelError(f"There is no folder, and no public hub model, named {name}.") from error
    except Exception as error:  # The hub client passes on whatever its HTTP library raises.
        cause = cause_of(error.__cause__ or error)
        raise ModelError(
            f"{name} is not on this machine and could not be downloaded ({cause}): "
            "check the name and the network, or give a local folder."
        ) from error

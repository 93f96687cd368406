"""The folders that the trainers write: their layout, and the record of how each was made."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from hapda_cli.errors import ModelError, UsageError
from hapda_cli.files import atomic_write
from hapda_cli.models.hub import ModelRef, fingerprint, identify
from hapda_cli.records import digest, short_digest

FORMAT_VERSION = 1
ADAPTERS = ("hum", "mac")
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
PAIR_RECORD = "pair.json"
CLASSIFIER_RECORD = "classifier.json"
ENCODER_ADAPTER = "encoder"
ENCODER_WEIGHTS = "encoder.safetensors"
DCBU_WEIGHTS = "dcbu.safetensors"
CHECKPOINT = "checkpoint.safetensors"
_SEEN = "seen.txt"


@dataclass(frozen=True)
class TrainedPair:
    folder: Path = field(compare=False)
    reference: ModelRef
    fingerprint: str


@dataclass(frozen=True)
class TrainedClassifier:
    folder: Path = field(compare=False)
    encoder: ModelRef
    fingerprint: str
    recipe: dict[str, Any] = field(compare=False)


def open_pair(folder: Path, candidates: Iterable[ModelRef] = ()) -> TrainedPair:
    record = read_record(folder / PAIR_RECORD, "train-pairs")
    files = [folder / adapter / name for adapter in ADAPTERS for name in ADAPTER_FILES]
    return TrainedPair(folder, recorded_model(record, "reference", candidates), _fingerprint(files))


def open_classifier(folder: Path, candidates: Iterable[ModelRef] = ()) -> TrainedClassifier:
    record = read_record(folder / CLASSIFIER_RECORD, "train-classifier")
    recipe = record["recipe"]
    files = [folder / ENCODER_WEIGHTS]
    if recipe["rank"]:
        files += [folder / ENCODER_ADAPTER / name for name in ADAPTER_FILES]
    shape = f"{recipe['layers']},{recipe['max_tokens']},{recipe['token_loss'] > 0}"
    encoder = recorded_model(record, "encoder", candidates)
    return TrainedClassifier(folder, encoder, digest(_fingerprint(files) + shape)[:16], recipe)


def recorded_model(record: dict[str, Any], role: str, candidates: Iterable[ModelRef] = ()) -> ModelRef:
    """The model that was trained on. A candidate with the same contents, such as a local copy, will do."""
    wanted = ModelRef(**record[role])
    found = next((model for model in candidates if model == wanted), None) or identify(wanted.name)
    if found != wanted:
        raise ModelError(f"{wanted.name} has changed since it was the {role} in training: train again.")
    return found


def _fingerprint(files: list[Path]) -> str:
    for path in files:
        if not path.is_file():
            raise ModelError(f"{path} is missing.")
    return fingerprint(files)


def read_record(path: Path, command: str) -> dict[str, Any]:
    try:
        record = orjson.loads(path.read_bytes())
        version = record["version"]
    except OSError as error:
        raise ModelError(
            f"{path.parent} has no {path.name}: give a folder that `hapda {command}` wrote."
        ) from error
    except (orjson.JSONDecodeError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged: it is not a record that `hapda {command}` wrote.") from error
    if version != FORMAT_VERSION:
        raise ModelError(f"{path} has format version {version}, which needs a newer hapda.")
    return record


def finished_record(path: Path, command: str, identity: str) -> dict[str, Any] | None:
    """The record of this very run, if it was stopped only after writing it."""
    if not path.exists():
        return None
    record = read_record(path, command)
    if record.get("identity") != identity:
        raise UsageError(f"{path.parent} already holds trained weights: delete it, or choose another --out.")
    (path.parent / CHECKPOINT).unlink(missing_ok=True)
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    with atomic_write(path) as stream:
        stream.write(orjson.dumps({"version": FORMAT_VERSION, **record}, option=orjson.OPT_INDENT_2) + b"\n")


def write_seen(folder: Path, texts: Iterable[str], earlier: Iterable[str] = ()) -> None:
    """Note which texts were trained on, so that a report can warn when it meets them again."""
    with atomic_write(folder / _SEEN) as stream:
        stream.write(" ".join(sorted({*map(short_digest, texts), *earlier})).encode())


def read_seen(folder: Path) -> set[str]:
    return set((folder / _SEEN).read_text().split()) if (folder / _SEEN).exists() else set()

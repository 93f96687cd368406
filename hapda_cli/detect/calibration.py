"""A calibration: detectors' scores on human text, bound to the models and settings that gave them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from hapda_cli.detect.combination import Combination
from hapda_cli.detect.conformal import HumanScores, texts_needed
from hapda_cli.errors import InputError, UsageError
from hapda_cli.files import atomic_write

FORMAT_VERSION = 1
DEFAULT_FPR = 0.01


@dataclass(frozen=True)
class Sample:
    """Human text of one group. A long document gives several of its passages, each with its own score."""

    documents: int
    words: dict[str, list[int]]
    scores: dict[str, list[float]]


@dataclass(frozen=True)
class Calibration:
    # How many texts came from each source.
    data: dict[str, int]
    languages: list[str]
    # The rate that applies when none is asked for.
    fpr: float
    # The settings of each role's pass, and the names of the models behind their fingerprints.
    passes: dict[str, dict[str, Any]]
    model_names: dict[str, str]
    # The detector that `default` stands for, unless there is a combination.
    default: str
    combination: Combination | None
    group_column: str | None
    samples: dict[str, Sample] = field(repr=False)
    # Short digests of the texts that it was made from.
    seen: str = field(repr=False)

    def covers(self, detector: str) -> bool:
        return all(sample.scores.get(detector) for sample in self.samples.values())

    def differences(self, passes: Mapping[str, Mapping[str, Any]], names: Mapping[str, str]) -> list[str]:
        """How these roles' settings differ from those that were calibrated."""
        names = {**self.model_names, **names}

        def shown(value: Any) -> str:
            return f"{names[value]} ({value})" if isinstance(value, str) and value in names else str(value)

        found = [
            f"{key} {shown(self.passes.get(role, {}).get(key))} there, {shown(value)} here"
            for role, settings in passes.items()
            for key, value in settings.items()
            if self.passes.get(role, {}).get(key) != value
        ]
        return list(dict.fromkeys(found))

    def require_support(self, fpr: float) -> None:
        for group, sample in self.samples.items():
            require_texts(
                sample.documents, fpr, f" with {self.group_column} = {group}" if self.group_column else ""
            )

    def human_scores(self, detector: str, fpr: float) -> dict[str, HumanScores]:
        return {
            group: HumanScores(
                np.array(sample.words[detector]), np.array(sample.scores[detector], float), fpr
            )
            for group, sample in self.samples.items()
        }

    def save(self, path: Path) -> None:
        with atomic_write(Path(path)) as stream:
            stream.write(
                orjson.dumps({"version": FORMAT_VERSION, **vars(self)}, option=orjson.OPT_APPEND_NEWLINE)
            )

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        try:
            stored = orjson.loads(path.read_bytes())
            if (version := stored.pop("version")) != FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, which needs a newer hapda.")
            stored["samples"] = {group: Sample(**sample) for group, sample in stored["samples"].items()}
            stored["combination"] = stored["combination"] and Combination(**stored["combination"])
            return cls(**stored)
        except OSError as error:
            raise InputError(f"The calibration {path} cannot be read: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a calibration that `hapda calibrate` wrote.") from error


def checked_rate(fpr: float) -> float:
    if not 0 < fpr < 1:
        raise UsageError(f"--fpr is a share between 0 and 1, such as 0.01, not {fpr:g}.")
    return fpr


def require_texts(count: int, fpr: float, which: str = "") -> None:
    if count < texts_needed(fpr):
        raise UsageError(
            f"A false-positive rate of {fpr:g} needs at least {texts_needed(fpr)} usable human texts{which}, "
            f"and the calibration has {count}."
        )

"""Settings made concrete: the pass behind each role, the detectors asked for, and their calibration."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hapda_cli.detect.calibration import Calibration
from hapda_cli.detect.registry import DETECTORS, SINGLE_PASS_ROLES, Detector
from hapda_cli.documents import CANONICAL_VERSION
from hapda_cli.errors import ModelError, UsageError
from hapda_cli.models import trained
from hapda_cli.models.hub import ModelRef, fingerprint, identify
from hapda_cli.models.passes import CrossPass, EncoderPass, ModelPass, PairPass, Pass
from hapda_cli.records import Stats
from hapda_cli.stages.multi_pass import sampling_pass
from hapda_cli.stages.settings import PRESETS, Settings

# The one role that is the same for every text, and so is no pass.
NETWORK = "dcbu-network"


class Lineup:
    """Everything is resolved on first use, so a model that no detector needs is never looked for."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.preset = PRESETS[settings.preset]
        self.model_names: dict[str, str] = {}
        self._pair_folder = settings.pair or self.preset.pair
        self._classifier_folder = settings.classifier or self.preset.classifier

    def model(self, name: str) -> ModelRef:
        model = identify(name)
        self.model_names[model.fingerprint] = name
        return model

    def _named_models(self) -> Iterable[ModelRef]:
        """Local copies of the models that the adapters and the classifier were trained on, if any."""
        names = (self.settings.model, self.settings.sampling_model, self.settings.encoder)
        return (self.model(name) for name in names if name)

    @cached_property
    def pair(self) -> trained.TrainedPair:
        if self._pair_folder is None:
            raise UsageError(
                f"The {self.settings.preset} preset ships no adapters: give --pair from train-pairs."
            )
        return trained.open_pair(Path(self._pair_folder), self._named_models())

    @cached_property
    def classifier(self) -> trained.TrainedClassifier:
        if self._classifier_folder is None:
            raise UsageError(f"The {self.settings.preset} preset ships no classifier: give --classifier.")
        return trained.open_classifier(Path(self._classifier_folder), self._named_models())

    @cached_property
    def network(self) -> Stats:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = self.classifier.folder / trained.DCBU_WEIGHTS
        try:
            return load_file(path)
        except (OSError, SafetensorError) as error:
            raise ModelError(f"{path} is missing or damaged: run train-classifier again.") from error

    @cached_property
    def calibration(self) -> Calibration | None:
        path = self.settings.calibration or self.preset.calibration
        return Calibration.load(Path(path)) if path else None

    def pass_for(self, role: str) -> Pass:
        proxy, scoring, sampling = self.settings.model_names()
        match role:
            case "proxy":
                return ModelPass(self.model(proxy))
            case "cross":
                return CrossPass(self.model(scoring), self.model(sampling))
            case "pair":
                return PairPass(self.pair)
            case "reference":
                return ModelPass(self.pair.reference)
            case "encoder":
                return EncoderPass(self.classifier)
            case "dcbu-model":
                record = trained.read_record(
                    self.classifier.folder / trained.CLASSIFIER_RECORD, "train-classifier"
                )
                return ModelPass(trained.recorded_model(record, "model", self._named_models()))
        return sampling_pass(role, self)

    def pass_settings(self, wanted: Pass) -> dict[str, Any]:
        """What changes a pass's numbers, short of device and dtype."""
        four_bit = self.settings.four_bit and not isinstance(wanted, EncoderPass)
        return {
            **wanted.settings(),
            "canonical text": CANONICAL_VERSION,
            "weights": "4-bit" if four_bit else "full",
        }

    def role_settings(self, roles: Iterable[str]) -> dict[str, dict[str, Any]]:
        return {
            role: {"network": fingerprint([self.classifier.folder / trained.DCBU_WEIGHTS])}
            if role == NETWORK and self.network
            else self.pass_settings(self.pass_for(role))
            for role in roles
        }

    def detectors(self, names: Sequence[str]) -> list[Detector]:
        """The detectors named, or the preset's, in order and with `all` expanded."""
        expanded = [one for name in names or self.preset.detectors for one in self._expand(name.lower())]
        return [self._default() if name == "default" else DETECTORS[name] for name in dict.fromkeys(expanded)]

    def _expand(self, name: str) -> list[str]:
        if name == "all":
            absent = {"pair"} if self._pair_folder is None else set()
            absent |= {"encoder"} if self._classifier_folder is None else set()
            return [
                "default",
                *(n for n, d in DETECTORS.items() if (SINGLE_PASS_ROLES - absent) >= set(d.needs)),
            ]
        if name != "default" and name not in DETECTORS:
            close = difflib.get_close_matches(name, ["default", "all", *DETECTORS], n=1)
            hint = f"did you mean {close[0]}?" if close else "`hapda detectors` lists them."
            raise UsageError(f"There is no detector named {name}: {hint}")
        return [name]

    def _default(self) -> Detector:
        if self.calibration and self.calibration.combination:
            return self.calibration.combination.detector()
        return replace(DETECTORS[self.default_name], name="default")

    @property
    def default_name(self) -> str:
        return self.calibration.default if self.calibration else self.preset.default

    def trained_on(self, roles: Sequence[str]) -> set[str]:
        """Short digests of the texts behind these roles' trained weights."""
        seen = trained.read_seen(self.pair.folder) if "pair" in roles else set()
        return seen | (trained.read_seen(self.classifier.folder) if "encoder" in roles else set())

    def why_uncalibrated(self, detector: Detector) -> str | None:
        if self.calibration is None or not self.calibration.covers(detector.name):
            return f"No calibration covers {detector.name}; `hapda calibrate` makes one from human text."
        if differences := self.calibration.differences(self.role_settings(detector.needs), self.model_names):
            mismatch = f"was made with other models or settings: {'; '.join(differences)}."
            if self.settings.calibration:
                raise UsageError(f"{self.settings.calibration} {mismatch}")
            return f"No calibration covers {detector.name} here, since the shipped one {mismatch}"
        return None

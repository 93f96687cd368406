"""Which models to use and how to run them. Importing this is cheap."""

from dataclasses import dataclass, field
from pathlib import Path

from hapda_cli.errors import UsageError
from hapda_cli.models.hub import SMOLLM, SMOLLM_INSTRUCT
from hapda_cli.stages.multi_pass import MultiPass

SHIPPED = Path(__file__).parents[1] / "shipped"
DTYPES = ("bfloat16", "float32", "float16")


@dataclass(frozen=True)
class Preset:
    # The proxy of the one-model detectors.
    model: str
    # The two-model detectors: Binoculars' performer and observer.
    scoring_model: str
    sampling_model: str
    pair: Path | None
    classifier: Path | None
    calibration: Path | None
    # What `default` stands for when no calibration says.
    default: str
    # What is computed when no detector is named.
    detectors: tuple[str, ...] = ("all",)


_SHIPPED_MODELS = (SMOLLM, SMOLLM_INSTRUCT, SMOLLM, SHIPPED / "pair", SHIPPED / "classifier")
_GPT_J, _GPT_NEO = "EleutherAI/gpt-j-6b", "EleutherAI/gpt-neo-2.7B"
PRESETS = {
    "default": Preset(*_SHIPPED_MODELS, SHIPPED / "default.json", "binoculars"),
    "fast": Preset(*_SHIPPED_MODELS, SHIPPED / "fast.json", "encoder", ("default", "encoder")),
    "paper": Preset(_GPT_J, _GPT_J, _GPT_NEO, None, None, None, "fast-detectgpt"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A preset, and what overrides it."""

    preset: str = "default"
    model: str | None = None
    scoring_model: str | None = None
    sampling_model: str | None = None
    # A local copy of the encoder that the classifier was trained on.
    encoder: str | None = None
    pair: Path | None = None
    classifier: Path | None = None
    calibration: Path | None = None
    device: str = "auto"
    dtype: str = "auto"
    four_bit: bool = False
    # None is HAPDA_CACHE, or else the user's cache folder.
    cache: Path | None = None
    no_cache: bool = False
    multi_pass: MultiPass = field(default_factory=MultiPass)

    def __post_init__(self) -> None:
        for name, choices in (("preset", tuple(PRESETS)), ("dtype", ("auto", *DTYPES))):
            if getattr(self, name) not in choices:
                raise UsageError(f"--{name} is one of {', '.join(choices)}, not {getattr(self, name)}.")

    def model_names(self) -> tuple[str, str, str]:
        """The proxy, scoring and sampling models. A user's own proxy fills the roles left open."""
        preset = PRESETS[self.preset]
        proxy = self.model or preset.model
        if proxy == preset.model and not (self.model and self.sampling_model):
            scoring, sampling = preset.scoring_model, preset.sampling_model
            if self.sampling_model not in (None, sampling):
                scoring = proxy
        else:
            scoring = sampling = proxy
        return proxy, self.scoring_model or scoring, self.sampling_model or sampling

"""The settings of the detectors that sample, and their passes. Importing this is cheap."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hapda_cli.errors import UsageError
from hapda_cli.models.endpoint import Endpoint, check_address
from hapda_cli.models.hub import SMOLLM_INSTRUCT

if TYPE_CHECKING:
    from hapda_cli.models.passes import Pass
    from hapda_cli.stages.lineup import Lineup

_COUNTS = {"perturbations": (1, 1000), "draws": (2, 1000), "regenerations": (1, 100), "rewrites": (1, 7)}


@dataclass(frozen=True, kw_only=True)
class MultiPass:
    mask_model: str = "google-t5/t5-small"
    perturbations: int = 10
    draws: int = 100
    regenerations: int = 10
    rewrites: int = 7
    # A local instruction model, or with `endpoint` the name of a model that it serves.
    rewriter: str | None = None
    endpoint: str | None = None
    timeout: float = 120.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _COUNTS.items():
            if not least <= getattr(self, name) <= most:
                raise UsageError(f"--{name} is from {least} to {most}, not {getattr(self, name)}.")
        if not 0 < self.timeout <= 86400:
            raise UsageError(f"--timeout is a number of seconds above 0, not {self.timeout}.")
        if self.endpoint:
            check_address(self.endpoint)

    @property
    def rewriter_name(self) -> str:
        return self.rewriter or SMOLLM_INSTRUCT

    def served(self, model: str | None, option: str) -> Endpoint | None:
        """The endpoint, if the user named one, serving `model`."""
        if not self.endpoint:
            return None
        if not model:
            raise UsageError(f"--endpoint needs {option}, the name of a model that it serves.")
        return Endpoint(self.endpoint.rstrip("/"), model, self.timeout)


def sampling_pass(role: str, lineup: Lineup) -> Pass:
    from hapda_cli.detect.multi_pass import lastde_4_8_15
    from hapda_cli.models.multi_pass import DrawPass, PerturbationPass, RegenerationPass, RewritePass
    from hapda_cli.models.passes import CrossPass, ModelPass

    own, model = lineup.settings.multi_pass, lineup.model
    proxy, scoring, sampling = lineup.settings.model_names()
    match role:
        case "perturbations":
            return PerturbationPass(
                ModelPass(model(proxy)), model(own.mask_model), own.perturbations, own.seed
            )
        case "draws":
            return DrawPass(CrossPass(model(scoring), model(sampling)), lastde_4_8_15, own.draws, own.seed)
        case "regenerations":
            return RegenerationPass(ModelPass(model(proxy)), own.regenerations, own.seed)
        case "rewrites":
            rewriter = own.served(own.rewriter, "--rewriter") or model(own.rewriter_name)
            return RewritePass(rewriter, own.rewrites, own.seed)
    raise KeyError(role)

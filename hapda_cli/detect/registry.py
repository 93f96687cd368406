"""Every detector, by name."""

from collections.abc import Callable
from dataclasses import dataclass

from hapda_cli.detect import multi_pass, zero_shot
from hapda_cli.detect.dcbu import dcbu
from hapda_cli.detect.evidence import PER_TOKEN_ROLES, Evidence, mean
from hapda_cli.detect.lastde import lastde
from hapda_cli.detect.weights import VARIANTS, hapda_weights


@dataclass(frozen=True)
class Detector:
    name: str
    # The roles whose statistics it reads.
    needs: tuple[str, ...]
    score: Callable[[Evidence], float]
    source: str

    @property
    def scores_passages(self) -> bool:
        return PER_TOKEN_ROLES.issuperset(self.needs)


def _plain(name: str, function: Callable[..., float], needs: tuple[str, ...], source: str) -> Detector:
    return Detector(name, needs, lambda evidence: function(*(evidence[role] for role in needs)), source)


def _with_hapda(
    name: str, function: Callable[..., float], needs: tuple[str, ...], source: str
) -> list[Detector]:
    """A detector and its weighted forms. The weights follow the tokens of its first role."""

    def weighted(variant: str) -> Detector:
        def score(evidence: Evidence) -> float:
            weights = hapda_weights(evidence, variant, evidence[needs[0]]["end"])
            return function(*(evidence[role] for role in needs), weights)

        origin = "HAPDA's weights, on a log scale" if variant == "+hapda-log" else _HAPDA
        return Detector(name + variant, (*needs, *VARIANTS[variant]), score, origin)

    return [_plain(name, function, needs, source), *map(weighted, VARIANTS)]


_HAPDA = "Jiang et al., HAPDA"
_GLTR = "Gehrmann et al., GLTR"
_FAST = "Bao et al., Fast-DetectGPT"
_DETECTGPT = "Mitchell et al., DetectGPT"
_DETECTLLM = "Su et al., DetectLLM"
_LASTDE = "Xu et al., Lastde"
_DNA_GPT = "Yang et al., DNA-GPT"
_DCBU = "Zhang et al., DCBU"

DETECTORS = {
    detector.name: detector
    for detector in [
        *_with_hapda("likelihood", zero_shot.likelihood, ("proxy",), "Solaiman et al., Release Strategies"),
        _plain("rank", zero_shot.rank, ("proxy",), _GLTR),
        *_with_hapda("log-rank", zero_shot.log_rank, ("proxy",), _DETECTGPT),
        *_with_hapda("entropy", zero_shot.entropy, ("proxy",), _GLTR),
        _plain("lrr", zero_shot.lrr, ("proxy",), _DETECTLLM),
        _plain("gltr", zero_shot.gltr, ("proxy",), _GLTR),
        *_with_hapda("fast-detectgpt", zero_shot.fast_detectgpt, ("cross",), _FAST),
        *_with_hapda("fast-detectgpt-token", zero_shot.fast_detectgpt_token, ("cross",), _HAPDA),
        _plain("fast-detectgpt-single", zero_shot.fast_detectgpt_single, ("proxy",), _FAST),
        _plain("binoculars", zero_shot.binoculars, ("cross",), "Hans et al., Binoculars"),
        _plain("lastde", lambda proxy: lastde(proxy["logprob"]), ("proxy",), _LASTDE),
        _plain("preference", zero_shot.preference, ("pair",), "HAPDA's adapters, signed"),
        _plain("encoder", lambda encoder: mean(encoder["evidence"]), ("encoder",), _DCBU),
        _plain("dcbu", dcbu, ("encoder", "dcbu-model", "dcbu-network"), _DCBU),
        _plain("lastde++", multi_pass.lastde_plus, ("draws",), _LASTDE),
        *_with_hapda("detectgpt", multi_pass.detectgpt, ("proxy", "perturbations"), _DETECTGPT),
        _plain("npr", multi_pass.npr, ("proxy", "perturbations"), _DETECTLLM),
        _plain("dna-gpt", multi_pass.bscore, ("regenerations",), f"{_DNA_GPT} (BScore)"),
        _plain("dna-gpt-wscore", multi_pass.wscore, ("proxy", "regenerations"), f"{_DNA_GPT} (WScore)"),
        _plain("raidar", multi_pass.raidar, ("rewrites",), "Mao et al., Raidar"),
    ]
}

# Roles that cost no sampling and no rewriting. `all` is every detector that needs only these.
SINGLE_PASS_ROLES = PER_TOKEN_ROLES | {"dcbu-model", "dcbu-network"}

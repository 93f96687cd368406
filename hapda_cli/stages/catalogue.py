"""What each detector costs under some settings. No model is fetched to say so."""

from pathlib import Path

from hapda_cli.detect.registry import DETECTORS
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.settings import Settings


def _role_costs(settings: Settings) -> dict[str, list[tuple[str, str]]]:
    """For each role, its pieces of work and the model that does each."""
    proxy, scoring, sampling = (Path(name).name for name in settings.model_names())
    own = settings.multi_pass
    rewriter = f"{own.rewriter_name} at {own.endpoint}" if own.endpoint else Path(own.rewriter_name).name
    return {
        "proxy": [("pass", proxy)],
        "cross": [("pass", scoring), ("pass", sampling)],
        "pair": [("adapter pass", "hum"), ("adapter pass", "mac")],
        "reference": [],
        "encoder": [("encoder pass", "the encoder")],
        "dcbu-model": [("pass", "the classifier's causal model")],
        "dcbu-network": [],
        "perturbations": [
            (f"{own.perturbations} x mask filling", Path(own.mask_model).name),
            (f"{own.perturbations} x pass over a copy", proxy),
        ],
        "draws": [("pass", scoring), ("pass", sampling), (f"{own.draws} x draw a token", sampling)],
        "regenerations": [(f"{own.regenerations} x write half the text", proxy)],
        "rewrites": [(f"{own.rewrites} x rewrite", rewriter)],
    }


def catalogue(settings: Settings) -> list[dict[str, str]]:
    costs, rows = _role_costs(settings), []
    for detector in Lineup(settings).detectors(["default", *DETECTORS]):
        work = list(dict.fromkeys(piece for role in detector.needs for piece in costs[role]))
        kinds = [kind for kind, _ in work]
        rows.append(
            {
                "name": detector.name,
                "cost": ", ".join(
                    f"{kinds.count(k)} x {k}" if kinds.count(k) > 1 else k for k in dict.fromkeys(kinds)
                ),
                "models": ", ".join(dict.fromkeys(model for _, model in work)),
                "source": detector.source,
            }
        )
    return rows

"""The options of the detectors that sample, and of the endpoint."""

from typing import Annotated, Any

from typer import Option

from hapda_cli.stages.multi_pass import MultiPass


def _option(help: str, **options: Any) -> Any:
    return Option(help=help, rich_help_panel="Sampling and rewriting", **options)


EndpointUrl = Annotated[
    str | None,
    _option("Send text to this OpenAI-compatible server. Its key is read from HAPDA_API_KEY.", metavar="URL"),
]
Timeout = Annotated[float, _option("How long to wait for each of its replies.", metavar="SECONDS")]
Seed = Annotated[int, _option("Combined with each text to seed its samples.")]


def multi_pass_options(
    mask_model: Annotated[str, _option("The T5 model of detectgpt and npr.")] = MultiPass.mask_model,
    perturbations: Annotated[int, _option("Copies for detectgpt and npr.")] = MultiPass.perturbations,
    draws: Annotated[int, _option("Drawn series for lastde++.")] = MultiPass.draws,
    regenerations: Annotated[int, _option("Continuations for dna-gpt.")] = MultiPass.regenerations,
    rewrites: Annotated[int, _option("Instructions for raidar, from 1 to 7.")] = MultiPass.rewrites,
    rewriter: Annotated[str | None, _option("raidar's instruction model, here or at --endpoint.")] = None,
    endpoint: EndpointUrl = None,
    timeout: Timeout = MultiPass.timeout,
    seed: Seed = 0,
) -> MultiPass:
    return MultiPass(**locals())

"""`hapda generate`."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hapda_cli.cli.multi_pass import EndpointUrl, Seed, Timeout
from hapda_cli.cli.options import Paths, column_options, run_options, with_options
from hapda_cli.cli.progress import showing_progress
from hapda_cli.stages.multi_pass import MultiPass
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns

log = logging.getLogger(__name__)


@with_options(settings=run_options, columns=column_options)
def generate(
    paths: Paths,
    out: Annotated[Path, Option(metavar="FILE", help="A .jsonl file. The same command resumes it.")],
    settings: Settings,
    columns: Columns,
    model: Annotated[
        str | None,
        Option(help="A hub name, a folder, or a model at --endpoint.", show_default="SmolLM2-135M"),
    ] = None,
    mode: Annotated[str, Option(help="continuation or instruction.")] = "continuation",
    prompts: Annotated[bool, Option("--prompts", help="The input is prompts, with no human text.")] = False,
    max_words: Annotated[int, Option(help="Cut both texts to this length.")] = 200,
    temperature: Annotated[float, Option(help="0 is greedy.")] = 1.0,
    top_p: float = 1.0,
    top_k: Annotated[int, Option(help="0 keeps every token.")] = 0,
    four_bit: Annotated[bool, Option("--4bit", help="Load the model in 4 bits.")] = False,
    endpoint: EndpointUrl = None,
    timeout: Timeout = MultiPass.timeout,
    seed: Seed = 0,
) -> None:
    """Write a machine counterpart for each human text, to train or benchmark on."""
    from hapda_cli.documents import read_documents
    from hapda_cli.documents.outputs import Outputs, check_outputs
    from hapda_cli.models.writing import Decoding
    from hapda_cli.stages import generate as stage

    decoding = Decoding(temperature, top_p, top_k)
    plan = stage.GeneratePlan(model=model, mode=mode, prompts=prompts, max_words=max_words, decoding=decoding)
    sampling = MultiPass(endpoint=endpoint, timeout=timeout, seed=seed)
    settings = replace(settings, four_bit=four_bit, multi_pass=sampling)
    check_outputs(Outputs(predictions=out), paths)
    if prompts:
        columns = replace(columns, text=columns.text or "prompt")
    with showing_progress("texts") as progress:
        count = stage.generate(read_documents(paths, columns, labelled=True), out, plan, settings, progress)
    log.info("%s holds %d machine texts.", out, count)

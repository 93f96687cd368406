"""Fast-DetectGPT centred under HAPDA's weights, which takes whole distributions that the cache lacks.

python benchmarks/paper/centring.py PAIR DATA... > centring.json

The pair's reference is the proxy. The formulas are written anew on plain peft, so the run also checks
hapda's own `likelihood+hapda` and `fast-detectgpt+hapda` against them.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from hapda_cli.documents import Columns, canonicalise
from hapda_cli.evaluate.measure import measure
from hapda_cli.models.hub import model_folder
from hapda_cli.models.runtime import choose_runtime
from hapda_cli.models.trained import open_pair
from hapda_cli.records import no_progress
from hapda_cli.stages.report_data import read_benchmark
from hapda_cli.stages.report_table import tabulate
from hapda_cli.stages.score import score
from hapda_cli.stages.settings import Settings

CHECKED = ["likelihood+hapda", "fast-detectgpt+hapda"]
CHECKED_TEXTS = 6
# A difference of two close probabilities is much disturbed by rounding.
DTYPE = "float32"


class Pair:
    def __init__(self, folder):
        runtime, self.name = choose_runtime(dtype=DTYPE), open_pair(folder).reference.name
        self.tokenizer = AutoTokenizer.from_pretrained(model_folder(self.name))
        reference = AutoModelForCausalLM.from_pretrained(model_folder(self.name), dtype=runtime.dtype)
        self.model = PeftModel.from_pretrained(reference, folder / "hum", adapter_name="hum")
        self.model.load_adapter(folder / "mac", adapter_name="mac")
        self.model.to(runtime.device).eval()

    @torch.no_grad()
    def logprobs(self, text):
        """The tokens, and the distributions of the reference, `hum` and `mac`."""
        ids = [self.tokenizer.bos_token_id, *self.tokenizer(text).input_ids]
        ids = torch.tensor(ids, device=self.model.device)
        logits = self.model(input_ids=ids.repeat(3, 1), adapter_names=["__base__", "hum", "mac"]).logits
        return ids[1:, None], *logits[:, :-1].float().log_softmax(-1)


def variants(tokens, reference, hum, mac):
    """Each variant's score for one text."""

    def observed(values):
        return values.gather(-1, tokens)[:, 0]

    p, p_hum, p_mac = reference.exp(), hum.exp(), mac.exp()
    logprob, mean = observed(reference), (p * reference).sum(-1)
    variance = (p * reference**2).sum(-1) - mean**2
    certainty = 1 + ((p_hum * hum).sum(-1) + (p_mac * mac).sum(-1)) / (2 * math.log(p.shape[-1]))
    gap = (p_hum - p_mac).abs()
    paper = observed(gap) * certainty
    scores = {}
    for suffix, w in {"": torch.ones_like(paper), "+hapda": paper}.items():
        scores[f"likelihood{suffix}"] = w @ logprob / w.sum()
        scores[f"fast-detectgpt{suffix}"] = w @ (logprob - mean) / (w**2 @ variance).sqrt()
    # Centred so that each weighted term has mean zero when the reference writes the token.
    tilted = p * gap
    centre = (tilted * reference).sum(-1) / tilted.sum(-1).clamp_min(1e-30)
    spread = certainty**2 @ (tilted * gap * (reference - centre[:, None]) ** 2).sum(-1)
    scores["fast-detectgpt+hapda-centred"] = paper @ (logprob - centre) / spread.sqrt()
    return {name: value.item() for name, value in scores.items()}


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def main(folder, *data):
    pair, results = Pair(Path(folder)), {}
    settings = Settings(
        model=pair.name, scoring_model=pair.name, pair=Path(folder), dtype=DTYPE, no_cache=True
    )
    for path in data:
        documents, _ = read_benchmark([path], Columns(), None)
        texts = [canonicalise(document.text).text for document in documents]
        found = {text: variants(*pair.logprobs(text)) for text in dict.fromkeys(texts)}
        scores = columns([found[text] for text in texts])
        own = columns([result.scores for result in score(texts[:CHECKED_TEXTS], settings, CHECKED)])
        table = replace(tabulate(documents, {}, None, no_progress)[0], scores=scores)
        results[Path(path).name] = measure(table) | {
            "difference_from_hapda_in_sd": {
                name: np.abs(own[name] - scores[name][:CHECKED_TEXTS]).max() / scores[name].std()
                for name in CHECKED
            },
        }
    print(orjson.dumps(results, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])

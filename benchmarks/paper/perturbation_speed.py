"""DetectGPT with NPR against plain loops, over the same perturbed copies, model and precision.

python benchmarks/paper/perturbation_speed.py DATA [TEXTS]
"""

import sys
import time
from itertools import islice

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from hapda_cli.detect import multi_pass
from hapda_cli.documents import canonicalise, read_documents
from hapda_cli.models.hub import model_folder
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.writing import new_engine


class PlainLoop:
    """One text at a time, with ranks from a sort, as in the published code."""

    def __init__(self, name, runtime):
        self.tokenizer = AutoTokenizer.from_pretrained(model_folder(name))
        self.model = AutoModelForCausalLM.from_pretrained(model_folder(name), dtype=runtime.dtype)
        self.model.to(runtime.device)

    def forward(self, text):
        ids = torch.tensor(
            [self.tokenizer.bos_token_id, *self.tokenizer(text).input_ids], device=self.model.device
        )
        return self.model(ids[None]).logits[0, :-1].float(), ids[1:, None]

    def statistics(self, text, shared):
        logits, targets = self.forward(text)
        logprob = logits.log_softmax(-1).gather(-1, targets).mean().item()
        logits = logits if shared else self.forward(text)[0]
        ranks = (logits.argsort(-1, descending=True) == targets).nonzero()[:, 1] + 1
        return logprob, ranks.log().mean().item()

    def scores(self, texts, copies, shared):
        found = []
        for text, own in zip(texts, copies, strict=True):
            (logprob, *logprobs), (rank, *ranks) = zip(
                *(self.statistics(t, shared) for t in [text, *own]), strict=True
            )
            found.append(((logprob - np.mean(logprobs)) / np.std(logprobs), np.mean(ranks) / rank))
        return np.array(found)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


@torch.no_grad()
def main(data, count=10):
    texts = [canonicalise(document.text).text for document in islice(read_documents([data]), int(count))]
    engine, wanted = new_engine(Settings()), Lineup(Settings()).pass_for("perturbations")
    plain = PlainLoop(wanted.proxy.model.name, engine.runtime)

    def ours(texts, copies):
        stats = zip(
            engine.run([wanted.proxy], texts)[wanted.proxy], wanted.measure(engine, copies), strict=True
        )
        return np.array([(multi_pass.detectgpt(*both), multi_pass.npr(*both)) for both in stats])

    warm_up = [texts[0]], [wanted.copies(engine, texts[0])[:2]]
    ours(*warm_up), plain.scores(*warm_up, shared=True)
    copies, filling = timed(lambda: [wanted.copies(engine, text) for text in texts])
    scores, seconds = timed(lambda: ours(texts, copies))
    print(f"{len(texts)} texts, {wanted.count} copies each, {engine.runtime.precision}; CPU seconds")
    print(f"mask filling {filling:.1f}; hapda's scoring {seconds:.1f}")
    for title, shared in (("a pass for each statistic", False), ("one pass for both", True)):
        expected, slow = timed(lambda shared=shared: plain.scores(texts, copies, shared))
        print(
            f"plain loop, {title}: {slow:.1f}, {slow / seconds:.1f}x; "
            f"{(slow + filling) / (seconds + filling):.1f}x with the filling added to both; "
            f"largest differences in detectgpt and npr {np.abs(scores - expected).max(0).round(3)}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

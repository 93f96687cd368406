"""hapda beside the plain baseline, on the same models and texts, in one run.

python -m benchmarks.speed CORPUS
"""

import sys
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.plain import Plain, flops, matmul_rate, timed
from hapda_cli.documents import canonicalise, read_documents
from hapda_cli.models.batching import causal_windows
from hapda_cli.models.hub import SMOLLM, SMOLLM_INSTRUCT, model_folder
from hapda_cli.models.runtime import choose_runtime
from hapda_cli.records import Document
from hapda_cli.stages.score import Scorer
from hapda_cli.stages.settings import Settings

# How far each score may lie from the baseline's, in bfloat16. Its rounded logits tie, which lowers ranks.
TOLERANCES = {
    "likelihood": 0.03,
    "log-rank": 0.08,
    "entropy": 0.06,
    "lrr": 0.15,
    "fast-detectgpt": 0.3,
    "binoculars": 0.025,
}


def workloads(corpus):
    documents = list(read_documents([corpus / "calibration" / "human.jsonl.gz"]))
    texts = [canonicalise(document.text).text for document in Random(0).sample(documents, 60)]
    return {"short": texts[:24], "long": [canonicalise(" ".join(texts[i : i + 9])).text for i in (24, 33)]}


def load_plain(device):
    def load(name):
        model = AutoModelForCausalLM.from_pretrained(model_folder(name), dtype=torch.float32).to(device)
        return model.eval(), AutoTokenizer.from_pretrained(model_folder(name))

    return Plain(load(SMOLLM), load(SMOLLM_INSTRUCT))


def run_hapda(scorer, texts):
    return [result.scores for result in scorer.score(Document("", text) for text in texts)]


def main(corpus, dtype="auto"):
    runtime = choose_runtime(dtype=dtype)
    plain, rate = load_plain(runtime.device), matmul_rate(runtime, 2048)
    settings = partial(Settings, no_cache=True, dtype=dtype)
    scorers = {
        "six detectors": Scorer(settings(), list(TOLERANCES)),
        "binoculars": Scorer(settings(), ["binoculars"]),
        "default": Scorer(settings(), ["default"]),
        "--preset fast": Scorer(settings(preset="fast")),
    }
    print(
        f"{runtime.device}, {runtime.precision}, {torch.get_num_threads()} threads,",
        f"matmul {rate / 1e9:.0f} GFLOP/s\n",
    )
    print("| Texts | Work | Baseline s | hapda s | Ratio | hapda tokens/s | Share of matmul rate |")
    print("| --- " * 7 + "|")
    worst = dict.fromkeys(TOLERANCES, 0.0)
    for name, texts in workloads(corpus).items():
        model, tokenizer = plain.sampling
        ids = [np.array(tokenizer(text).input_ids) for text in texts]
        work = 2 * flops(model, [len(w.ids) for row in ids for w in causal_windows(0, row, 0, plain.window)])
        plain.binoculars(texts[0][:500])
        baseline = {detector: timed(plain.score, detector, texts) for detector in TOLERANCES}
        for label, scorer in scorers.items():
            run_hapda(scorer, [texts[0][:500]])
            seconds, scores = timed(run_hapda, scorer, texts)
            compared = [detector for detector in scorer.detectors if detector in TOLERANCES]
            for detector in compared:
                differences = np.subtract([row[detector] for row in scores], baseline[detector][1])
                worst[detector] = max(worst[detector], np.abs(differences).max())
            # The default and the fast preset have no plain form, and are set beside plain Binoculars.
            before = sum(baseline[detector][0] for detector in compared or ["binoculars"])
            share = f"{work / seconds / rate:.0%}" if compared else ""
            speed = sum(map(len, ids)) / seconds
            print(
                f"| {name} | {label} | {before:.1f} | {seconds:.2f} | {before / seconds:.1f}x |",
                f"{speed:,.0f} | {share} |",
            )
    print("\nLargest differences from the baseline:", ", ".join(f"{d} {gap:.4f}" for d, gap in worst.items()))
    return int(any(worst[detector] > tolerance for detector, tolerance in TOLERANCES.items()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))

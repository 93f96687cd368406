"""One detector, likelihood, on a GPU, beside the plain baseline. It needs no download.

python -m benchmarks.gpu [SHAPE...]
"""

import sys

import numpy as np
import torch

from benchmarks.plain import Plain, flops, matmul_rate, timed
from benchmarks.shapes import SHAPES, random_model, random_texts, runner
from hapda_cli.detect.zero_shot import likelihood
from hapda_cli.models.runtime import choose_runtime

_BASELINE_TEXTS = 24
_TOLERANCE = 0.02


def measure(shape, runtime, rate):
    """Print the shape's row, and return whether the scores agree."""
    model, tokenizer = random_model(shape, runtime.device)
    texts = random_texts(2048 if shape == "SmolLM2-135M" else 384)
    lengths = [text.count(" ") + 1 for text in texts]
    plain, baselines = Plain((model, tokenizer), None), []
    for dtype in (torch.float32, runtime.dtype):
        model.to(dtype)
        plain.score("likelihood", texts[:_BASELINE_TEXTS])
        seconds, scores = timed(plain.score, "likelihood", texts[:_BASELINE_TEXTS])
        baselines.append((sum(lengths[:_BASELINE_TEXTS]) / seconds, scores))
    run = runner(model, tokenizer, runtime)
    run(texts[:128])
    torch.cuda.reset_peak_memory_stats()
    seconds, scores = timed(lambda: [likelihood(stats) for stats in run(texts)])
    speed, gap = sum(lengths) / seconds, np.abs(np.subtract(scores[:_BASELINE_TEXTS], baselines[0][1])).max()
    cells = [
        f"{speed:,.0f}",
        *(f"{speed / baseline:.1f}x" for baseline, _ in baselines),
        f"{flops(model, lengths) / seconds / rate:.0%}",
        f"{torch.cuda.max_memory_allocated() / 1e9:.1f}",
        f"{gap:.4f}",
    ]
    print(f"| {shape} | {' | '.join(cells)} |", flush=True)
    # Rounding alone moves a deep random model's scores, so the plain path in bfloat16 sets the scale.
    return gap <= max(_TOLERANCE, 2 * np.abs(np.subtract(baselines[1][1], baselines[0][1])).max())


def main(shapes):
    if not torch.cuda.is_available():
        print("Skipped: there is no GPU.")
        return 0
    runtime = choose_runtime("cuda")
    rate = matmul_rate(runtime, 8192)
    print(f"{torch.cuda.get_device_name()}, {runtime.precision}, matmul {rate / 1e12:.0f} TFLOP/s\n")
    print("| Shape | Tokens/s | Over float32 | Over bfloat16 | Share of matmul rate | Peak GB | Score gap |")
    print("| --- " * 7 + "|")
    agreed = [measure(shape, runtime, rate) for shape in shapes or SHAPES]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.plain import Plain
from benchmarks.shapes import SHAPES, random_model, random_texts, runner
from hapda_cli.models.runtime import choose_runtime
from hapda_cli.stages.score import score
from tests import tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("shape", SHAPES)
def test_real_shapes_agree_with_the_plain_path_without_a_float32_copy_of_the_logits(shape):
    model, tokenizer = random_model(shape, "cuda")
    texts, runtime = random_texts(128), choose_runtime("cuda")
    expected = Plain((model, tokenizer), None).score("likelihood", texts[:4])
    run = runner(model.to(runtime.dtype), tokenizer, runtime)
    torch.cuda.reset_peak_memory_stats()
    weights = torch.cuda.memory_allocated()
    statistics = run(texts)
    assert [stats["logprob"].mean() for stats in statistics[:4]] == pytest.approx(expected, abs=0.02)
    assert torch.cuda.max_memory_allocated() - weights < runtime.batch_tokens * model.config.vocab_size * 4


def test_every_detector_and_verdict_agrees_with_the_cpu(settings):
    texts = [tiny.human(1), tiny.machine(1), tiny.human(2, 700)]
    results = [
        list(score(texts, replace(settings, device=device, no_cache=True))) for device in ("cpu", "cuda")
    ]
    for on_cpu, on_gpu in zip(*results, strict=True):
        assert on_gpu.verdict == on_cpu.verdict
        assert on_gpu.scores == pytest.approx(on_cpu.scores, rel=0.02, abs=0.01)


def test_running_out_of_gpu_memory_shrinks_the_batch(caplog):
    model, tokenizer = random_model("SmolLM2-135M", "cuda")
    runtime, texts = choose_runtime("cuda"), random_texts(128)
    run = runner(model.to(runtime.dtype), tokenizer, runtime)
    expected = [stats["logprob"].mean() for stats in run(texts)]
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 1e9
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.get_device_properties().total_memory)
    try:
        cramped = [stats["logprob"].mean() for stats in run(texts)]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "ran out of memory" in caplog.text
    np.testing.assert_allclose(cramped, expected, atol=0.02)

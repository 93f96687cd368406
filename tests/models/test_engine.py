import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st
from peft import PeftModel
from safetensors.torch import save
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.plain import Plain
from hapda_cli.errors import ModelError, UsageError
from hapda_cli.models.batching import causal_windows
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.engine import Engine
from hapda_cli.models.hub import identify
from hapda_cli.models.passes import CrossPass, EncoderPass, ModelPass, PairPass
from hapda_cli.models.runtime import choose_runtime
from hapda_cli.models.trained import open_classifier, open_pair
from tests import tiny

TEXTS = [
    tiny.human(1, 20),
    tiny.machine(2, 22),
    "A café 🙂 says <|endoftext|> here.",
    tiny.human(3, 400),
    "x",
]
ARCHITECTURES = {
    "llama": {},
    "mistral": {"sliding_window": 16},
    "qwen2": {},
    "qwen3": {"head_dim": 8},
    "gpt2": {},
    "gptj": {"rotary_dim": 4, "vocab_size": 432},
    "gpt_neo": {"attention_types": [[["global", "local", "global"], 1]], "window_size": 16},
    "gpt_neox": {},
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 16},
    "bloom": {},
    "falcon": {},
    "phi": {},
    "gemma2": {"head_dim": 8, "final_logit_softcapping": 2.0},
    "cohere": {"logit_scale": 0.25},
    "granite": {"logits_scaling": 4.0},
}


def run(passes, texts=TEXTS, dtype="float32"):
    results = Engine(choose_runtime("cpu", dtype), passes).run(passes, texts)
    return [results[wanted] for wanted in passes]


def plain_logprobs(folder, text, model=None):
    model = model or AutoModelForCausalLM.from_pretrained(folder)
    logits, ids = Plain(None, None, window=128).logits(
        (model.eval(), AutoTokenizer.from_pretrained(folder)), text
    )
    return logits.double().log_softmax(-1), ids


def close(actual, expected, tolerance=2e-3):
    np.testing.assert_allclose(
        actual, expected.squeeze(-1) if expected.ndim > 1 else expected, atol=tolerance
    )


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_each_architecture_matches_its_own_forward_pass(kind, tmp_path):
    folder = tiny.save(tmp_path, tiny.causal_model(kind, **ARCHITECTURES[kind]), tiny.tokenizer())
    (results,) = run([ModelPass(identify(folder))])
    for text, stats in zip(TEXTS, results, strict=True):
        logprobs, ids = plain_logprobs(folder, text)
        mean = (logprobs.exp() * logprobs).sum(-1)
        close(stats["logprob"], logprobs.gather(-1, ids))
        close(stats["entropy"], -mean)
        close(stats["variance"], (logprobs.exp() * (logprobs - mean[:, None]) ** 2).sum(-1))
        close(stats["top_logprob"], logprobs.amax(-1))
        close(stats["rank"], Plain.ranks(logprobs, ids), tolerance=1)
        assert stats["end"][-1] == len(text)


def test_two_models_of_unequal_width_are_cut_to_the_smaller(models, tmp_path):
    wide = tiny.save(tmp_path, tiny.causal_model("gptj", vocab_size=432, rotary_dim=4), tiny.tokenizer())
    (results,) = run([CrossPass(identify(wide), identify(models["base"]))])
    for text, stats in zip(TEXTS, results, strict=True):
        scoring, ids = plain_logprobs(wide, text)
        scoring, sampling = scoring[:, :400].log_softmax(-1), plain_logprobs(models["base"], text)[0].exp()
        mean = (sampling * scoring).sum(-1)
        close(stats["logprob"], scoring.gather(-1, ids))
        close(stats["mean"], mean)
        close(stats["variance"], (sampling * scoring**2).sum(-1) - mean**2)


def test_adapters_on_shared_layers_match_separately_loaded_peft_models(trained, models):
    pair, reference = run([PairPass(open_pair(trained.pair)), ModelPass(identify(models["base"]))])
    distributions = []
    for adapter in ("hum", "mac"):
        model = PeftModel.from_pretrained(
            AutoModelForCausalLM.from_pretrained(models["base"]), trained.pair / adapter
        )
        logprobs, ids = plain_logprobs(models["base"], TEXTS[3], model)
        close(pair[3][f"{adapter}_logprob"], logprobs.gather(-1, ids))
        close(pair[3][f"{adapter}_entropy"], -(logprobs.exp() * logprobs).sum(-1))
        distributions.append(logprobs.exp())
    close(pair[3]["total_variation"], (distributions[0] - distributions[1]).abs().sum(-1) / 2)
    close(reference[3]["logprob"], plain_logprobs(models["base"], TEXTS[3])[0].gather(-1, ids))
    assert np.abs(pair[3]["hum_logprob"] - reference[3]["logprob"]).max() > 0.1


def test_the_layers_below_the_adapters_run_once(trained):
    wanted = PairPass(open_pair(trained.pair))
    engine, calls = Engine(choose_runtime("cpu", "float32"), [wanted]), []
    engine.run([wanted], ["Warm."])
    for index, layer in enumerate(engine.causal(wanted.model).module.model.layers):
        layer.mlp.register_forward_hook(lambda *_, index=index: calls.append(index))
    engine.run([wanted], TEXTS[:1])
    assert calls == [0, 1, 2, 2, 2]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_scores_do_not_depend_on_neighbours_or_order(trained, models, dtype, tolerance):
    passes = [ModelPass(identify(models["base"])), EncoderPass(open_classifier(trained.classifier))]
    engine = Engine(choose_runtime("cpu", dtype), passes)
    together, backwards = engine.run(passes, TEXTS), engine.run(passes, TEXTS[::-1])
    for index, text in enumerate(TEXTS):
        alone = engine.run(passes, [text])
        for wanted, column in zip(passes, ("logprob", "evidence"), strict=True):
            expected = pytest.approx(alone[wanted][0][column].mean(), abs=tolerance)
            assert together[wanted][index][column].mean() == expected
            assert backwards[wanted][-1 - index][column].mean() == expected


def test_bfloat16_with_blocked_attention_stays_near_float32(trained, models):
    passes = [ModelPass(identify(models["base"])), EncoderPass(open_classifier(trained.classifier))]
    for exact, rounded, column in zip(
        run(passes), run(passes, dtype="bfloat16"), ("logprob", "evidence"), strict=True
    ):
        for first, second in zip(exact, rounded, strict=True):
            assert np.abs(first[column] - second[column]).mean() < 0.06


def test_the_encoder_reads_every_token_of_a_long_text(trained, models):
    ((stats,),) = run([EncoderPass(open_classifier(trained.classifier))], [TEXTS[3]])
    tokens = len(
        AutoTokenizer.from_pretrained(models["encoder"])(TEXTS[3], add_special_tokens=False).input_ids
    )
    assert len(stats["evidence"]) == len(stats["end"]) == tokens
    assert len(stats["window_end"]) == -(-tokens // 62)
    assert len(stats["window_vector"]) == 32 * len(stats["window_end"])


@budget(derandomize=True, max_examples=50, database=None)
@given(st.integers(1, 500), st.integers(8, 100))
def test_windows_score_each_token_once_and_in_order(length, size):
    windows = causal_windows(0, np.arange(length), -1, size)
    assert np.concatenate([w.ids[w.context :] for w in windows]).tolist() == list(range(length))
    assert all(len(w.ids) <= size and w.ids[0] == -1 for w in windows)


def test_running_out_of_memory_shrinks_the_batch(models, monkeypatch, caplog):
    texts, passes = [tiny.human(seed, 30) for seed in range(8)], [ModelPass(identify(models["base"]))]
    (expected,), hidden, most_rows = run(passes, texts), CausalModel.hidden, 2

    def cramped(self, ids):
        if len(ids) > most_rows:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return hidden(self, ids)

    monkeypatch.setattr(CausalModel, "hidden", cramped)
    for stats, wanted in zip(run(passes, texts)[0], expected, strict=True):
        close(stats["logprob"], wanted["logprob"])
    assert "ran out of memory" in caplog.text
    most_rows = 0
    with pytest.raises(ModelError, match="too little memory"):
        run(passes, texts)


def test_models_that_must_share_a_vocabulary_are_both_named(models):
    with pytest.raises(ModelError, match=r"base and .*other must share a vocabulary"):
        run([CrossPass(identify(models["base"]), identify(models["other"]))])


def test_a_device_that_is_not_here_is_a_usage_error():
    with pytest.raises(UsageError, match="cuda:99"):
        choose_runtime("cuda:99")


def test_a_model_that_overflows_gives_no_score(tmp_path):
    model = tiny.causal_model()
    model.lm_head.weight.data *= 1e5
    with pytest.raises(ModelError, match="overflowed"):
        run([ModelPass(identify(tiny.save(tmp_path, model, tiny.tokenizer())))], dtype="float16")


def test_a_model_without_an_output_layer_is_refused(models):
    with pytest.raises(ModelError, match="no weights for lm_head"):
        run([ModelPass(identify(models["encoder"]))])


@pytest.mark.parametrize("adapter", ["hum", "mac"])
@pytest.mark.parametrize("contents", [b"cut short", save({"other": torch.zeros(1)})], ids=["cut", "other"])
def test_damaged_adapters_are_named(trained, tmp_path, adapter, contents):
    folder = shutil.copytree(trained.pair, tmp_path / "broken")
    (folder / adapter / "adapter_model.safetensors").write_bytes(contents)
    with pytest.raises(ModelError, match="broken could not be loaded"):
        run([PairPass(open_pair(folder))])

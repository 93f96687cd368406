from dataclasses import replace
from importlib.util import find_spec

import pytest
from safetensors.numpy import load_file

from hapda_cli.models.recipes import PAIR_PRESETS
from hapda_cli.stages.score import score
from hapda_cli.stages.train_pairs import train_pairs
from tests import tiny

pytestmark = pytest.mark.skipif(find_spec("bitsandbytes") is None, reason="needs the 4bit extra")


def test_the_papers_recipe_trains_and_scores_on_a_four_bit_gpt_j(settings, tmp_path):
    module = tiny.causal_model("gptj", hidden_size=64, rotary_dim=4, initializer_range=0.05)
    model = tiny.save(tmp_path / "gptj", module, tiny.tokenizer())
    settings = replace(settings, model=model, pair=tmp_path / "pair", calibration=None, device="auto")
    recipe = replace(
        PAIR_PRESETS["paper"], model=model, epochs=2, batch_size=4, max_tokens=32, learning_rate=5e-3
    )
    record = train_pairs(tiny.labelled(20), settings.pair, recipe, settings)
    assert record["validation"][-1]["auroc"] == 1
    for adapter in ("hum", "mac"):
        weights = load_file(settings.pair / adapter / "adapter_model.safetensors")
        assert all(abs(value).max() > 0 for value in weights.values())
    texts, detectors = [tiny.human(99), tiny.machine(99)], ["preference", "likelihood"]
    (human, machine), (full, _) = (
        score(texts, replace(settings, four_bit=flag), detectors) for flag in (True, False)
    )
    assert machine.score > human.score
    assert 0 < abs(human.scores["likelihood"] - full.scores["likelihood"]) < 0.1
    assert human.signature != full.signature

"""The joint loss, against two separate models and the paper's formulas written out."""

import copy
import math
from dataclasses import replace

import pytest
import torch

from hapda_cli.errors import UsageError
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.recipes import PAIR_PRESETS
from hapda_cli.models.runtime import choose_runtime
from hapda_cli.models.train_pair import PairTask
from hapda_cli.records import Pair
from tests import tiny

PAIRS = [
    Pair(tiny.human(1, 9), tiny.machine(1, 14), "Write of the rain."),
    Pair(tiny.human(2, 12), tiny.machine(2, 6)),
]
PAPER = replace(PAIR_PRESETS["paper"], rank=2)


def make_task(recipe):
    return PairTask(
        CausalModel("tiny", tiny.causal_model(), tiny.tokenizer(), choose_runtime("cpu", "float32")), recipe
    )


def plain_logprobs(weights, pair, response):
    """The next-token distributions over the response, and its total log-probability."""
    encode = tiny.tokenizer().encode
    lead, ids = [0, *encode(pair.prompt + "\n" if pair.prompt else "")], encode(response)
    logits = torch.func.functional_call(tiny.causal_model(), weights, torch.tensor([lead + ids])).logits
    logprobs = logits[0, len(lead) - 1 : -1].log_softmax(-1)
    return logprobs, logprobs[range(len(ids)), ids].sum()


def merged_weights(lora, adapter):
    original, weights = tiny.causal_model().state_dict(), {}
    for name in (name for name in lora if f"lora_A.{adapter}" in name):
        target = name.removeprefix("base_model.model.").replace(f"lora_A.{adapter}.", "")
        weights[target] = original[target] + 2 * lora[name.replace("lora_A", "lora_B")] @ lora[name]
    return weights


def plain_loss(lora, pair, recipe):
    reward, divergence, own_side = {}, 0, 0
    for side, response in (("hum", pair.human), ("mac", pair.machine)):
        reference, probs = plain_logprobs({}, pair, response)[1], []
        for adapter in ("hum", "mac"):
            logprobs, total = plain_logprobs(merged_weights(lora, adapter), pair, response)
            reward[adapter, side] = total - reference
            own_side -= total / len(logprobs) if adapter == side else 0
            probs.append(logprobs.exp())
        middle = (probs[0] + probs[1]) / 2
        divergence += sum((p * (p / middle).log()).sum(-1).mean() for p in probs) / 2
    margins = (reward["mac", "mac"] - reward["mac", "hum"], reward["hum", "hum"] - reward["hum", "mac"])
    align = -sum(torch.sigmoid(recipe.beta * margin).log() for margin in margins)
    return align + recipe.distinct_weight * (2 * math.log(2) - divergence) + recipe.lm_weight * own_side


@pytest.mark.parametrize(
    "recipe", [PAPER, replace(PAPER, top_layers=1, beta=0.1, lm_weight=1.0, distinct_weight=0)]
)
def test_both_adapters_get_the_plain_gradients(recipe):
    task = make_task(recipe)
    for parameter in task.parameters.values():
        torch.nn.init.normal_(parameter, std=0.1)
    lora = copy.deepcopy(task.parameters)
    loss, expected = task.loss(PAIRS), sum(plain_loss(lora, pair, recipe) for pair in PAIRS) / 2
    loss.backward()
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    assert len(lora) == 2 * 2 * 2 * (recipe.top_layers or 3)
    for name, parameter in task.parameters.items():
        assert (parameter.grad - lora[name].grad).norm() < 1e-3 * lora[name].grad.norm(), name


def test_the_loss_before_any_step():
    assert make_task(PAPER).loss(PAIRS).item() == pytest.approx(1.3 * 2 * math.log(2), abs=1e-5)


def test_an_unknown_layer_lists_those_that_exist():
    with pytest.raises(UsageError, match=r"no layer named c_attn.*k_proj"):
        make_task(replace(PAPER, modules=("c_attn",)))

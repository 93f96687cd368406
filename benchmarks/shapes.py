"""Randomly initialised models of real shapes, so that a GPU can be measured with no download."""

from random import Random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from hapda_cli.models.causal import CausalModel
from hapda_cli.models.engine import Engine
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.kernels import tune
from hapda_cli.models.passes import ModelPass

_KEYS = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
SHAPES = {
    "SmolLM2-135M": ("llama", dict(zip(_KEYS, (49152, 576, 1536, 30, 9, 3), strict=True))),
    "GPT-J-6B": (
        "gptj",
        {"vocab_size": 50400, "n_embd": 4096, "n_layer": 28, "n_head": 16, "rotary_dim": 64},
    ),
    "Llama-3-8B": ("llama", dict(zip(_KEYS, (128256, 4096, 14336, 32, 32, 8), strict=True))),
}
_WORDS = [f"w{number}" for number in range(20_000)]


def random_model(shape, device):
    """The model in float32, and a tokenizer with a token for each word of `random_texts`."""
    kind, sizes = SHAPES[shape]
    torch.manual_seed(0)
    with torch.device(device):
        model = (
            AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **sizes)).eval().requires_grad_(False)
        )
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(["<s>", *_WORDS])}, "<s>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return model, PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>")


def random_texts(count):
    random = Random(0)
    return [" ".join(random.choices(_WORDS, k=random.randint(80, 500))) for _ in range(count)]


def runner(model, tokenizer, runtime):
    """Tune the model in place, and return a function from texts to their statistics."""
    engine, wanted = Engine(runtime), ModelPass(ModelRef("random", "random"))
    engine.once(wanted.model, lambda: CausalModel("random", model, tokenizer, runtime))
    tune(model, runtime)
    return lambda texts: engine.run([wanted], texts)[wanted]

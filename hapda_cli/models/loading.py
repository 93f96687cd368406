"""Opening a model and its tokenizer: safetensors only, and no remote code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError

from hapda_cli.errors import ModelError, cause_of
from hapda_cli.models.hub import ModelRef, model_folder
from hapda_cli.models.runtime import Runtime
from hapda_cli.records import Array

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@contextmanager
def opening(name: object) -> Iterator[None]:
    """Turn whatever the libraries make of damaged files into one sentence."""
    try:
        with warnings.catch_warnings():
            # peft only warns of these, and goes on with an untrained adapter.
            warnings.filterwarnings("error", "Found missing adapter keys")
            yield
    except (OSError, ValueError, SafetensorError, UserWarning) as error:
        raise ModelError(f"{name} could not be loaded: {cause_of(error)}.") from error


def _open(auto_class: Any, model: ModelRef, **options: Any) -> Any:
    folder = model_folder(model.name)
    with opening(model.name):
        return auto_class.from_pretrained(folder, trust_remote_code=False, **options)


def load_tokenizer(model: ModelRef) -> Any:
    # A text that spells out a control token stays text.
    tokenizer = _open(transformers.AutoTokenizer, model, split_special_tokens=True)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelError(
            f"{model.name} has no tokenizer.json, which hapda needs to place tokens in the text."
        )
    return tokenizer


def load_weights(auto_class: Any, model: ModelRef, runtime: Runtime, **options: Any) -> Any:
    """The model in evaluation mode on the device, with every weight frozen."""
    if runtime.four_bit:
        options["quantization_config"] = _four_bit_config(runtime)
    options |= {"dtype": runtime.dtype, "device_map": runtime.device, "use_safetensors": True}
    module, loading = _open(auto_class, model, output_loading_info=True, **options)
    if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
        raise ModelError(
            f"{model.name} is not the kind of model needed here: it has no weights for {missing[0]}."
        )
    for layer in module.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            # That 4-bit path repacks the weights in place, and passes no gradients afterwards.
            layer.support_avx512bf16_for_cpu = False
    return module.eval().requires_grad_(False)


def _four_bit_config(runtime: Runtime) -> Any:
    if find_spec("bitsandbytes") is None:
        raise ModelError("4-bit models need bitsandbytes: install hapda with its 4bit extra.")
    return transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=runtime.dtype
    )


def tokenise(tokenizer: Any, texts: list[str]) -> tuple[list[Array], list[Array]]:
    """Each text's token ids, and the character offset at which each token ends."""
    encodings = tokenizer(texts, add_special_tokens=False, return_attention_mask=False).encodings
    ids = [np.array(encoding.ids, np.int64) for encoding in encodings]
    # The tokens of one emoji overlap; the running maximum leaves the later ones empty.
    ends = [np.maximum.accumulate(np.array([end for _, end in e.offsets], np.int32)) for e in encodings]
    return ids, ends


def layer_stack(module: torch.nn.Module) -> torch.nn.ModuleList:
    """The model's transformer blocks, whatever its architecture calls them."""
    stacks = (child for child in module.modules() if isinstance(child, torch.nn.ModuleList))
    return max(stacks, key=lambda stack: sum(weight.numel() for weight in stack.parameters()))

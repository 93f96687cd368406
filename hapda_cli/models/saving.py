"""Writing trained weights."""

from pathlib import Path

import orjson
import torch
from peft import PeftModel, get_peft_model_state_dict
from safetensors.torch import save

from hapda_cli.files import atomic_write
from hapda_cli.models.trained import ADAPTER_FILES


def save_weights(weights: dict[str, torch.Tensor], path: Path) -> None:
    with atomic_write(path) as stream:
        stream.write(save({name: weight.detach().contiguous() for name, weight in weights.items()}))


def save_adapter(model: PeftModel, adapter: str, base_name: str, folder: Path) -> None:
    """peft's own layout, but atomic, in half the bytes, and the same for the same weights."""
    config_file, weights_file = (folder / name for name in ADAPTER_FILES)
    weights = get_peft_model_state_dict(model, adapter_name=adapter, save_embedding_layers=False)
    save_weights({name: weight.half() for name, weight in weights.items()}, weights_file)
    config = model.peft_config[adapter].to_dict()
    # Only what hapda sets, so that any release of peft can open it.
    kept = (
        "peft_type",
        "task_type",
        "r",
        "lora_alpha",
        "target_modules",
        "layers_to_transform",
        "fan_in_fan_out",
    )
    written = {key: config[key] for key in kept} | {"base_model_name_or_path": base_name}
    with atomic_write(config_file) as stream:
        stream.write(orjson.dumps(written, default=sorted, option=orjson.OPT_INDENT_2) + b"\n")

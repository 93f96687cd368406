"""The human-leaning and machine-leaning adapters on one reference model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer

from hapda_cli.models.causal import CausalModel
from hapda_cli.models.loading import layer_stack, opening
from hapda_cli.models.trained import ADAPTERS


def leave_casts_to_autocast(model: torch.nn.Module) -> None:
    """peft raises each adapter's input to float32, only for autocast to lower it again."""
    for layer in model.modules():
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False


class AdapterPair:
    """Between calls both adapters are off, and the model is the plain reference."""

    def __init__(self, model: CausalModel, wrapped: PeftModel) -> None:
        self.model, self.wrapped = model, wrapped
        self._lora_layers = [layer for layer in model.module.modules() if isinstance(layer, LoraLayer)]
        self.parameters = {name: p for name, p in wrapped.named_parameters() if "lora_" in name}
        blocks = list(layer_stack(model.module))
        adapted = [any(isinstance(layer, LoraLayer) for layer in block.modules()) for block in blocks]
        inside = sum(isinstance(layer, LoraLayer) for block in blocks for layer in block.modules())
        self._shared_blocks = blocks[: adapted.index(True)] if inside == len(self._lora_layers) else []
        self._switch(None)

    @classmethod
    def load(cls, model: CausalModel, folder: Path) -> "AdapterPair":
        first, second = ADAPTERS
        with opening(folder):
            wrapped = PeftModel.from_pretrained(model.module, folder / first, adapter_name=first)
            if wrapped.load_adapter(folder / second, adapter_name=second).missing_keys:
                raise ValueError(f"{second} lacks some weights")
        return cls(model, wrapped.eval())

    @classmethod
    def create(cls, model: CausalModel, config: LoraConfig) -> "AdapterPair":
        first, second = ADAPTERS
        wrapped = get_peft_model(model.module, config, adapter_name=first)
        wrapped.add_adapter(second, config)
        leave_casts_to_autocast(wrapped)
        return cls(model, wrapped.eval())

    def hidden(self, ids: torch.Tensor) -> dict[str | None, torch.Tensor]:
        """The last hidden states of the reference (under None) and of each adapter."""
        states: dict[str | None, torch.Tensor] = {}
        try:
            with self._lower_blocks_run_once():
                with torch.no_grad():
                    states[None] = self.model.hidden(ids)
                for name in ADAPTERS:
                    self._switch(name)
                    states[name] = self.model.hidden(ids)
        finally:
            self._switch(None)
        return states

    def _switch(self, name: str | None) -> None:
        for layer in self._lora_layers:
            layer.enable_adapters(name is not None)
            if name is not None:
                layer.set_adapter(name)
        # peft freezes every adapter but the active one, which would silently drop its gradient.
        for parameter in self.parameters.values():
            parameter.requires_grad = True

    @contextmanager
    def _lower_blocks_run_once(self) -> Iterator[None]:
        """After one pass, the blocks below the adapters hand back that pass's result."""
        result: list[Any] = []

        def replaying(block: torch.nn.Module) -> Any:
            compute = block.forward

            def forward(*args: Any, **options: Any) -> Any:
                if result:
                    return result[0]
                output = compute(*args, **options)
                if block is self._shared_blocks[-1]:
                    result.append(output)
                return output

            return forward

        for block in self._shared_blocks:
            block.forward = replaying(block)
        try:
            yield
        finally:
            for block in self._shared_blocks:
                del block.forward

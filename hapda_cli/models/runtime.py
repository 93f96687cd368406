"""Where the models run, and in what precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from hapda_cli.errors import UsageError


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    four_bit: bool = False

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    @property
    def batch_tokens(self) -> int:
        """Padded tokens in a batch. A CPU is fastest while a batch's activations stay in its cache."""
        return {"cpu": 1024, "cuda": 32768}.get(self.device.type, 4096)

    def tensor(self, values: Any) -> torch.Tensor:
        """Send values to the device without waiting for the work that is queued there."""
        tensor = torch.from_numpy(np.asarray(values))
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def autocast(self) -> torch.autocast:
        """Mixed precision for training, where the trained weights stay in float32."""
        if self.dtype == torch.float32:
            return torch.autocast(self.device.type, enabled=False)
        return torch.autocast(self.device.type, self.dtype)


def choose_runtime(device: str = "auto", dtype: str = "auto", four_bit: bool = False) -> Runtime:
    chosen = _device(device)
    if chosen.type == "cuda":
        # cuDNN's attention builds a plan for each new shape, which costs more than the batch that has it.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return Runtime(chosen, _fastest_dtype(chosen) if dtype == "auto" else getattr(torch, dtype), four_bit)


def _device(name: str) -> torch.device:
    if name == "auto":
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return accelerator or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(f"The device {name} is not available here; try cpu, cuda or mps.") from error


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware computes in it: emulated, it can be a hundred times slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32

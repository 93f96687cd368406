"""Faster stand-ins for a model's linear layers, attention and small operations."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.activations import NewGELUActivation
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from hapda_cli.models.runtime import Runtime

# Architectures known to reach their linear layers only by calling them, and to use plain attention.
_TUNED_ARCHITECTURES = {"bert", "gptj", "llama", "mistral", "qwen2", "roberta", "xlm-roberta"}
_PLAIN_RMS_NORMS = {"LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm"}
_QUERY_BLOCK = 96


def tune(model: Any, runtime: Runtime) -> None:
    """Swap in the faster operations that suit this model and device. It can no longer be trained."""
    for layer in model.modules():
        if isinstance(layer, NewGELUActivation):
            layer.forward = partial(functional.gelu, approximate="tanh")
        elif type(layer).__name__ == "GPTJAttention" and hasattr(layer, "_attn"):
            layer._attn = _fused_gptj_attention
        elif type(layer).__name__ in _PLAIN_RMS_NORMS and not runtime.on_cpu:
            shape, weight = layer.weight.shape, layer.weight
            layer.forward = partial(
                functional.rms_norm, normalized_shape=shape, weight=weight, eps=layer.variance_epsilon
            )
    tune_attention(model, runtime)
    if model.config.model_type in _TUNED_ARCHITECTURES:
        for name, layer in model.named_modules():
            if type(layer) is torch.nn.Linear and "lora_" not in name:
                prepack(layer, runtime)
        if runtime.on_cpu:
            # Any weight that still points into the checkpoint keeps the whole mapped file in memory.
            for weight in model.parameters():
                weight.data = weight.data.clone()


def tune_attention(model: Any, runtime: Runtime) -> None:
    """This part also suits training, where dropout is off."""
    known = model.config.model_type in _TUNED_ARCHITECTURES and model.config._attn_implementation == "sdpa"
    if known and runtime.on_cpu and runtime.dtype == torch.bfloat16:
        model.set_attn_implementation("hapda_blocked")


def _fused_gptj_attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: torch.Tensor
) -> tuple[torch.Tensor, None]:
    """In transformers 5.17 GPT-J has only an unfused attention, in float32."""
    return functional.scaled_dot_product_attention(query, key, value, attention_mask.to(query.dtype)), None


def _has_onednn_kernels(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    if dtype == torch.bfloat16:
        return torch.cpu._is_avx512_bf16_supported()
    return dtype == torch.float32 and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def prepack(layer: torch.nn.Linear, runtime: Runtime) -> None:
    """Lay the weights out for oneDNN once, not on every call, and free the originals."""
    if not runtime.on_cpu or not _has_onednn_kernels(runtime.dtype):
        return
    packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 512)
    bias = layer.bias
    layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)

    def forward(input: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(input.contiguous(), packed, bias, "none", [], "")

    layer.forward = forward  # type: ignore[method-assign]


def blocked_attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Attention as batched matmuls over blocks of queries.

    In bfloat16 on a CPU this is two to three times as fast as the fused kernel.
    """
    batch, heads, length, width = query.shape
    causal = module.is_causal
    if length != key.shape[2] or (causal and attention_mask is not None) or options.get("dropout"):
        return sdpa_attention_forward(module, query, key, value, attention_mask, scaling=scaling, **options)
    groups = key.shape[1]
    query = (query * scaling).view(batch, groups, heads // groups, length, width)
    key, value = key.contiguous(), value.contiguous()
    output = query.new_empty(batch, length, groups, heads // groups, width)
    future = query.new_full((_QUERY_BLOCK, _QUERY_BLOCK), -torch.inf).triu(1)
    if attention_mask is not None:
        padding = torch.where(attention_mask[:, :, :1], 0.0, -torch.inf).to(query.dtype)
    for start in range(0, length, _QUERY_BLOCK):
        rows = min(_QUERY_BLOCK, length - start)
        seen = start + rows if causal else length
        scores = query[:, :, :, start : start + rows].reshape(batch, groups, -1, width) @ key[:, :, :seen].mT
        if causal:
            scores.view(batch, groups, -1, rows, seen)[..., start:] += future[:rows, :rows]
        elif attention_mask is not None:
            scores += padding
        mixed = scores.softmax(-1) @ value[:, :, :seen]
        output[:, start : start + rows] = mixed.view(batch, groups, -1, rows, width).permute(0, 3, 1, 2, 4)
    return output.view(batch, length, heads, width), None


AttentionInterface.register("hapda_blocked", blocked_attention)
AttentionMaskInterface.register("hapda_blocked", sdpa_mask)

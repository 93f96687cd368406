"""Training the encoder: DCBU's first stage."""

from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from safetensors.torch import load_file
from torch.nn.functional import binary_cross_entropy_with_logits

from hapda_cli.errors import UsageError
from hapda_cli.models.adapters import leave_casts_to_autocast
from hapda_cli.models.encoder import Encoder
from hapda_cli.models.fitting import Course, Trainer
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.kernels import tune_attention
from hapda_cli.models.loading import layer_stack, opening, tokenise
from hapda_cli.models.recipes import ClassifierRecipe
from hapda_cli.models.runtime import Runtime
from hapda_cli.models.saving import save_adapter, save_weights
from hapda_cli.models.trained import ADAPTER_FILES, ENCODER_ADAPTER, ENCODER_WEIGHTS
from hapda_cli.records import Example, Progress


class EncoderTask:
    def __init__(self, model: ModelRef, recipe: ClassifierRecipe, runtime: Runtime) -> None:
        torch.manual_seed(recipe.seed)
        self._recipe = recipe
        self.encoder = Encoder(model, runtime, vars(recipe))
        tune_attention(self.encoder.body, runtime)
        if recipe.rank:
            config = LoraConfig(r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules="all-linear")
            self.encoder.body.to(runtime.dtype)
            self.encoder.body = get_peft_model(self.encoder.body, config)
            leave_casts_to_autocast(self.encoder.body)
        else:
            self.encoder.requires_grad_(True)
        self.parameters = {name: p for name, p in self.encoder.named_parameters() if p.requires_grad}

    def start_from(self, folder: Path) -> None:
        afresh = self._freeze_all_but_top() if self._recipe.added_layers else []
        untrained = [parameter.detach().clone() for parameter in afresh]
        with opening(folder):
            self.encoder.load_state_dict(load_file(folder / ENCODER_WEIGHTS), strict=False)
            if self._recipe.rank:
                set_peft_model_state_dict(
                    self.encoder.body, load_file(folder / ENCODER_ADAPTER / ADAPTER_FILES[1])
                )
        for parameter, value in zip(afresh, untrained, strict=True):
            parameter.data = value

    def _freeze_all_but_top(self) -> list[torch.nn.Parameter]:
        """What is left to train. That includes the old top layer, which learnt to feed the head."""
        layers, recipe = layer_stack(self.encoder.body), self._recipe
        if len(layers) < recipe.layers:
            raise UsageError(
                f"--added-layers asks for {recipe.layers} layers of an encoder with {len(layers)}."
            )
        top = {*layers[-recipe.added_layers - 1 :].parameters(), *self.encoder.head.parameters()}
        for parameter in self.parameters.values():
            parameter.requires_grad_(parameter in top)
        return [parameter for parameter in self.parameters.values() if parameter.requires_grad]

    def _measure(self, examples: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each example's loss, and whether its first token's logit has the right sign."""
        encoder, recipe = self.encoder, self._recipe
        ids, ends = tokenise(encoder.tokenizer, [example.text for example in examples])
        kept = recipe.max_tokens - 2
        with encoder.runtime.autocast():
            _, logits = encoder([encoder.window(index, row[:kept]) for index, row in enumerate(ids)])
        targets, weights = np.zeros((2, *logits.shape), np.float32)
        for row, (example, end) in enumerate(zip(examples, ends, strict=True)):
            machine = (example.machine_start < end[:kept]) & (end[:kept] <= example.machine_end)
            tokens, count = slice(1, 1 + len(machine)), max(1, len(machine))
            targets[row, 0], targets[row, tokens] = machine.sum() / count, machine
            weights[row, 0], weights[row, tokens] = 1, recipe.token_loss / count
        smoothed = encoder.runtime.tensor(0.5 + (targets - 0.5) * (1 - recipe.label_smoothing))
        losses = binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
        right = (logits[:, 0] > 0) == (smoothed[:, 0] > 0.5)
        return (losses * encoder.runtime.tensor(weights)).sum(-1) / (1 + recipe.token_loss), right

    def loss(self, examples: list[Example]) -> torch.Tensor:
        # An adapter is too small to need dropout, which is slow on a CPU.
        self.encoder.train(not self._recipe.rank)
        return self._measure(examples)[0].mean()

    def validate(self, batches: list[list[Example]]) -> dict[str, float]:
        self.encoder.eval()
        losses, right = (torch.cat(parts) for parts in zip(*map(self._measure, batches), strict=True))
        return {"loss": losses.mean().item(), "accuracy": right.float().mean().item()}


def train_encoder(
    model: ModelRef,
    course: Course,
    recipe: ClassifierRecipe,
    runtime: Runtime,
    folder: Path,
    progress: Progress,
    start: Path | None = None,
) -> list[dict[str, float]]:
    """Write the encoder's trained weights under `folder`, and return the validation history."""
    task = EncoderTask(model, recipe, runtime)
    if start:
        task.start_from(start)
    part_size = max(1, 2 * runtime.batch_tokens // recipe.max_tokens)
    history = Trainer(task, course, recipe, folder, part_size).fit(progress)
    if recipe.rank:
        save_adapter(task.encoder.body, "default", model.name, folder / ENCODER_ADAPTER)
    save_weights(
        {name: p for name, p in task.parameters.items() if "lora_" not in name}, folder / ENCODER_WEIGHTS
    )
    return history

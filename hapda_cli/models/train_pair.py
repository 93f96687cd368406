"""Training the two adapters on HAPDA's joint loss."""

import math
from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig
from torch.nn.functional import cross_entropy, logsigmoid
from transformers.pytorch_utils import Conv1D

from hapda_cli.errors import UsageError
from hapda_cli.models.adapters import AdapterPair
from hapda_cli.models.batching import Window, padded, scored_positions
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.fitting import Course, Trainer
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.kernels import tune_attention
from hapda_cli.models.loading import layer_stack, tokenise
from hapda_cli.models.recipes import PairRecipe
from hapda_cli.models.runtime import Runtime
from hapda_cli.models.saving import save_adapter
from hapda_cli.models.trained import ADAPTERS
from hapda_cli.records import Pair, Progress


def jensen_shannon(first_logits: torch.Tensor, second_logits: torch.Tensor) -> torch.Tensor:
    """The divergence in nats at each position."""
    first, second = first_logits.log_softmax(-1), second_logits.log_softmax(-1)
    middle = torch.logaddexp(first, second) - math.log(2)
    return (first.exp() * (first - middle) + second.exp() * (second - middle)).sum(-1) / 2


def _lora_config(model: CausalModel, recipe: PairRecipe) -> LoraConfig:
    blocks = layer_stack(model.module)
    linear = {
        name.rpartition(".")[2]: layer
        for name, layer in blocks.named_modules()
        if isinstance(layer, torch.nn.Linear | Conv1D)
    }
    if missing := sorted(set(recipe.modules) - set(linear)):
        raise UsageError(
            f"{model.name} has no layer named {missing[0]}: choose --module from {', '.join(sorted(linear))}."
        )
    return LoraConfig(
        task_type="CAUSAL_LM",
        r=recipe.rank,
        lora_alpha=2 * recipe.rank,
        target_modules=list(recipe.modules),
        layers_to_transform=list(range(len(blocks)))[-recipe.top_layers :] if recipe.top_layers else None,
        fan_in_fan_out=isinstance(linear[recipe.modules[0]], Conv1D),
    )


class PairTask:
    def __init__(self, model: CausalModel, recipe: PairRecipe) -> None:
        torch.manual_seed(recipe.seed)
        self.model, self._recipe = model, recipe
        tune_attention(model.module, model.runtime)
        self.adapters = AdapterPair.create(model, _lora_config(model, recipe))
        self.parameters = self.adapters.parameters

    def windows(self, pairs: list[Pair]) -> list[Window]:
        """Each pair's human response, then its machine response, after the prompt if prompts are used."""
        limit = min(self._recipe.max_tokens, self.model.window - 1)
        texts = [
            (f"{p.prompt}\n" if self._recipe.prompts and p.prompt else "", p.human, p.machine) for p in pairs
        ]
        ids, _ = tokenise(self.model.tokenizer, [text for triple in texts for text in triple])
        windows = []
        for index in range(len(pairs)):
            prompt, *responses = ids[3 * index : 3 * index + 3]
            lead = np.concatenate([[self.model.start_id], prompt[-(limit // 2) :]])
            length = limit + 1 - len(lead)
            if self._recipe.augment:  # The margins are sums, which would otherwise reward length.
                length = min(length, *map(len, responses))
            windows += [Window(index, np.concatenate([lead, row[:length]]), len(lead)) for row in responses]
        return windows

    def _measure(self, pairs: list[Pair]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each pair's loss, and the `preference` score of its human and its machine response."""
        runtime, recipe = self.model.runtime, self._recipe
        windows = self.windows(pairs)
        ids = padded(windows)
        positions = scored_positions(windows, ids.shape[1])
        targets, predicting = runtime.tensor(ids.ravel()[positions]), runtime.tensor(positions - 1)
        owners = runtime.tensor(positions // ids.shape[1])

        def per_response(values: torch.Tensor) -> torch.Tensor:
            return values.new_zeros(len(windows)).index_add(0, owners, values).view(-1, 2)

        with runtime.autocast():
            states = self.adapters.hidden(runtime.tensor(ids))
            logits = {name: self.model.logits(state[predicting]).float() for name, state in states.items()}
        total = {
            name: -per_response(cross_entropy(x, targets, reduction="none")) for name, x in logits.items()
        }
        lengths = per_response(torch.ones_like(targets, dtype=torch.float32))
        hum, mac = total["hum"] - total[None], total["mac"] - total[None]
        loss = -logsigmoid(recipe.beta * (mac[:, 1] - mac[:, 0])) - logsigmoid(
            recipe.beta * (hum[:, 0] - hum[:, 1])
        )
        if recipe.distinct_weight:
            divergence = per_response(jensen_shannon(logits["hum"], logits["mac"])) / lengths
            loss = loss + recipe.distinct_weight * (2 * math.log(2) - divergence.sum(-1))
        own_side = total["hum"][:, 0] / lengths[:, 0] + total["mac"][:, 1] / lengths[:, 1]
        return loss - recipe.lm_weight * own_side, (mac - hum) / lengths

    def loss(self, examples: list[Pair]) -> torch.Tensor:
        return self._measure(examples)[0].mean()

    def validate(self, batches: list[list[Pair]]) -> dict[str, float]:
        losses, scores = (torch.cat(parts) for parts in zip(*map(self._measure, batches), strict=True))
        auroc = ((scores[:, 1, None] - scores[:, 0]).sign().mean() + 1) / 2
        return {"loss": losses.mean().item(), "auroc": auroc.item()}


def train_pair(
    reference: ModelRef,
    course: Course,
    recipe: PairRecipe,
    runtime: Runtime,
    folder: Path,
    progress: Progress,
) -> list[dict[str, float]]:
    """Write both adapters under `folder`, and return the validation history."""
    task = PairTask(CausalModel.load(reference, runtime), recipe)
    part_size = max(1, runtime.batch_tokens // (2 * recipe.max_tokens))
    history = Trainer(task, course, recipe, folder, part_size).fit(progress)
    for adapter in ADAPTERS:
        save_adapter(task.adapters.wrapped, adapter, reference.name, folder / adapter)
    return history

"""Training the network that fuses the semantic and the probabilistic feature: DCBU's second stage."""

from pathlib import Path

import torch
from torch.nn.functional import cross_entropy

from hapda_cli.models.saving import save_weights
from hapda_cli.records import Array

_BATCH = 64
# Longer training only fits the sources in hand, and costs accuracy on others.
_EPOCHS, _FEWEST_STEPS = 5, 50


class Fusion(torch.nn.Module):
    def __init__(self, semantic_width: int, probabilistic_width: int) -> None:
        super().__init__()
        self.semantic = torch.nn.Linear(semantic_width, 128)
        self.probabilistic = torch.nn.Linear(probabilistic_width, 128)
        self.hidden = torch.nn.Linear(256, 64)
        self.output = torch.nn.Linear(64, 2)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, semantic: torch.Tensor, probabilistic: torch.Tensor) -> torch.Tensor:
        joined = torch.cat([self.semantic(semantic), self.probabilistic(probabilistic)], -1)
        return self.output(self.dropout(self.hidden(self.dropout(joined.relu())).relu()))


def train_fusion(semantic: Array, probabilistic: Array, machine: Array, seed: int, path: Path) -> None:
    """One row for each window. The features are cached and the network is small, so the CPU will do."""
    torch.manual_seed(seed)
    first, second, labels = torch.tensor(semantic), torch.tensor(probabilistic), torch.tensor(machine).long()
    network = Fusion(first.shape[1], second.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), lr=1e-4)
    balance = 1 / labels.bincount(minlength=2).clamp_min(1)
    for _ in range(max(_FEWEST_STEPS, _EPOCHS * len(labels) // _BATCH)):
        rows = torch.randint(len(labels), (_BATCH,))
        optimiser.zero_grad()
        cross_entropy(network(first[rows], second[rows]), labels[rows], weight=balance).backward()
        optimiser.step()
    save_weights(network.state_dict(), path)

"""Logistic regression on TF-IDF vectors, with one output for each head."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.guard.config import HEADS, GuardConfig
from newsprism.models.guard.features import Bag


class GuardNetwork(nn.Module):
    rarity: Tensor
    anchor: Tensor

    def __init__(self, config: GuardConfig) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(config.buckets, len(HEADS)))
        self.bias = nn.Parameter(torch.zeros(len(HEADS)))
        self.dropout = nn.Dropout(config.dropout)
        # The inverse document frequency; 0 for an n-gram too rare to have been learned.
        self.register_buffer("rarity", torch.zeros(config.buckets))
        # What the L2 penalty pulls towards: a loaded guard keeps what new data is silent on.
        self.register_buffer("anchor", torch.zeros_like(self.weight), persistent=False)

    def forward(self, bags: Sequence[Bag]) -> Tensor:
        """Logits: [bags, heads]."""
        device, sizes = self.weight.device, [len(bag) for bag in bags]
        buckets = torch.from_numpy(np.fromiter(chain.from_iterable(bags), np.int64)).to(device)
        weights = np.fromiter(chain.from_iterable(bag.values() for bag in bags), np.float32)
        values = torch.from_numpy(weights).to(device) * self.rarity[buckets]
        owners = torch.repeat_interleave(torch.tensor(sizes, device=device))
        lengths = values.new_zeros(len(bags)).index_add(0, owners, values.square()).sqrt()
        sums = functional.embedding_bag(
            buckets,
            self.weight,
            torch.tensor([0, *accumulate(sizes[:-1])], device=device),
            mode="sum",
            per_sample_weights=self.dropout(values),
        )
        return sums / lengths.clamp(min=1e-6)[:, None] + self.bias

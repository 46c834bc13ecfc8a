"""Logistic regression on TF-IDF vectors, and beside it a reader, with an output for each head."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.guard.config import HEADS, GuardConfig
from newsprism.models.guard.features import Bag
from newsprism.models.guard.reader import MeaningReader

_GAIN = 30  # beside a reader, so that one learning rate suits both


class TextInput(NamedTuple):
    bag: Bag
    ids: Sequence[int] = ()  # for the reader


class GuardNetwork(nn.Module):
    rarity: Tensor
    anchor: Tensor

    def __init__(self, config: GuardConfig, words: int) -> None:
        super().__init__()
        self.reader = config.reader and MeaningReader(config.reader, words)
        self.gain = _GAIN if config.reader else 1
        self.weight = nn.Parameter(torch.zeros(config.buckets, len(HEADS)))
        self.bias = nn.Parameter(torch.zeros(len(HEADS)))
        self.dropout = nn.Dropout(config.dropout)
        # The inverse document frequency; 0 for an n-gram too rare to have been learned.
        self.register_buffer("rarity", torch.zeros(config.buckets))
        # What the L2 penalty pulls towards: a loaded guard keeps what new data is silent on.
        self.register_buffer("anchor", torch.zeros_like(self.weight), persistent=False)
        self.register_load_state_dict_pre_hook(_add_missing_heads)

    def forward(self, texts: Sequence[TextInput]) -> Tensor:
        """Logits of the members, which learn and so err apart: [members, texts, heads]."""
        read = [self.reader([text.ids for text in texts])] if self.reader else []
        return torch.stack([self._regression([text.bag for text in texts]), *read])

    def penalty(self) -> Tensor:
        return (self.weight - self.anchor).square().sum() * self.gain**2 / 2

    def _regression(self, bags: Sequence[Bag]) -> Tensor:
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
        return (sums / lengths.clamp(min=1e-6)[:, None] + self.bias) * self.gain


def _add_missing_heads(_: nn.Module, weights: dict[str, Tensor], prefix: str, *__: Any) -> None:
    """Format 1 lacks `harm`. With no threshold, the empty head is never asked."""
    for key in weights.keys() & {f"{prefix}weight", f"{prefix}bias"}:
        weights[key] = functional.pad(weights[key], (0, len(HEADS) - weights[key].shape[-1]))

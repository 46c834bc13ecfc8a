"""Layers that both networks use. Padding never changes what they compute."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]  # an LSTM's h and c: [layers, rows, size]


def pad(rows: Iterable[list[int]], device: torch.device, filler: int = 0) -> Tensor:
    given = list(rows)
    padded = np.full((len(given), max(map(len, given))), filler)
    for index, row in enumerate(given):
        padded[index, : len(row)] = row
    return torch.from_numpy(padded).to(device)


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """[batch, size], true at real positions."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def take(states: Tensor, positions: Tensor) -> Tensor:
    """`states[b, positions[b, i]]`. states: [batch, length, size]; positions: [batch, picks]."""
    return states[torch.arange(len(states), device=states.device)[:, None], positions]


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two layers with a tanh between them, the form that both papers use throughout."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))


def recur(lstm: nn.Module, inputs: Tensor, state: State | None = None) -> tuple[Tensor, State]:
    """An LSTM's outputs and last state. It trains in single precision, even under autocast.

    cuDNN would run it in float16 when bfloat16 was asked for, and so without loss scaling.
    """
    kind = inputs.device.type
    with torch.autocast(kind, enabled=torch.is_autocast_enabled(kind) and not lstm.training):
        return lstm(inputs.float(), state and (state[0].float(), state[1].float()))


class Grid:
    """Lays a flat list of rows out by article, so that no article is copied for each of its rows.

    owners: [rows], each row's article, in rising order.
    """

    def __init__(self, owners: Tensor, articles: int) -> None:
        self.owners = owners
        self.slots = torch.arange(len(owners), device=owners.device)
        self.slots -= torch.searchsorted(owners, owners)
        self.shape = (articles, int(self.slots.max()) + 1)

    def spread(self, rows: Tensor) -> Tensor:
        """[rows, ...] to [articles, slots, ...], padded with zeros."""
        empty = rows.new_zeros(*self.shape, *rows.shape[1:])
        return empty.index_put_((self.owners, self.slots), rows)

    def gather(self, grid: Tensor) -> Tensor:
        return grid[self.owners, self.slots]


class BiLSTM(nn.Module):
    """A bidirectional LSTM over padded rows.

    The backward direction reads each row reversed within its own length. That equals a packed
    `nn.LSTM`, and trains over twice as fast on a CPU, where packing bypasses the fused kernel.
    """

    def __init__(self, inputs: int, hidden: int, layers: int = 1) -> None:
        super().__init__()
        sizes = [inputs] + [2 * hidden] * (layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)
        self.backwards = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[batch, length, inputs] to [batch, length, 2 * hidden]; padded outputs mean nothing."""
        steps = torch.arange(states.shape[1], device=states.device)
        mirror = (lengths[:, None] - 1 - steps).clamp(min=0)
        for ahead, behind in zip(self.forwards, self.backwards, strict=True):
            backward = take(recur(behind, take(states, mirror))[0], mirror)
            states = torch.cat([recur(ahead, states)[0], backward], -1)
        return states

    @staticmethod
    def summary(states: Tensor, lengths: Tensor) -> Tensor:
        """Each direction's last state, joined: [batch, 2 * hidden]."""
        ahead, behind = states.chunk(2, -1)
        return torch.cat([take(ahead, lengths[:, None] - 1)[:, 0], behind[:, 0]], -1)

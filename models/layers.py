"""Layers that both networks use. Padding never changes what they compute."""

import torch
from torch import Tensor, nn


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """[batch, size], true at real positions."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def take(states: Tensor, positions: Tensor) -> Tensor:
    """`states[b, positions[b, i]]`. states: [batch, length, size]; positions: [batch, picks]."""
    return states[torch.arange(len(states), device=states.device)[:, None], positions]


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two layers with a tanh between them, the form that both papers use throughout."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))


def recur(lstm: nn.Module, inputs: Tensor, state: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """An LSTM's outputs, in single precision even under autocast.

    cuDNN would run it in float16 when bfloat16 was asked for, and so without loss scaling.
    """
    with torch.autocast(inputs.device.type, enabled=False):
        return lstm(inputs.float(), state and (state[0].float(), state[1].float()))[0]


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
            backward = take(recur(behind, take(states, mirror)), mirror)
            states = torch.cat([recur(ahead, states), backward], -1)
        return states

    @staticmethod
    def summary(states: Tensor, lengths: Tensor) -> Tensor:
        """Each direction's last state, joined: [batch, 2 * hidden]."""
        ahead, behind = states.chunk(2, -1)
        return torch.cat([take(ahead, lengths[:, None] - 1)[:, 0], behind[:, 0]], -1)

"""Linear maps in int8 for a pretrained backbone, on the oneDNN operators that torchao uses.

Each row of the input has its own scale, and integer sums are exact, so no token's result depends
on another's.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache, cached_property, reduce
from typing import Any

import torch
from torch import Tensor, nn

_LEVELS, _ZERO = 127, 128
_SAFE_LEVELS = 63  # for weights, so that AVX2's sums of two products fit 16 bits
_BLOCK = 64
_ROWS = 32  # of a weight, rounded together: they stay in the cache, and no float copy is made

Update = tuple[Tensor, Tensor]  # whose product is added to a weight
_Map = Callable[[Tensor], Tensor]


class Int8Linear(nn.Module):
    """Accurate enough for an encoder, and the same on every CPU."""

    weight = None  # T5 asks for it, to match its type

    def __init__(
        self, weight: Tensor, bias: Tensor | None, update: Update | None, scratch: Tensor
    ) -> None:
        super().__init__()
        rounded = scratch.resize_(weight.shape)
        steps = torch.empty(len(rounded), 1)
        for own in (slice(start, start + _ROWS) for start in range(0, len(rounded), _ROWS)):
            rows = weight[own].float().contiguous()
            rows = self._spread(rows.addmm(update[0][own], update[1]) if update else rows)
            steps[own] = _peaks(rows) / self._levels()
            rounded[own] = (rows / steps[own]).round_()
        packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._weights = packed, steps[:, 0], torch.zeros(len(rounded), dtype=torch.long)
        self._bias = None if bias is None else bias.float()

    def _levels(self) -> int:
        return _SAFE_LEVELS

    def _spread(self, rows: Tensor) -> Tensor:
        return rows

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = self._spread(inputs)
        steps = _peaks(inputs).div_(_LEVELS)
        # Unsigned, since oneDNN has only a very slow kernel for signed inputs.
        levels = (inputs / steps).add_(_ZERO + 0.5).to(torch.int16).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _ZERO, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(steps)
        return outputs if self._bias is None else outputs.add_(self._bias)


class RotatedLinear(Int8Linear):
    """For a decoder. A Hadamard rotation of both factors spreads out its inputs' outliers."""

    def _levels(self) -> int:
        return _LEVELS if _sums_are_wide() else _SAFE_LEVELS

    def _spread(self, rows: Tensor) -> Tensor:
        """By oneDNN, since the sums of `@` are in an order that depends on the number of rows."""
        blocks = rows.reshape(-1, size := math.gcd(rows.shape[-1], _BLOCK))
        rotated = torch.ops.mkldnn._linear_pointwise(blocks, _hadamard(size), None, "none", [], "")
        return rotated.view(rows.shape)


class BackwardLinear(RotatedLinear):
    """A frozen map that gradients pass through, in int8 as well."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, update: Update | None, scratch: Tensor
    ) -> None:
        super().__init__(weight, bias, update, scratch)
        self._source = weight.detach(), scratch

    def forward(self, inputs: Tensor) -> Tensor:
        return _Frozen.apply(inputs, super().forward, lambda outputs: self._transposed(outputs))

    @cached_property
    def _transposed(self) -> RotatedLinear:
        """Made on first use, since no gradient reaches the layers below an adapter."""
        weight, scratch = self._source
        return RotatedLinear(weight.T, None, None, scratch)


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, ahead: _Map, back: _Map) -> Tensor:
        context.back = back
        with torch.autocast("cpu", enabled=False):
            return ahead(inputs.float())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.back(gradients[0]), None, None


class _FullRange(Int8Linear):
    def _levels(self) -> int:
        return _LEVELS


def can_pack(device: torch.device) -> bool:
    """Not on a GPU, or on a CPU without AVX2, such as ARM's."""
    wide = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and wide and torch.backends.mkldnn.is_available()


@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def pack_linears(
    model: nn.Module, kind: type[Int8Linear], updates: Mapping[nn.Module, Update] | None = None
) -> None:
    """Each map takes in its update and, if it can be, is rounded."""
    scratch = torch.empty(0, dtype=torch.int8)  # one for each would leave the heap full of holes
    for path in [path for path, _ in model.named_modules()]:
        if isinstance(old := model.get_submodule(path), nn.Linear):
            update = (updates or {}).get(old)
            if can_pack(old.weight.device):
                model.set_submodule(path, kind(old.weight, old.bias, update, scratch))
            elif update:
                merge(old, update)


@torch.no_grad()
def merge(linear: Any, update: Update) -> None:
    with torch.autocast(linear.weight.device.type, enabled=False):
        linear.weight.copy_(linear.weight + (update[0] @ update[1]).to(linear.weight.device))


def _peaks(rows: Tensor) -> Tensor:
    return rows.amax(-1, keepdim=True).maximum(-rows.amin(-1, keepdim=True)).clamp_(min=1e-20)


@cache
def _hadamard(size: int) -> Tensor:
    factors = [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * (size.bit_length() - 1)
    matrix = reduce(torch.kron, factors, torch.ones(1, 1)) / size**0.5
    return torch.ops.mkldnn._reorder_linear_weight(matrix, None)


@cache
def _sums_are_wide() -> bool:
    """As with VNNI: the largest products add up without saturating."""
    ones = torch.ones(_BLOCK, _BLOCK)
    return _FullRange(ones, None, None, ones.to(torch.int8))(ones).allclose(ones * _BLOCK)

"""Linear maps in int8 for a pretrained backbone, on the oneDNN operators that torchao uses.

Each row of the input has its own scale, and integer sums are exact, so no token's result depends
on another's.
"""

import math
from functools import cache, reduce

import torch
from torch import Tensor, nn

_LEVELS, _ZERO = 127, 128
_SAFE_LEVELS = 63  # for weights, so that AVX2's sums of two products fit 16 bits
_BLOCK = 64


class Int8Linear(nn.Module):
    """Accurate enough for an encoder, and the same on every CPU."""

    weight = None  # T5 asks for it, to match its type

    def __init__(self, weight: Tensor, bias: Tensor | None, levels: int = _SAFE_LEVELS) -> None:
        super().__init__()
        steps = _peaks(weight) / levels
        packed = torch.ops.onednn.qlinear_prepack((weight / steps).round_().to(torch.int8), None)
        self._weights = packed, steps[:, 0], torch.zeros(len(weight), dtype=torch.long)
        self._bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        steps = _peaks(inputs).div_(_LEVELS)
        # Unsigned, since oneDNN has only a very slow kernel for signed inputs.
        levels = (inputs / steps).add_(_ZERO + 0.5).to(torch.int32).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _ZERO, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(steps)
        return outputs if self._bias is None else outputs.add_(self._bias)


class RotatedLinear(Int8Linear):
    """For a decoder. A Hadamard rotation of both factors spreads out its inputs' outliers."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(_rotate(weight), bias, _LEVELS if _sums_are_wide() else _SAFE_LEVELS)

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(_rotate(inputs))


@torch.no_grad()
def pack_linears(model: nn.Module, kind: type[Int8Linear]) -> None:
    """For prediction alone. It does nothing on a GPU, or on a CPU without AVX2, such as ARM's."""
    capability = torch.backends.cpu.get_cpu_capability()
    if torch.backends.mkldnn.is_available() and capability in ("AVX2", "AVX512"):
        for path in [path for path, _ in model.named_modules()]:
            if isinstance(old := model.get_submodule(path), nn.Linear) and old.weight.is_cpu:
                model.set_submodule(path, kind(old.weight, old.bias))


def _peaks(rows: Tensor) -> Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-8)


def _rotate(rows: Tensor) -> Tensor:
    """By oneDNN, since the sums of `@` are in an order that depends on the number of rows."""
    blocks = rows.reshape(-1, size := math.gcd(rows.shape[-1], _BLOCK))
    rotated = torch.ops.mkldnn._linear_pointwise(blocks, _hadamard(size), None, "none", [], "")
    return rotated.view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    factors = [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * (size.bit_length() - 1)
    matrix = reduce(torch.kron, factors, torch.ones(1, 1)) / size**0.5
    return torch.ops.mkldnn._reorder_linear_weight(matrix, None)


@cache
def _sums_are_wide() -> bool:
    """As with VNNI: the largest products add up without saturating."""
    ones = torch.ones(_BLOCK, _BLOCK)
    return Int8Linear(ones, None, _LEVELS)(ones).allclose(ones * _BLOCK)

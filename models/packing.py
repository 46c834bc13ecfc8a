"""Faster linear maps for a pretrained backbone on an x86 CPU, through FBGEMM's packed weights."""

import warnings

import torch
from torch import Tensor, nn

_INPUT_LEVELS = 127
_WEIGHT_LEVELS = 63  # so that AVX2's sums of two products fit 16 bits


class HalfLinear(nn.Module):
    """Weights in float16, and sums in float32. It halves what a small batch must read."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight, linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)


class Int8Linear(nn.Module):
    """Each row of the input has its own scale, so that no token's result depends on another."""

    weight = None  # T5 asks for it, to match its type

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        scales = linear.weight.abs().amax(1).clamp(min=1e-8).double() / _WEIGHT_LEVELS
        zeros = torch.zeros(len(scales), dtype=torch.long)
        weight = torch.quantize_per_channel(linear.weight, scales, zeros, 0, torch.qint8)
        self._packed, self._bias = torch.ops.quantized.linear_prepack(weight, None), linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        scales = inputs.abs().amax(-1, keepdim=True).clamp_(min=1e-8)
        outputs = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            inputs / scales, 1 / _INPUT_LEVELS, _INPUT_LEVELS + 1, self._packed
        ).mul_(scales)
        return outputs if self._bias is None else outputs.add_(self._bias)


def pack_linears(model: nn.Module, kind: type[HalfLinear | Int8Linear]) -> None:
    """For prediction alone. On a GPU, or a CPU that FBGEMM does not serve, it does nothing."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch means to move these operators to torchao
        for path, module in list(model.named_modules()):
            if isinstance(module, nn.Linear) and module.weight.is_cpu:
                model.set_submodule(path, kind(module))

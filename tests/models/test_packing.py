"""The int8 layers against a plain one."""

import pytest
import torch
from torch import nn

from newsprism.models.packing import Int8Linear, RotatedLinear, pack_linears


@pytest.mark.parametrize(("kind", "error"), [(Int8Linear, 0.04), (RotatedLinear, 0.02)])
@torch.inference_mode()
def test_a_packed_layer_is_close_and_no_row_depends_on_another(kind, error):
    torch.manual_seed(0)
    model, inputs = nn.Sequential(nn.Linear(256, 48)), torch.randn(2, 9, 256)
    inputs[:, :, 0] *= 10  # an outlier, as language models have
    inputs[0, 1], inputs[0, 2] = 0, model[0].weight[0].sign()  # the least and the largest sums
    plain = model(inputs)
    pack_linears(model, kind)
    if not isinstance(model[0], kind):
        pytest.skip("this CPU has no int8 kernels")
    packed = model(inputs)
    assert ((packed - plain).norm(dim=2) <= 2 * error * plain.norm(dim=2)).all()
    assert (packed - plain).norm() < error * plain.norm()
    assert model(inputs[1, 3:4]).equal(packed[1, 3:4])


def test_another_kind_of_cpu_keeps_its_layers(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "SVE256")
    pack_linears(model := nn.Sequential(nn.Linear(4, 4)), Int8Linear)
    assert isinstance(model[0], nn.Linear)

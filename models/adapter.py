"""Low-rank updates to the backbone's linear maps (Hu et al. 2021).

peft would put them inside the backbone, which must stay out of checkpoints and DDP, and need not
be loaded to open a folder.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.packing import Update

_SCALE = 2.0

Linears = dict[str, tuple[int, int]]  # by name within a layer: inputs and outputs


def shared_linears(layers: nn.ModuleList) -> Linears:
    """The maps that every layer has, in one size."""
    first, *others = (
        {n: (m.in_features, m.out_features) for n, m in found if isinstance(m, nn.Linear)}
        for found in (layer.named_modules() for layer in layers)
    )
    return {name: size for name, size in first.items() if all(o.get(name) == size for o in others)}


class Adapter(nn.Module):
    """Each kind of map has one pair of tensors for the top layers: [layers, outputs, inputs].

    Training need not go back through the layers below them.
    """

    def __init__(self, linears: Linears, layers: int, rank: int, dropout: float) -> None:
        super().__init__()
        self._names, self._dropout, sizes = list(linears), dropout, linears.values()
        self.down = nn.ParameterList(torch.randn(layers, rank, i) / i**0.5 for i, _ in sizes)
        self.up = nn.ParameterList(torch.zeros(layers, o, rank) for _, o in sizes)

    @contextmanager
    def applied(self, layers: nn.ModuleList) -> Iterator[None]:
        """For training: the backbone's own weights stay as they are."""
        with ExitStack() as hooks:
            for linear, (up, down) in self.updates(layers).items():
                hooks.enter_context(linear.register_forward_hook(partial(self._add, down, up)))
            yield

    def updates(self, layers: nn.ModuleList) -> dict[nn.Module, Update]:
        found = {}
        for name, downs, ups in zip(self._names, self.down, self.up, strict=True):
            for layer, down, up in zip(layers[-len(downs) :], downs, _SCALE * ups, strict=True):
                found[layer.get_submodule(name)] = up, down
        return found

    def _add(
        self, down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], output: Tensor
    ) -> Tensor:
        narrow = inputs[0].reshape(-1, down.shape[1]) @ down.to(output).T
        narrow = functional.dropout(narrow, self._dropout, self.training)
        return output.reshape(-1, len(up)).addmm(narrow, up.to(output).T).view_as(output)

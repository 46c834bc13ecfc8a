"""Runs a language model on prompts with many continuations each, and on each prompt only once.

A prompt's tokens are a trunk, and each comment is a branch that sees the trunk and itself.
Tokens go through the model as one flat list, so no padding is computed and a finished comment
costs nothing more. Only attention lays them out by trunk.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.devices import steady_attention
from newsprism.models.layers import Grid

ATTENTION = "newsprism_branches"
TRUNK, _EMPTY = -1, -2
_CPU_TOKENS = 192  # about so many at once, so that a layer's states stay in the cache


class Branches:
    """The keys and values of some trunks. `capacity` is the most tokens that one will have.

    The critic reads the states after `critic_layer`. For prediction on a CPU, keys
    and values may be `kept` in a smaller type than the model's.
    """

    def __init__(
        self,
        model: nn.Module,
        trunks: int,
        capacity: int,
        device: torch.device,
        kept: torch.dtype | None = None,
        critic_layer: int = -1,
    ) -> None:
        self._model, self._kept, self._critic_layer = model, kept, critic_layer
        self._branches = torch.full((trunks, capacity), _EMPTY, device=device)
        self._cache: dict[int, tuple[Tensor, Tensor]] = {}

    def fork(self, trunks: Tensor, more: int) -> None:
        """Go on with a copy of each of these trunks, with room for `more` tokens."""
        self._branches = functional.pad(self._branches[trunks], (0, more), value=_EMPTY)
        for layer, kept in self._cache.items():
            keys, values = (functional.pad(part[trunks], (0, 0, 0, more)) for part in kept)
            self._cache[layer] = keys, values

    def extend(self, vectors: Tensor, trunks: Tensor, branches: Tensor | None = None) -> Tensor:
        """States for new tokens of these branches, or else of the trunks: [2, tokens, width], the
        last layer's and the critic's.

        vectors: [tokens, width], in order within a branch; trunks: [tokens], rising.
        """
        branches = torch.full_like(trunks, TRUNK) if branches is None else branches
        if torch.is_grad_enabled() or not vectors.is_cpu:
            return self._read(vectors, trunks, branches)
        # Between trunks, so that none is read otherwise for having neighbours.
        cuts = torch.searchsorted(trunks, trunks[::_CPU_TOKENS].contiguous()).unique()[1:]
        parts = (each.tensor_split(cuts) for each in (vectors, trunks, branches))
        return torch.cat(list(map(self._read, *parts)), 1)

    def _read(self, vectors: Tensor, trunks: Tensor, branches: Tensor) -> Tensor:
        self._grid = grid = Grid(trunks, len(self._branches))
        self._columns = (self._branches != _EMPTY).sum(1)[trunks] + grid.slots
        self._branches[trunks, self._columns] = branches
        known = self._branches[:, None, : int(self._columns.max()) + 1]
        steps = torch.arange(known.shape[2], device=known.device)
        earlier = steps <= grid.spread(self._columns)[..., None]
        # A padded query has column 0, so it sees one token of the trunk, and is never all masked.
        self._mask = earlier & ((known == TRUNK) | (known == grid.spread(branches)[..., None]))
        self._bias: Tensor | None = None
        own, counts = trunks.unique_consecutive(return_counts=True)
        widths = self._columns[counts.cumsum(0) - 1] + 1
        self._sizes = torch.stack([own, counts, widths], 1)
        with steady_attention():
            layers = self._model(
                inputs_embeds=vectors[None],
                position_ids=grid.gather(self._mask.sum(2))[None] - 1,
                use_cache=False,
                output_hidden_states=True,
                branches=self,
            ).hidden_states
        return torch.cat([layers[-1], layers[self._critic_layer]])

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """query: [tokens, heads, size]; key, value: [tokens, shared heads, size]."""
        grid, shared, width = self._grid, key.shape[1], self._mask.shape[2]
        group = query.shape[1] // shared
        if layer not in self._cache:
            shape = (len(self._branches), shared, self._branches.shape[1], key.shape[2])
            blank = value.new_zeros(shape, dtype=self._kept)
            self._cache[layer] = blank, blank.clone()
        keys, values = self._cache[layer]
        if torch.is_grad_enabled():  # the backward pass needs them as they were
            keys, values = self._cache[layer] = keys.clone(), values.clone()
        keys[grid.owners, :, self._columns] = key.to(keys.dtype)
        values[grid.owners, :, self._columns] = value.to(keys.dtype)
        if self._bias is None:
            mask = self._mask.repeat_interleave(group, 1)[:, None]
            self._bias = value.new_zeros(mask.shape).masked_fill_(~mask, -torch.inf)
        # Heads that share a key become more queries of it, so the keys are never repeated.
        queries = grid.spread(query.to(value.dtype).unflatten(1, (shared, group)))
        queries = queries.transpose(1, 2).flatten(2, 3)
        attend = partial(functional.scaled_dot_product_attention, scale=scale)
        if torch.is_grad_enabled() or not queries.is_cpu:
            states = attend(queries, keys[:, :, :width], values[:, :, :width], self._bias)
        else:
            # Padding would add float noise, which int8's rounding turns into other words.
            states = torch.empty_like(queries)
            for trunk, count, width in self._sizes.tolist():
                own, rows = slice(trunk, trunk + 1), count * group
                seen = keys[own, :, :width].to(value), values[own, :, :width].to(value)
                bias = self._bias[own, :, :rows, :width]
                states[own, :, :rows] = attend(queries[own, :, :rows], *seen, bias)
        return grid.gather(states.unflatten(2, (-1, group)).transpose(1, 2)).flatten(1, 2)


def attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: Any, **given: Any
) -> tuple[Tensor, None]:
    """In the form that transformers' AttentionInterface asks for."""
    flat = (part[0].transpose(0, 1) for part in (query, key, value))
    return given["branches"].attend(module.layer_idx, *flat, given["scaling"])[None], None

"""The pretrained language model: its tokens, its vectors, and the layers that we adapt."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.adapter import Adapter, shared_linears
from newsprism.models.commenter.writers.fluent import branches
from newsprism.models.commenter.writers.fluent.config import CausalBackbone, Shapes
from newsprism.models.devices import tuning_type
from newsprism.models.errors import UsageError
from newsprism.models.hub import load_pretrained
from newsprism.models.packing import BackwardLinear, RotatedLinear, can_pack, pack_linears

_PROBE = "The ferry is back."
_CAPS = ("final_logit_softcapping", "attn_logit_softcapping")
_LEAST_WINDOW = 512  # tokens that attention must reach over, since ours has no window


class LanguageModel:
    """Not a Module, so that it stays out of checkpoints and out of DDP.

    It must have the `expected` shapes, if there are any. With `merged`, it is for prediction alone.
    With `rounded`, it trains in int8 where prediction would run in it.
    """

    def __init__(
        self,
        backbone: CausalBackbone,
        device: torch.device,
        expected: Shapes | None = None,
        merged: Adapter | None = None,
        rounded: bool = False,
        **overrides: Any,
    ) -> None:
        from transformers import AttentionInterface

        AttentionInterface.register(branches.ATTENTION, branches.attention)
        packs = can_pack(device)
        rounded = rounded and packs
        # As it is stored, so that it is mapped from its file and not copied.
        stored = (merged or rounded) and device.type == "cpu"
        overrides.setdefault("dtype", "auto" if stored else tuning_type(device))
        model, self.tokenizer = load_pretrained(
            backbone.name, backbone.revision, causal=True, **overrides
        )
        self.model: Any = model.to(device)
        self.device, self._dtype = device, model.dtype
        self._kept: torch.dtype | None = None
        outputs: Tensor = model.get_output_embeddings().weight
        self.end: int = self.tokenizer.eos_token_id
        start = self.tokenizer.bos_token_id or self.end
        opens = backbone.forced_start or self.tokenizer(_PROBE)["input_ids"][0] == start
        self.opening = [start] * opens
        try:
            self.layers: nn.ModuleList = model.base_model.layers
            self._critic_layer = math.ceil(backbone.critic_depth * len(self.layers))
            self._logit_scale = self._checked_scale(outputs)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"{backbone.name} cannot be a backbone ({error}): use a model with plain "
                "attention in every layer, such as a Llama, a Qwen or a dense Granite."
            ) from error
        (tokens, width), linears = outputs.shape, shared_linears(self.layers)
        self.shapes = Shapes(width=width, tokens=tokens, layers=len(self.layers), linears=linears)
        if expected not in (None, self.shapes):
            raise UsageError(f"{backbone.name} is not the model that was adapted.")
        self._head = _output_map(outputs, rounded=bool(merged) and packs)
        if merged:
            pack_linears(self.layers, RotatedLinear, merged.updates(self.layers))
            self._kept = torch.float16 if packs else None
        elif rounded:
            pack_linears(self.layers, BackwardLinear)
        if packs and (merged or rounded):
            self._let_go_of_the_file()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """A special token's name in a user's text stays text."""
        encoded = self.tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)
        return encoded["input_ids"]

    def embed(self, ids: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(ids).to(self._dtype)

    def tree(self, trunks: int, capacity: int) -> branches.Branches:
        return branches.Branches(
            self.model.base_model, trunks, capacity, self.device, self._kept, self._critic_layer
        )

    def log_chances(self, states: Tensor) -> Tensor:
        """Of each next token: [rows, width] to [rows, tokens]."""
        with torch.autocast(self.device.type, enabled=False):
            return self._head(states.float() * self._logit_scale).log_softmax(1)

    def _let_go_of_the_file(self) -> None:
        """Copy what packing left. A table of tokens is large, and keeps its type."""
        self._dtype = torch.float32
        for weight in self.model.parameters():
            weight.data = weight.clone() if weight.dim() > 1 else weight.to(self._dtype, copy=True)

    @torch.no_grad()
    def _checked_scale(self, outputs: Tensor) -> float:
        """What the model multiplies its logits by, if we then get the stock model's own.

        The probe runs twice, as two branches, so that a layer which mixes tokens outside
        attention shows.
        """
        if (getattr(self.model.config, "sliding_window", None) or _LEAST_WINDOW) < _LEAST_WINDOW:
            raise ValueError("its attention window is too short")
        if any(getattr(self.model.config, name, None) for name in _CAPS):
            raise ValueError("it caps its logits")  # which half precision's noise could hide
        ids = torch.tensor([*self.opening, *self.encode([_PROBE])[0]], device=self.device)
        steps = len(ids) - 1
        with torch.autocast(self.device.type, enabled=False):
            stock = self.model(ids[None], use_cache=False).logits[0, 1:].float()
            self.model.set_attn_implementation(branches.ATTENTION)
            tree = self.tree(1, 1 + 2 * steps)
            own = ids.new_tensor([branches.TRUNK] + [0] * steps + [1] * steps)
            states = tree.extend(self.embed(torch.cat([ids, ids[1:]])), torch.zeros_like(own), own)
            ours = (states[0, -steps:] @ outputs.T).float()
        scale = float((ours * stock).sum() / ours.square().sum())
        tolerance = 1e-3 if outputs.dtype == torch.float32 else 0.1
        if (ours * scale - stock).norm() > tolerance * stock.norm():
            raise ValueError("its logits are not those of its last states")
        return float(f"{scale:.3g}")


def _output_map(weight: Tensor, rounded: bool) -> Callable[[Tensor], Tensor]:
    if rounded:
        return RotatedLinear(weight, None, None, torch.empty(0, dtype=torch.int8))
    # Half precision would round the logits by up to a tenth of a nat.
    return partial(functional.linear, weight=weight.float())

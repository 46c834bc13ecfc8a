"""The pretrained language model: its tokens, its vectors, and the layers that we adapt."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from newsprism.models.devices import backbone_type
from newsprism.models.errors import UsageError
from newsprism.models.fluent import branches
from newsprism.models.fluent.config import Backbone
from newsprism.models.hub import load_pretrained


class LanguageModel:
    """Not a Module, so that it stays out of checkpoints and out of DDP."""

    def __init__(self, backbone: Backbone, device: torch.device) -> None:
        from transformers import AttentionInterface

        AttentionInterface.register(branches.ATTENTION, branches.attention)
        model, self.tokenizer = load_pretrained(
            backbone.name, backbone.revision, causal=True, dtype=backbone_type(device)
        )
        model.set_attn_implementation(branches.ATTENTION)
        if not hasattr(model.base_model, "layers") or not model.is_backend_compatible():
            raise UsageError(f"{backbone.name} cannot be a backbone: use a Llama or Qwen model.")
        self.model: Any = model.to(device)
        self.layers: nn.ModuleList = model.base_model.layers
        self.inputs: Tensor = model.get_input_embeddings().weight
        self.outputs: Tensor = model.get_output_embeddings().weight
        self.end: int = self.tokenizer.eos_token_id
        self.start: int = self.tokenizer.bos_token_id or self.end
        (self.line_break,), (self.colon,) = (ids[-1:] for ids in self.encode(["\n", ":"]))
        self.digits = [ids[-1] for ids in self.encode([str(digit) for digit in range(1, 10)])]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """A special token's name in a user's text stays text."""
        encoded = self.tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)
        return encoded["input_ids"]

    def linears(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each linear map in one layer."""
        found = self.layers[0].named_modules()
        return {n: (m.in_features, m.out_features) for n, m in found if isinstance(m, nn.Linear)}

"""A chat model from the hub or a folder, run in this process."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from newsprism.models.commenter.writers.llm.chat import (
    ANSWER_TOKENS,
    TEMPERATURE,
    Chat,
    Messages,
    Rejection,
    Reply,
)
from newsprism.models.devices import backbone_type, steady_attention
from newsprism.models.errors import UsageError
from newsprism.models.hub import load_pretrained
from newsprism.models.layers import pad

_TOP_P = 0.9


class LocalChat(Chat):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__()
        self._name, self._device = name, device

    def check(self) -> None:
        _ = self._loaded

    @torch.inference_mode()
    def ask(self, prompts: Sequence[Messages]) -> list[Reply]:
        """As one batch, which reads the article once."""
        model, tokenizer = self._loaded
        rows = [self._encode(prompt) for prompt in prompts]
        context = getattr(model.config, "max_position_embeddings", None)
        if context and max(map(len, rows)) + ANSWER_TOKENS > context:
            return [Rejection(f"{self._name} reads at most {context:,} tokens")] * len(rows)
        ends = model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
        ends = [end for end in ends if end is not None]
        devices = [self._device] if self._device.type == "cuda" else []
        with steady_attention(), torch.random.fork_rng(devices):
            torch.manual_seed(prompts[0].seed)
            inputs = self._inputs(rows, ends[0])
            written = model.generate(
                **inputs,
                do_sample=True,
                temperature=TEMPERATURE,
                top_p=_TOP_P,
                max_new_tokens=ANSWER_TOKENS,
                eos_token_id=ends,
                pad_token_id=ends[0],
            )[:, inputs["input_ids"].shape[1] :]
        replies: list[Reply] = []
        for row, ids in zip(rows, written.tolist(), strict=True):
            length = next((at for at, token in enumerate(ids) if token in ends), None)
            self._count(len(row), len(ids) if length is None else length + 1)
            replies.append(tokenizer.decode(ids[:length]) if length else "")
        return replies

    def _inputs(self, rows: Sequence[list[int]], filler: int) -> dict[str, Any]:
        """What the rows share is run once, and their padding goes between it and their own."""
        from transformers import DynamicCache, DynamicLayer

        model, shared = self._loaded[0], 0
        cache = DynamicCache(config=model.config)
        # A sliding window or a recurrent layer would count the padding.
        if len(rows) > 1 and all(type(layer) is DynamicLayer for layer in cache.layers):
            shared = len(os.path.commonprefix([row[:-1] for row in rows]))  # noqa: RUF071
        width = max(map(len, rows))
        ids = pad((r[:shared] + [-1] * (width - len(r)) + r[shared:] for r in rows), self._device)
        inputs: dict[str, Any] = {"input_ids": ids.where(ids >= 0, filler)}
        if shared:
            model.base_model(ids[:1, :shared], cache=cache, use_cache=True)
            cache.batch_repeat_interleave(len(rows))
            inputs["cache"] = cache
        return inputs | {"attention_mask": (ids >= 0).long()}

    def _encode(self, prompt: Messages) -> list[int]:
        """In one message, since not every chat template takes a system's."""
        tokenizer = self._loaded[1]
        messages = [{"role": "user", "content": "\n\n".join(m["content"] for m in prompt.messages)}]
        return tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False, enable_thinking=False
        )

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        dtype = backbone_type(self._device)
        model, tokenizer = load_pretrained(self._name, causal=True, dtype=dtype)
        if not tokenizer.chat_template:
            raise UsageError(f"{self._name} has no chat template; name an instruction-tuned model.")
        return model.to(self._device), tokenizer

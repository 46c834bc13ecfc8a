"""Word vectors from a pretrained transformer, which stands in for the paper's ELMo (eq. 1)."""

import hashlib
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save, save_file
from torch import Tensor, nn

from newsprism.models.adapter import Adapter
from newsprism.models.article import content_digest
from newsprism.models.devices import backbone_type, in_batches, steady_attention, tuning_type
from newsprism.models.hub import load_pretrained
from newsprism.models.layers import length_mask, pad
from newsprism.models.packing import Int8Linear, pack_linears
from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS, Backbone

CACHE_VARIABLE = "NEWSPRISM_FEATURE_CACHE"
_LEAD_TEXTS = 2  # the title and the first sentence, which say what the story is


class Features(NamedTuple):
    vectors: Tensor  # [tokens, width], in half precision
    lengths: list[int]  # of each text, in tokens


class TokenWindow(NamedTuple):
    ids: list[int]
    own: int  # so many, before the closing token, are not in any other window


class BackboneFeatures:
    """Reads each sentence among its neighbours, and averages the top layers.

    With NEWSPRISM_FEATURE_CACHE set, each article's features are kept in that folder, unless an
    adapter is learning.
    """

    def __init__(
        self, backbone: Backbone, int8: bool = False, merged: Adapter | None = None
    ) -> None:
        self._backbone, self._int8 = backbone, int8
        self._loaded: dict[torch.device, tuple[Any, Any]] = {}
        self._merged = merged

    def __call__(
        self, articles: Sequence[Sequence[str]], device: torch.device, adapter: Adapter | None
    ) -> list[Features]:
        """Each article is its title, and then its sentences. Gradients reach `adapter`."""
        if adapter and not self._merged:
            with adapter.applied(layers_of(self.pretrained(device)[0])):
                return self._encode(articles, device)
        folder = os.environ.get(CACHE_VARIABLE)
        if not folder:
            return self._encode(articles, device)
        settings = self._backbone.model_dump_json() + "int8" * (self._int8 and device.type == "cpu")
        settings += self._merged_digest
        paths = [
            Path(folder, f"{content_digest(settings, *texts)}.safetensors") for texts in articles
        ]
        for path, texts in zip(paths, articles, strict=True):
            if not path.exists():
                _save(path, *self._encode([texts], device))
        saved = (load_file(path, str(device)) for path in paths)
        return [Features(own["vectors"], own["lengths"].tolist()) for own in saved]

    @cached_property
    def _merged_digest(self) -> str:
        return hashlib.sha256(save(self._merged.state_dict())).hexdigest() if self._merged else ""

    def pretrained(self, device: torch.device) -> tuple[Any, Any]:
        """The encoder and its tokenizer, loaded on first use: cached features need neither."""
        if device not in self._loaded:
            backbone, dtype = self._backbone, (backbone_type if self._int8 else tuning_type)(device)
            model, tokenizer = load_pretrained(
                backbone.name, backbone.revision, num_hidden_layers=backbone.layers, dtype=dtype
            )
            self._loaded[device] = model.to(device), tokenizer
            if self._int8:
                updates = self._merged.updates(layers_of(model)) if self._merged else None
                pack_linears(model, Int8Linear, updates)
        return self._loaded[device]

    def windows(
        self, texts: Sequence[str], device: torch.device
    ) -> tuple[list[TokenWindow], list[int]]:
        """An article's windows, and the number of tokens in each of its texts."""
        tokenizer = self.pretrained(device)[1]
        encoded = tokenizer(
            [" " + text for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,
            truncation=True,
            max_length=MAX_SENTENCE_TOKENS,
        )
        sentences = [ids or [tokenizer.unk_token_id] for ids in encoded["input_ids"]]
        opening = [tokenizer.cls_token_id] if tokenizer.cls_token else []
        closing = tokenizer.sep_token_id if tokenizer.sep_token else tokenizer.eos_token_id
        parts = token_windows(sentences, self._backbone.window_tokens)
        windows = [TokenWindow([*opening, *lead, *own, closing], len(own)) for lead, own in parts]
        return windows, [len(ids) for ids in sentences]

    def _encode(self, articles: Sequence[Sequence[str]], device: torch.device) -> list[Features]:
        cut = [self.windows(texts, device) for texts in articles]
        every = [window for windows, _ in cut for window in windows]
        read, limit = partial(self._read, device=device), self._backbone.window_tokens
        # A CPU gains nothing from a batch, so there each window counts as a full one.
        size = (lambda window: len(window.ids)) if device.type == "cuda" else (lambda _: limit)
        vectors = iter(in_batches(read, every, size, limit, device))
        return [Features(torch.cat([next(vectors) for _ in own]), lengths) for own, lengths in cut]

    def _read(self, windows: list[TokenWindow], device: torch.device) -> list[Tensor]:
        model, tokenizer = self.pretrained(device)
        ids = pad((window.ids for window in windows), device, tokenizer.pad_token_id)
        lengths = torch.tensor([len(window.ids) for window in windows], device=device)
        mask = length_mask(lengths, ids.shape[1]) if len(windows) > 1 else None
        # Training must see the features that prediction will, whatever its own precision.
        with torch.autocast(device.type, enabled=False), steady_attention():
            layers = model(ids, attention_mask=mask, output_hidden_states=True).hidden_states
            states = torch.stack(layers[-self._backbone.averaged :]).float().mean(0)
        states = states if states.requires_grad else states.half()  # small gradients would vanish
        return [row[: len(w.ids) - 1][-w.own :] for row, w in zip(states, windows, strict=True)]


def layers_of(model: nn.Module) -> nn.ModuleList:
    return next(module for module in model.modules() if isinstance(module, nn.ModuleList))


def _save(path: Path, features: Features) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        save_file({"vectors": features.vectors, "lengths": torch.tensor(features.lengths)}, draft)
        draft.replace(path)


def token_windows(texts: Sequence[list[int]], limit: int) -> Iterator[tuple[list[int], list[int]]]:
    """Each window's lead and its own tokens. The windows are of about one size, so that the
    article's last sentences are not left without neighbours."""
    lead = list(chain.from_iterable(texts[:_LEAD_TEXTS]))
    rest = sum(map(len, texts)) - len(lead)
    even = len(lead) + rest / max(1, math.ceil(rest / (limit - len(lead))))
    before: list[int] = []
    own = list(lead)
    for ids in texts[_LEAD_TEXTS:]:
        size = len(before) + len(own)
        if size >= even or size + len(ids) > limit:
            yield before, own
            before, own = lead, []
        own += ids
    yield before, own

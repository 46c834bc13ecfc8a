"""Word vectors from a frozen transformer, which stands in for the paper's ELMo (eq. 1)."""

import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from newsprism.models.article import content_digest
from newsprism.models.hub import load_pretrained
from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS, Backbone

CACHE_VARIABLE = "NEWSPRISM_FEATURE_CACHE"
_LEAD_TEXTS = 2  # the title and the first sentence, which say what the story is


class FrozenFeatures:
    """Reads each sentence among its neighbours, and averages the top layers.

    With NEWSPRISM_FEATURE_CACHE set, each article's features are kept in that folder.
    """

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone

    def __call__(self, texts: Sequence[str], device: torch.device) -> list[Tensor]:
        """One [tokens, width] tensor in half precision for each text of one article."""
        folder = os.environ.get(CACHE_VARIABLE)
        if not folder:
            return self._encode(texts, device)
        key = content_digest(self._backbone.model_dump_json(), *texts)
        path = Path(folder, f"{key}.safetensors")
        if path.exists():
            saved = load_file(path)
            return list(saved["vectors"].split(saved["lengths"].tolist()))
        vectors = self._encode(texts, device)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            lengths = torch.tensor([len(sentence) for sentence in vectors])
            save_file({"vectors": torch.cat(vectors), "lengths": lengths}, Path(scratch, key))
            Path(scratch, key).replace(path)
        return vectors

    @cached_property
    def pretrained(self) -> tuple[Any, Any]:
        """The encoder and its tokenizer, loaded on first use: cached features need neither."""
        backbone = self._backbone
        return load_pretrained(backbone.name, backbone.revision, num_hidden_layers=backbone.layers)

    @torch.no_grad()
    def _encode(self, texts: Sequence[str], device: torch.device) -> list[Tensor]:
        model, tokenizer = self.pretrained
        model.to(device)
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
        vectors = []
        for lead, own in token_windows(sentences, self._backbone.window_tokens):
            ids = torch.tensor([[*opening, *lead, *own, closing]], device=device)
            # Training must see the features that prediction will, whatever its own precision.
            with torch.autocast(device.type, enabled=False):
                layers = model(ids, output_hidden_states=True).hidden_states
            vectors.append(
                torch.cat(layers[-self._backbone.averaged :]).mean(0)[-len(own) - 1 : -1]
            )
        return list(torch.cat(vectors).half().cpu().split([len(ids) for ids in sentences]))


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

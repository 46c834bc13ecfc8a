"""Word vectors from a frozen transformer, which stands in for the paper's ELMo (eq. 1)."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from newsprism.models.article import content_digest
from newsprism.models.hub import load_pretrained
from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS, Backbone

CACHE_VARIABLE = "NEWSPRISM_FEATURE_CACHE"
_WINDOW_TOKENS = 254
_AVERAGED_LAYERS = 3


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
        vectors = []
        for window in _windows(sentences):
            ids = [tokenizer.cls_token_id, *window, tokenizer.sep_token_id]
            output = model(torch.tensor([ids], device=device), output_hidden_states=True)
            vectors.append(torch.cat(output.hidden_states[-_AVERAGED_LAYERS:]).mean(0)[1:-1])
        return list(torch.cat(vectors).half().cpu().split([len(ids) for ids in sentences]))


def _windows(sentences: Sequence[list[int]]) -> Iterator[list[int]]:
    window: list[int] = []
    for ids in sentences:
        if len(window) + len(ids) > _WINDOW_TOKENS:
            yield window
            window = []
        window += ids
    yield window

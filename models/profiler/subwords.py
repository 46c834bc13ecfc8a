"""Text to subword ids. News repeats its words, so each is cut up once and remembered."""

import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from numpy import ndarray as Array
from tokenizers import Tokenizer

from newsprism.models import bundle
from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS
from newsprism.models.profiler.unigram import Unigram

_REMEMBERED_CHARACTERS = 2_000_000
_REMEMBERING = threading.Lock()


def load_tokenizer(folder: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(folder / bundle.TOKENIZER_FILE))
    except Exception as error:  # tokenizers raises nothing narrower
        raise bundle.damaged(folder / bundle.TOKENIZER_FILE, error) from error


def places(sizes: Array) -> tuple[Array, Array]:
    """For groups of these sizes that lie end to end: each item's group, and its place there."""
    groups = np.arange(len(sizes)).repeat(sizes)
    return groups, np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups]


class Subwords:
    """Equal to the tokenizer's own answers, for one whose subwords never span a space."""

    _numbers: dict[str, int]
    _known: tuple[Array, Array]
    _characters: int

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, model = tokenizer, json.loads(tokenizer.to_str())["model"]
        self._unigram = Unigram(model["vocab"]) if model["type"] == "Unigram" else None
        self._forget()

    def __call__(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """The texts' ids end to end, and each one's number of them.

        An empty title reads as one unknown word, so that it has something to attend to.
        """
        split = [text.split(" ") for text in texts]
        with _REMEMBERING:
            words, pieces, edges = self._look_up(split)
        own, steps = places(sizes := edges[words + 1] - edges[words])
        ids = np.concatenate([pieces[edges[words][own] + steps], [0]], dtype=np.int64)
        bounds = np.append(0, sizes.cumsum())[np.cumsum([0, *map(len, split)])]
        found = np.diff(bounds)
        own, steps = places(lengths := found.clip(1, MAX_SENTENCE_TOKENS))
        return ids[np.where(found, bounds[:-1], -1)[own] + steps], lengths

    def _look_up(self, split: list[list[str]]) -> tuple[Array, Array, Array]:
        """Each word's number. Word n's ids are `pieces[edges[n] : edges[n + 1]]`."""
        if self._characters > _REMEMBERED_CHARACTERS:
            self._forget()
        numbers, (pieces, edges) = self._numbers, self._known
        words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(split)), np.int64)
        if new := list(islice(reversed(numbers), len(numbers) + 1 - len(edges)))[::-1]:
            ids, ends = self._cut(new)
            self._known = np.append(pieces, ids), np.append(edges, len(pieces) + ends)
            self._characters += sum(map(len, new))
        return words, *self._known

    def _cut(self, words: list[str]) -> tuple[Array, Array]:
        if self._unigram:
            normalize = self._tokenizer.normalizer.normalize_str
            return self._unigram([word if word.isascii() else normalize(word) for word in words])
        ids = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(words)]
        return np.fromiter(chain.from_iterable(ids), np.int32), np.cumsum(list(map(len, ids)))

    def _forget(self) -> None:
        self._numbers = defaultdict(count().__next__)
        self._known, self._characters = (np.zeros(0, np.int32), np.zeros(1, np.int64)), 0

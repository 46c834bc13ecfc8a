"""The reader's words, and a vector for each, distilled from a multilingual sentence encoder."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from newsprism.models import bundle, hub
from newsprism.models.devices import in_batches
from newsprism.models.text.lexicon import HAN
from newsprism.models.text.words import segmenter

PADDING, _UNKNOWN, _NUMBER = _SPECIAL = range(3)
_PIECE = re.compile(rf"[a-z]{{1,30}}|[{HAN}]+|\d+|\S")
_HAN_RUN = re.compile(f"[{HAN}]+")
_LONGEST_CHINESE, _SHORTEST_STEM = 4, 4
_SEGMENTED = 300  # characters of each text: jieba is slow
_BATCH_TOKENS = 512


class WordTable:
    """Whole words, since a lookup cannot put "drowned" together again from its subwords."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: at for at, word in enumerate(words, len(_SPECIAL))}

    def __len__(self) -> int:
        return len(_SPECIAL) + len(self.words)

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> Self:
        """The words that most texts hold."""
        counts: Counter[str] = Counter()
        for text in texts:
            runs = _HAN_RUN.findall(text[:_SEGMENTED])
            cut = (word for run in runs for word in segmenter().cut(run, HMM=False))
            words = {word for word in cut if len(word) <= _LONGEST_CHINESE}
            counts.update(words.union(*runs, _PIECE.findall(_HAN_RUN.sub(" ", text.lower()))))
        ranked = sorted((-count, word) for word, count in counts.items() if not word.isdigit())
        return cls([word for _, word in ranked[:size]])

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / bundle.VOCABULARY_FILE
        try:
            return cls(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise bundle.damaged(path, error) from error

    def save(self, folder: Path) -> None:
        text = json.dumps(self.words, ensure_ascii=False, separators=(",", ":"))
        (folder / bundle.VOCABULARY_FILE).write_text(text, encoding="utf-8")

    def encode(self, text: str) -> list[int]:
        ids = []
        for piece in _PIECE.findall(text.lower()):
            if known := self._ids.get(piece):
                ids.append(known)
            elif piece.isdigit():
                ids.append(_NUMBER)
            elif piece.isascii():
                ids.append(self._longest(piece, _SHORTEST_STEM)[0])
            else:
                ids += self._segmented(piece)
        return ids

    def _segmented(self, run: str) -> Iterator[int]:
        at = 0
        while at < len(run):
            found, size = self._longest(run[at : at + _LONGEST_CHINESE], 1)
            yield found
            at += size

    def _longest(self, text: str, least: int) -> tuple[int, int]:
        """The id and the length of the longest word that the text starts with."""
        for size in range(len(text), least - 1, -1):
            if known := self._ids.get(text[:size]):
                return known, size
        return _UNKNOWN, 1

    def distil(self, encoder: str, revision: str | None, width: int) -> Tensor:
        """What the encoder makes of each word alone, in its principal components, as in Model2Vec.
        Words of like meaning lie together, across languages: [ids, width]."""
        model, tokenizer = hub.load_pretrained(encoder, revision)

        @torch.no_grad()
        def encode(batch: list[list[int]]) -> Sequence[Tensor]:
            inputs = tokenizer.pad({"input_ids": batch}, return_tensors="pt")
            return list(model(**inputs).last_hidden_state[:, 0].clone())

        pieces = tokenizer(self.words)["input_ids"]
        encoded = in_batches(encode, pieces, len, _BATCH_TOKENS, model.device)
        vectors = hub.principal(torch.stack(encoded), width)
        return torch.cat([vectors.new_zeros(len(_SPECIAL), width), vectors])

"""A small convolutional network that reads a whole text, on word vectors that carry meaning."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.guard.config import HEADS, ReaderConfig
from newsprism.models.guard.vocabulary import PADDING

_PHRASE = 5  # words that the convolution sees at once
_PASSAGE = 16  # words that are pooled into one vector
_LEAD = 4  # passages
_VECTOR_GAIN = 3  # on the unit vectors that training starts from


class MeaningReader(nn.Module):
    """Words make phrases, and phrases passages. Each passage is weighed against the subject of its
    text, so that a death in a film's plot differs from one in the news. The maximum over passages
    lets one sentence decide, wherever it stands."""

    def __init__(self, config: ReaderConfig, words: int) -> None:
        super().__init__()
        width, hidden = config.width, config.hidden
        self.vectors = nn.Embedding(words, width, PADDING)
        self.phrase = nn.Conv2d(width, hidden, (1, _PHRASE), padding=(0, _PHRASE // 2))
        self.subject = nn.Sequential(nn.Linear(2 * (hidden + width), hidden), nn.GELU())
        self.passage = nn.Linear(hidden + width, hidden)
        self.context = nn.Linear(hidden, hidden)
        self.answer = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(2 * hidden, len(HEADS)))
        self.dropout = nn.Dropout(config.dropout)
        self._word_dropout = config.word_dropout

    def forward(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """Logits: [texts, heads]. The texts lie end to end, each in whole passages of its own."""
        ids, owners, places = (part.to(self.phrase.weight.device) for part in _packed(texts))
        sizes = (ids != PADDING).view(-1, _PASSAGE).sum(1, keepdim=True)
        if self.training:
            ids = ids * (torch.rand(ids.shape, device=ids.device) >= self._word_dropout)
        vectors = self.vectors(ids) * _VECTOR_GAIN
        # As an image with its channels last, which torch convolves and pools without a copy.
        image = vectors[None, None].permute(0, 3, 1, 2)
        phrases = functional.max_pool2d(self.phrase(image), (1, _PASSAGE))[0, :, 0].T.relu()
        words = vectors.unflatten(0, (-1, _PASSAGE)).sum(1) / _PASSAGE**0.5
        passages = self.dropout(torch.cat([phrases.float(), words], 1))

        means = [
            _mean(passages, own, owners, len(texts)) for own in (sizes, sizes * (places < _LEAD))
        ]
        subjects = self.subject(torch.cat(means, 1))
        weighed = (self.passage(passages) + self.context(subjects)[owners]).relu()
        peaks = weighed.new_zeros(subjects.shape).scatter_reduce(
            0, owners[:, None].expand_as(weighed), weighed, "amax"
        )
        logits: Tensor = self.answer(torch.cat([subjects, peaks], 1))
        return logits.float()


def _packed(texts: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor, Tensor]:
    """The ids, and each passage's text and place in it. No phrase reaches into another text."""
    counts = [-(-(len(text) + _PHRASE - 1) // _PASSAGE) for text in texts]
    ids = np.full(sum(counts) * _PASSAGE, PADDING, np.int64)
    starts = np.cumsum([0, *counts[:-1]])
    for start, text in zip(starts * _PASSAGE + _PHRASE // 2, texts, strict=True):
        ids[start : start + len(text)] = text
    owners = np.repeat(np.arange(len(texts)), counts)
    places = (np.arange(len(owners)) - starts[owners])[:, None]
    return torch.from_numpy(ids), torch.from_numpy(owners), torch.from_numpy(places)


def _mean(passages: Tensor, weights: Tensor, owners: Tensor, texts: int) -> Tensor:
    def summed(values: Tensor) -> Tensor:
        return values.new_zeros(texts, values.shape[1]).index_add(0, owners, values)

    return summed(passages * weights) / summed(weights).clamp(min=1)

"""Where else an article uses each of its words.

A sentence that repeats the title tends to tell the main event, and one full of new words to
digress. A transformer sees that by attention; a table of word vectors has to be told.
"""

import torch
from torch import Tensor, nn

_ORIGINS = 5  # the word is in the title itself, or first used in it, the lead, earlier, or here
_COUNTS = 4


class Repetition(nn.Module):
    stems: Tensor

    def __init__(self, vocabulary_size: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(_ORIGINS * _COUNTS, width)
        nn.init.zeros_(self.vectors.weight)
        self.register_buffer("stems", torch.arange(vocabulary_size, dtype=torch.int32))

    def fold_case(self, vocabulary: dict[str, int]) -> None:
        """Count `Ferry` and `ferry` as one word."""
        for piece, index in vocabulary.items():
            self.stems[index] = vocabulary.get(piece.lower(), index)

    def forward(self, words: Tensor, text_lengths: Tensor, article_lengths: Tensor) -> Tensor:
        """[words, width], for the fields of a Batch."""
        return self.vectors(repetition_classes(self.stems[words], text_lengths, article_lengths))


def repetition_classes(words: Tensor, text_lengths: Tensor, article_lengths: Tensor) -> Tensor:
    """For each word, `4 * origin + min(uses in the article, 4) - 1`: [words]."""
    sizes = article_lengths + 1
    texts = torch.repeat_interleave(text_lengths)
    articles = torch.repeat_interleave(sizes)[texts]
    place = texts - (sizes.cumsum(0) - sizes)[articles]
    _, kinds, uses = (articles << 32 | words).unique(return_inverse=True, return_counts=True)
    first = torch.zeros_like(uses).scatter_reduce(0, kinds, place, "amin", include_self=False)[
        kinds
    ]
    origin = torch.where(first == place, 4, first.clamp(max=2) + 1) * (place > 0)
    return origin * _COUNTS + uses[kinds].clamp(max=_COUNTS) - 1

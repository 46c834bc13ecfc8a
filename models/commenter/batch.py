"""Articles and comments as tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from newsprism.models.commenter.corpus import Discussion, Source
from newsprism.models.commenter.vocabulary import END, Vocabulary


@dataclass
class Articles:
    """With copying, an id past the vocabulary's end names one of that article's own words."""

    words: Tensor  # [articles, words]
    roles: Tensor  # [articles, words]
    lengths: Tensor  # [articles]
    title_lengths: Tensor  # [articles]
    extras: list[dict[str, int]]


@dataclass
class Comments:
    """Each article's comments in turn."""

    words: Tensor  # [comments, steps], each closed by END
    lengths: Tensor  # [comments], END included
    owners: Tensor  # [comments], the index of each one's article


def batch_articles(
    sources: Sequence[Source], vocabulary: Vocabulary, copying: bool, device: torch.device
) -> Articles:
    extras = [vocabulary.extend(source.words) if copying else {} for source in sources]
    pairs = zip(sources, extras, strict=True)
    return Articles(
        pad((vocabulary.encode(source.words, extra) for source, extra in pairs), device),
        pad((source.roles for source in sources), device),
        torch.tensor([len(source.words) for source in sources], device=device),
        torch.tensor([source.sentences.count(-1) for source in sources], device=device),
        extras,
    )


def batch_comments(
    examples: Sequence[Discussion], articles: Articles, vocabulary: Vocabulary
) -> Comments:
    device = articles.words.device
    owners = [owner for owner, example in enumerate(examples) for _ in example.comments]
    words = [
        [*vocabulary.encode(comment, extra), END]
        for example, extra in zip(examples, articles.extras, strict=True)
        for comment in example.comments
    ]
    lengths = torch.tensor([len(comment) for comment in words], device=device)
    return Comments(pad(words, device), lengths, torch.tensor(owners, device=device))


def pad(rows: Iterable[list[int]], device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device)

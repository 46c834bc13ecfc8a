"""Articles and comments as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.corpus import Discussion
from newsprism.models.commenter.writers.fast.source import TITLE, Excerpt
from newsprism.models.layers import pad
from newsprism.models.text.word_classes import word_class
from newsprism.models.text.words import is_content_word


@dataclass
class Articles:
    """With copying, an id past the vocabulary's end names one of that article's own words."""

    words: Tensor  # [articles, words]
    roles: Tensor  # [articles, words]
    sentences: Tensor  # [articles, words], each word's sentence or TITLE; below TITLE on padding
    classes: Tensor | None  # [articles, words]
    lengths: Tensor  # [articles]
    title_lengths: Tensor  # [articles]
    extras: list[dict[str, int]]


@dataclass
class Comments:
    """Each article's comments in turn."""

    words: Tensor  # [comments, steps], each closed by END
    lengths: Tensor  # [comments], END included
    owners: Tensor  # [comments], the index of each one's article
    focus: Tensor  # [comments]
    by_readers: Tensor  # [comments]
    verdicts: list[bool | None]


def batch_articles(
    sources: Sequence[Excerpt],
    vocabulary: Vocabulary,
    config: FastConfig,
    device: torch.device,
    training: bool = False,
) -> Articles:
    hide = config.copy_dropout if training else 0
    extras = [
        vocabulary.extend(source.words, _some(source.words, hide)) if config.copying else {}
        for source in sources
    ]
    pairs = zip(sources, extras, strict=True)
    classes = ([word_class(word) for word in source.words] for source in sources)
    return Articles(
        pad((vocabulary.encode(source.words, extra) for source, extra in pairs), device),
        pad((source.roles for source in sources), device),
        pad((source.sentences for source in sources), device, TITLE - 1),
        pad(classes, device) if config.word_classes else None,
        torch.tensor([len(source.words) for source in sources], device=device),
        torch.tensor([source.sentences.count(TITLE) for source in sources], device=device),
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
    focus = [part for e in examples for part in e.focus or [TITLE] * len(e.comments)]
    by_readers = [examples[owner].by_readers for owner in owners]
    verdicts = [v for e in examples for v in e.verdicts or [None] * len(e.comments)]
    return Comments(
        pad(words, device),
        torch.tensor([len(comment) for comment in words], device=device),
        torch.tensor(owners, device=device),
        torch.tensor(focus, device=device),
        torch.tensor(by_readers, device=device),
        verdicts,
    )


def _some(words: Sequence[str], share: float) -> set[str]:
    if not share:
        return set()
    different = dict.fromkeys(map(str.lower, words))
    draws = zip(different, torch.rand(len(different)).tolist(), strict=True)
    return {word for word, draw in draws if draw < share and is_content_word(word)}
